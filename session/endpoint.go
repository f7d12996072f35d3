package session

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/session/internal/wire"
)

type endpointState uint8

const (
	// endpointServing takes new connections.
	endpointServing endpointState = iota
	// endpointDraining takes none, and waits for the last one to end.
	endpointDraining
	// endpointReleased has closed its driver.
	endpointReleased
)

// An Endpoint is the core of one client or server: every connection behind one
// datagram socket. It does no I/O and starts no goroutines. Time, datagrams and
// control messages go in through its methods and those of [Control]; datagrams,
// control messages and the next deadline come out through its [Driver].
//
// Only the author of a [Network] meets it. It is safe for concurrent use.
type Endpoint struct {
	// Fixed once it is open.
	opts     Options
	side     auth.Side
	driver   Driver
	listener *Listener // nil on a client
	guests   []extension.PortGuest

	counters    counters
	stunAnswers *rate.Limiter
	mesh        atomic.Pointer[Mesh] // nil until a client asks for it

	// mu is taken after a group's lock, never before.
	mu     sync.Mutex
	state  endpointState
	peers  map[wire.ConnID]*Peer
	timers timerHeap
	armed  time.Time // when the driver will next call Advance; zero for never
	spare  []*batch
	active int // batches under way
}

func newEndpoint(side auth.Side, opts Options) *Endpoint {
	return &Endpoint{
		opts: opts, side: side, stunAnswers: rate.NewLimiter(stunPerSecond, stunPerSecond/10),
		peers: map[wire.ConnID]*Peer{}, timers: timerHeap{epoch: opts.Network.Now()},
	}
}

// open starts the driver. Its goroutines wait on mu until all is set up.
func (e *Endpoint) open(listen string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	driver, err := e.opts.Network.Open(e, listen)
	if err != nil {
		return err
	}
	e.driver = driver
	if e.side == auth.Server {
		return e.invitePortGuests()
	}
	return nil
}

// awaitOpen lets a goroutine of the driver wait until open has returned.
func (e *Endpoint) awaitOpen() {
	e.mu.Lock()
	defer e.mu.Unlock()
}

func (e *Endpoint) now() time.Time { return e.opts.Network.Now() }

func (e *Endpoint) lookup(id wire.ConnID) *Peer {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.peers[id]
}

// remember lists a client's connection, under the id that its server chose.
func (e *Endpoint) remember(p *Peer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.peers[p.id] = p
}

// register gives a server's connection an id and lists it, if there is room.
func (e *Endpoint) register(p *Peer, maxConns int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.state != endpointServing:
		return refusef(ErrShutdown, "the server is stopping")
	case len(e.peers) >= maxConns:
		return refusef(ErrLimit, "the server is at its limit of %d connections", maxConns)
	}
	for p.id == 0 || e.peers[p.id] != nil {
		p.id = wire.ConnID(e.newToken() >> 32)
	}
	e.peers[p.id] = p
	return nil
}

func (e *Endpoint) forget(p *Peer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.peers[p.id] == p {
		delete(e.peers, p.id)
	}
	e.timers.set(&p.timer, time.Time{})
}

// everyPeer runs f on each connection, under its lock and in a repeatable order.
func (e *Endpoint) everyPeer(f func(p *Peer)) {
	e.mu.Lock()
	peers := make([]*Peer, 0, len(e.peers))
	for _, id := range slices.Sorted(maps.Keys(e.peers)) {
		peers = append(peers, e.peers[id])
	}
	e.mu.Unlock()

	now, b := e.now(), e.beginBatch()
	defer b.finish(now)
	for _, p := range peers {
		b.visit(now, p.group, func(time.Time) { f(p) })
	}
}

// drain stops new connections, and lets the driver go after the last old one.
func (e *Endpoint) drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state == endpointServing {
		e.state = endpointDraining
	}
}

// release lets go of the driver and the port's guests. The caller holds mu.
func (e *Endpoint) release() {
	e.state = endpointReleased
	for _, guest := range e.guests {
		guest.Close()
	}
	e.driver.Close()
}
