package session

import (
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
	listener serverSide // nil on a client
	guests   []extension.PortGuest
	shards   []*shard

	counters    counters
	stunAnswers *rate.Limiter
	mesh        atomic.Pointer[Mesh] // nil until a client asks for it
	groupsMade  atomic.Uint32

	// mu is taken after a group's lock, never before.
	mu     sync.Mutex
	state  endpointState
	conns  int
	spare  []*batch
	active int // batches under way
}

func newEndpoint(side auth.Side, opts Options) *Endpoint {
	e := &Endpoint{opts: opts, side: side, stunAnswers: rate.NewLimiter(stunPerSecond, stunPerSecond/10)}
	e.addShard()
	return e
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
	e.shards[0].driver = driver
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

// remember lists a client's connection, under the id that its server chose.
func (e *Endpoint) remember(p *Peer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.conns++
	p.group.shard.add(p)
}

// register gives a server's connection an id and lists it, if there is room.
func (e *Endpoint) register(p *Peer, maxConns int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.state != endpointServing:
		return refusef(ErrShutdown, "the server is stopping")
	case e.conns >= maxConns:
		return refusef(ErrLimit, "the server is at its limit of %d connections", maxConns)
	}
	home := p.group.shard
	for p.id == 0 || e.shardOf(p.id) != home || home.lookup(p.id) != nil {
		p.id = wire.ConnID(e.newToken() >> 32)
	}
	e.conns++
	home.add(p)
	return nil
}

func (e *Endpoint) forget(p *Peer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p.group.shard.remove(p) {
		e.conns--
	}
}

// everyPeer runs f on each connection, under its lock and in a repeatable order.
func (e *Endpoint) everyPeer(f func(p *Peer)) {
	for _, s := range e.shards {
		s.everyPeer(f)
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
	for _, s := range e.shards {
		s.release()
	}
	for _, guest := range e.guests {
		guest.Close()
	}
	e.driver.Close()
}
