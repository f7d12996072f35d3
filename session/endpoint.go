package session

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/seam"
	"github.com/stepwire/stepwire/udp"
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
	guests   []seam.PortGuest

	counters    counters
	stunAnswers *rate.Limiter
	mesh        atomic.Pointer[Mesh] // nil until a client asks for it

	// mu is taken after a group's lock, never before.
	mu       sync.Mutex
	peers    map[connID]*Peer
	timers   timerHeap
	armed    time.Time // when the driver will next call Advance; zero for never
	spare    []*turn
	active   int  // turns under way
	draining bool // release the driver once no peer is left
	released bool
}

func newEndpoint(side auth.Side, opts Options) *Endpoint {
	return &Endpoint{
		opts: opts, side: side, stunAnswers: rate.NewLimiter(stunPerSecond, stunPerSecond/10),
		peers: map[connID]*Peer{}, timers: timerHeap{epoch: opts.Network.Now()},
	}
}

// open starts the driver. Its goroutines wait on mu until all is set up.
func (e *Endpoint) open(listen string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var err error
	if e.driver, err = e.opts.Network.Open(e, listen); err != nil {
		return err
	}
	if e.side == auth.Server {
		return e.invitePortGuests()
	}
	return nil
}

func (e *Endpoint) now() time.Time { return e.opts.Network.Now() }

// Receive handles datagrams, whose memory it overwrites but does not keep. Each
// group answers once, after all of them.
func (e *Endpoint) Receive(now time.Time, packets []udp.Packet) {
	t := e.begin()
	defer t.finish(now)
	for _, packet := range packets {
		e.counters.packetsIn.Add(1)
		e.counters.bytesIn.Add(uint64(len(packet.Data)))
		if !ours(packet.Data) && e.offerToGuests(packet) || e.divert(t, now, packet) {
			continue
		}
		if p, h, ok := e.addressee(packet.Data); ok {
			t.visit(now, p.group, func(now time.Time) {
				p.receivePacket(now, h, packet.Data, address{packet.Remote, packet.Local})
			})
		}
	}
}

// addressee finds the connection that a packet names, or counts it as dropped.
func (e *Endpoint) addressee(packet []byte) (*Peer, header, bool) {
	h, ok := parseHeader(packet)
	switch {
	case len(packet) > maxDatagram:
		e.counters.drop(dropOversized)
	case !ok:
		e.counters.drop(dropMalformed)
	default:
		if p := e.lookup(h.id); p != nil {
			return p, h, true
		}
		e.counters.drop(dropUnknown)
	}
	return nil, h, false
}

func (e *Endpoint) lookup(id connID) *Peer {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.peers[id]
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

	now, t := e.now(), e.begin()
	defer t.finish(now)
	for _, p := range peers {
		t.visit(now, p.group, func(time.Time) { f(p) })
	}
}

// drain stops new connections, and lets the driver go after the last old one.
func (e *Endpoint) drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.draining = true
}

// release lets go of the driver and the port's guests. The caller holds mu.
func (e *Endpoint) release() {
	e.released = true
	for _, guest := range e.guests {
		guest.Close()
	}
	e.driver.Close()
}
