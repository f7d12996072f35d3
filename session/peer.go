package session

import (
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/seam"
)

// A stage is how far a connection has come. It only moves forward.
type stage uint8

const (
	stageLogin stage = iota
	stageOpen
	stageClosing
	stageEnded
)

// reachableFor is how long a connection counts as reachable after it was last
// heard. An idle one is heard at least every second.
const reachableFor = 1500 * time.Millisecond

// A Peer is a connection as seen from under its group's lock. It is not safe
// for concurrent use: call it only in its group's [Handler], in [Admission.Join]
// and in [Group.Do].
type Peer struct {
	// Fixed by the end of login.
	e            *Endpoint
	group        *Group
	id           connID
	identity     string
	want         Path
	resumeSecret auth.Secret
	ended        chan struct{} // closed at the very end, if a Conn may wait for that

	timer timer // guarded by the endpoint's lock

	// The rest is guarded by the group's lock.
	stage    stage
	cause    error // why it is closing, or has ended
	member   bool  // the handler has it
	touched  bool
	flushAt  time.Time // zero if nothing waits for a flush
	choresAt time.Time
	heard    time.Time
	limiter  *limiter // nil on a client
	events   []Event

	ack   *ack.Conn
	route ack.Route
	path  Path

	stream   *stream // nil while there is no control channel
	dialer   *dialer // nil on a server
	attempt  uint64  // the latest attempt to resume
	resumes  int
	contact  time.Time // the last proof that a path worked both ways
	farewell farewell

	keys      keys
	addresses addresses
	prober    prober
	sizer     sizer
	carrier   CarrierConn   // nil on the built-in paths
	tunneler  seam.Tunneler // the carrier, if it is one
}

func newPeer(g *Group, want Path) *Peer {
	p := &Peer{e: g.e, group: g, want: want, path: NoPath, route: ack.None}
	p.timer.group, p.timer.peer = g, p
	return p
}

// establish sets up what both ends need once they know each other's terms.
func (p *Peer) establish(now time.Time, theirs terms) {
	opts := &p.e.opts
	p.ack = ack.New(now, ack.Config{Local: opts.limits(), Peer: theirs.limits(), Redundancy: opts.Redundancy})
	p.ack.SetRoute(now, p.route)
	p.keys.init(p.e.side, p.want)
	p.sizer.full = min(opts.MaxDatagram, theirs.MaxDatagram)
	p.stage, p.heard, p.contact = stageOpen, now, now
	p.review()
}

// Identity returns the name that the login hook gave the client.
func (p *Peer) Identity() string { return p.identity }

// Group returns the group that the connection belongs to.
func (p *Peer) Group() *Group { return p.group }

// RemoteAddr returns the other end's address: of its datagrams if known, or else
// of its control channel.
func (p *Peer) RemoteAddr() netip.AddrPort {
	if p.addresses.current.remote.IsValid() {
		return p.addresses.current.remote
	}
	return p.addresses.control
}

// Reachable reports whether the connection is open and has been heard lately.
// It is false during an outage.
func (p *Peer) Reachable() bool {
	return p.stage == stageOpen && p.group.now.Sub(p.heard) < reachableFor
}

// Send queues a copy of msg, to be delivered exactly once. It never blocks. An
// error means that msg was not queued: see [ErrBackPressure] and [ErrTooLarge].
func (p *Peer) Send(channel uint8, msg []byte) error {
	return p.send(p.e.opts.reliable(channel, msg), 0)
}

// SendUnreliable queues a copy of msg, of at most [MaxUnreliable] bytes, to be
// delivered at most once and never very late.
func (p *Peer) SendUnreliable(channel uint8, msg []byte) error {
	return p.send(p.e.opts.unreliable(channel, msg), 0)
}

func (o *Options) reliable(channel uint8, msg []byte) ack.Message {
	m := ack.Message{Channel: channel, Delivery: ack.Reliable, Data: msg}
	if slices.Contains(o.Ordered, channel) {
		m.Delivery = ack.Ordered
	}
	return m
}

func (o *Options) unreliable(channel uint8, msg []byte) ack.Message {
	m := ack.Message{Channel: channel, Delivery: ack.Unreliable, TTL: o.UnreliableTTL, Data: msg}
	if slices.Contains(o.Newest, channel) {
		m.Delivery = ack.Newest
	}
	return m
}

// send queues m, to be flushed within wait.
func (p *Peer) send(m ack.Message, wait time.Duration) error {
	switch {
	case p.cause != nil:
		return p.cause
	case p.stage == stageLogin:
		return ErrNotReady
	}
	now := p.group.now
	if err := p.ack.Send(now, m); err != nil {
		return err
	}
	p.flushBy(now.Add(wait))
	return nil
}

func (p *Peer) flushBy(t time.Time) {
	if t = earliest(p.flushAt, t); !t.Equal(p.flushAt) {
		p.flushAt = t
		p.touch()
	}
}

// touch has the connection updated when its group settles.
func (p *Peer) touch() {
	if !p.touched {
		p.touched = true
		p.group.touched = append(p.group.touched, p)
	}
}

// review has the chores done too, because something that they depend on changed.
func (p *Peer) review() {
	p.choresAt = p.group.now
	p.touch()
}

// update sends whatever is ready to go, and sets the connection's timer.
func (p *Peer) update(now time.Time) {
	defer func() { p.touched = false }()
	a := agenda{now: now}
	if p.stage != stageEnded && (p.stage == stageClosing || !p.choresAt.After(now)) {
		p.choresAt = p.chores(now)
	}
	if p.stage == stageEnded {
		return
	}
	a.add(p.choresAt)
	if p.stage != stageLogin {
		if !p.flushAt.IsZero() && a.due(p.flushAt) {
			p.flushAt = time.Time{}
			p.ack.Flush(now)
		}
		p.sendPackets(now)
		p.sendRecords(&a)
		a.add(p.choresAt)
		if next := p.ack.Deadline(); next.After(now) {
			a.add(next)
		}
	}
	p.e.schedule(now, &p.timer, a.next)
}

// chores is the slow work that keeps a connection alive. Nearly all of its
// deadlines only recede, so packets need not disturb it: it looks again when
// the first of them would have come, and returns the next such time.
func (p *Peer) chores(now time.Time) time.Time {
	a := agenda{now: now}
	if p.dialer != nil {
		p.tendLogin(&a)
	}
	if p.stage == stageLogin || p.stage == stageEnded {
		return a.next
	}
	p.tendStream(&a)
	if p.dialer != nil {
		p.tendRedial(&a)
	}
	p.tendKeys(&a)
	p.tendDatagrams(&a)
	if m := p.e.mesh.Load(); m != nil {
		m.tend(&a)
	}
	p.chooseRoute(now)
	p.tendOutage(&a)
	if p.stage == stageClosing {
		p.tendFarewell(&a)
	}
	return a.next
}

// A receiver is a Peer in its role towards package ack.
type receiver Peer

func (r *receiver) Deliver(m ack.Message) (held bool) {
	p := (*Peer)(r)
	return p.group.sink.deliver(p.group.now, p, m)
}

// A freshReceiver takes only the reliable messages from a record that came late.
type freshReceiver Peer

func (r *freshReceiver) Deliver(m ack.Message) (held bool) {
	return reliable(m.Delivery) && (*receiver)(r).Deliver(m)
}

func reliable(d ack.Delivery) bool { return d == ack.Reliable || d == ack.Ordered }
