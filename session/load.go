package session

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/limit"
)

// Load says how short of CPU time a server has been in the last half second. An overloaded
// server should refuse newcomers, or all its clients will suffer.
type Load struct {
	// Busy is the share of the time that it spends on datagrams and timers, from 0 to
	// 1, as the mean of the cores that it uses.
	Busy float64
	// Lateness is how long after their time its timers run, on average. It reveals a shortage
	// of CPU that Busy does not show: a quota, other work, or a shared machine. On an idle
	// machine it is about a millisecond at most.
	Lateness time.Duration
}

// Load returns the server's load. A handler may call it.
func (l *Listener) Load() Load { return l.e.load() }

func (e *Endpoint) load() (mean Load) {
	now := e.now()
	for _, s := range e.shards {
		s.mu.Lock()
		load := s.load.Load(now)
		s.mu.Unlock()
		mean.Busy += load.Busy / float64(len(e.shards))
		mean.Lateness += load.Lateness / time.Duration(len(e.shards))
	}
	return mean
}

// worked notes that a server's shard has been at work since start.
func (s *shard) worked(start time.Time) {
	if s.e.side != auth.Server {
		return
	}
	end := s.e.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load.Worked(start, end)
}

// woke notes how late the driver's timer has fired.
func (s *shard) woke(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.armed.IsZero() {
		s.load.Woke(s.armed, now)
	}
}

const (
	// A core begins one handshake in each handshakeGap at most, which is about as many
	// as it can do. Lateness over calmLateness widens the gap.
	handshakeGap   = time.Millisecond
	calmLateness   = 3 * time.Millisecond
	gapPerLateness = 4
	widestGap      = 30 * time.Millisecond
)

// A pacedListener spaces out its connections' handshakes. Each costs as much as
// hundreds of packets, even if it ends in a refusal, and Go runs goroutines in turn: a
// crowd of them would otherwise all come before the next packet.
type pacedListener struct {
	net.Listener
	ctx   context.Context // ends when the server does
	e     *Endpoint
	turns *limit.Turns // one for each core
}

func pace(ctx context.Context, l net.Listener, e *Endpoint) net.Listener {
	return &pacedListener{Listener: l, ctx: ctx, e: e, turns: limit.NewTurns(len(e.shards))}
}

func (l *pacedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &pacedConn{Conn: conn, listener: l}, nil
}

// awaitTurn reports false if the turn has not come in time to be of use.
func (l *pacedListener) awaitTurn() bool {
	ctx, cancel := context.WithTimeout(l.ctx, loginTime)
	defer cancel()
	if !l.turns.Await(ctx) {
		return false
	}
	began := time.Now()
	time.AfterFunc(handshakeGap, func() {
		// This timer's own lateness shows a crowd at once, before the load does.
		lateness := max(time.Since(began)-handshakeGap, l.e.load().Lateness)
		time.Sleep(min(gapPerLateness*(lateness-calmLateness), widestGap))
		l.turns.Done()
	})
	return true
}

// A pacedConn waits for its turn once its first bytes have come.
type pacedConn struct {
	net.Conn
	listener *pacedListener
	hadTurn  bool // only Read uses it, and TLS and HTTP both read one call at a time
}

func (c *pacedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n > 0 && !c.hadTurn {
		c.hadTurn = true
		if !c.listener.awaitTurn() {
			return 0, os.ErrDeadlineExceeded
		}
	}
	return n, err
}
