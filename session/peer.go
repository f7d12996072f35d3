package session

import (
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/session/internal/keyset"
	"github.com/stepwire/stepwire/session/internal/limit"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// A stage is how far a connection has come. It only moves forward.
type stage uint8

const (
	// stageLogin waits for the server's answer, and sends no messages. It is left
	// by establish.
	stageLogin stage = iota
	// stageOpen carries messages, through any change of path. It is left by beginClose.
	stageOpen
	// stageClosing takes no new messages, and runs the closing handshake.
	stageClosing
	// stageEnded has released everything. Any stage can reach it, by end.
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
	id           wire.ConnID
	identity     string
	want         Path
	resumeSecret auth.Secret
	ended        chan struct{} // closed at the very end, if a Conn may wait for that

	timer timer // guarded by the shard's lock

	// The rest is guarded by the group's lock.
	stage       stage
	cause       error // why it is closing, or has ended
	undelivered error // set at the end, unless the other end confirmed everything
	events      []Event
	accepted    uint64 // bytes in the messages that it has queued

	// When the group must look at it.
	member   bool      // the handler has it
	dirty    bool      // it is listed for an update
	flushAt  time.Time // zero if nothing waits for a flush
	timersAt time.Time

	route    ack.Route
	path     Path
	heard    time.Time // the last sign of the other end
	answered time.Time // the last proof that a path worked both ways

	// The parts that take the decisions. The Peer passes events and results between them.
	ack       *ack.Conn
	keys      keyset.Set
	control   controlChannel
	prober    route.Prober
	addresses route.Addresses
	sizer     route.Sizer
	closer    closer
	dialer    *dialer            // nil on a server
	traffic   *limit.Traffic     // nil on a client
	carrier   CarrierConn        // nil on the built-in paths
	tunneler  extension.Tunneler // the carrier, if it is one
}

func newPeer(g *Group, want Path) *Peer {
	p := &Peer{e: g.e, group: g, want: want, path: NoPath, route: ack.None}
	p.timer = timer{group: g, peer: p}
	return p
}

// establish opens the connection, once it has its id and knows the other end's terms
// and the features that both have.
func (p *Peer) establish(now time.Time, theirs wire.Terms, features []string) {
	opts := &p.e.opts
	limits := ack.Limits{MaxMessage: theirs.MaxMessage, Bytes: theirs.Bytes, Messages: theirs.Messages}
	p.ack = ack.New(now, ack.Config{
		Local: opts.limits(), Peer: limits, Redundancy: opts.Redundancy,
		Backup: slices.Contains(features, wire.FeatureBackup),
	})
	p.ack.SetRoute(now, p.route)
	p.keys = newKeys(p.e.side, p.id, p.want)
	p.prober = route.NewProber(now)
	p.sizer = route.NewSizer(min(opts.MaxDatagram, theirs.MaxDatagram))
	p.heard = now
	p.answered = now
	p.stage = stageOpen
	p.requestTimers()
}

// Identity returns the name that the login hook gave the client.
func (p *Peer) Identity() string { return p.identity }

// Group returns the group that the connection belongs to.
func (p *Peer) Group() *Group { return p.group }

// RemoteAddr returns the other end's address: of its datagrams if known, or else
// of its control channel.
func (p *Peer) RemoteAddr() netip.AddrPort {
	if addr := p.addresses.Current(); addr.IsValid() {
		return addr
	}
	return p.control.remote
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

// SendBulk is Send for a message that can wait, such as chat. The message goes after
// the others, and is sent again only if it is lost. Send, in contrast, sends extra copies
// of a small message on a lossy link, which can multiply its cost.
func (p *Peer) SendBulk(channel uint8, msg []byte) error {
	m := p.e.opts.reliable(channel, msg)
	m.Bulk = true
	return p.send(m, 0)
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
	p.accepted += uint64(len(m.Data))
	p.flushBy(now.Add(wait))
	return nil
}

// A receiver is a Peer in its role towards package ack.
type receiver Peer

func (r *receiver) Deliver(m ack.Message) (held bool) {
	p := (*Peer)(r)
	return p.group.sink.deliver(p.group.now, p, m)
}

// A staleReceiver takes only the reliable messages from a record that came late.
type staleReceiver Peer

func (r *staleReceiver) Deliver(m ack.Message) (held bool) {
	reliable := m.Delivery == ack.Reliable || m.Delivery == ack.Ordered
	return reliable && (*receiver)(r).Deliver(m)
}
