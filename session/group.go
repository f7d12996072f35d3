package session

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session/internal/timing"
)

// A Handler serves the connections of a [Group]. Its methods run under the
// group's lock, on whichever goroutine had the event, so they must not block.
// What they send is flushed after Wake. The interface will never gain a method.
type Handler interface {
	// Receive handles a message, which is valid only during the call.
	Receive(now time.Time, p *Peer, channel uint8, msg []byte)
	// Leave is the last call for a connection. It never comes from inside a
	// method of Peer.
	Leave(now time.Time, p *Peer, cause error)
	// Wake is called after each batch of events, and at the time that it last
	// returned, unless that was zero.
	Wake(now time.Time) (next time.Time)
}

// A sink is a Handler that may keep a message, and with it the message's credit.
type sink interface {
	deliver(now time.Time, p *Peer, m ack.Message) (held bool)
	Leave(now time.Time, p *Peer, cause error)
	Wake(now time.Time) (next time.Time)
}

type handlerSink struct{ Handler }

func (h handlerSink) deliver(now time.Time, p *Peer, m ack.Message) bool {
	if p.stage == stageOpen {
		h.Receive(now, p, m.Channel, m.Data)
	}
	return false
}

// A Group is a set of connections under one lock, with one [Handler]: a room,
// say. A message from one reaches the others with no goroutine, queue or
// allocation in between. A server on Linux shares its groups out among its cores,
// so one group's packets never take more than one. Other goroutines reach it through [Group.Do].
type Group struct {
	e     *Endpoint
	shard *shard
	sink  sink
	timer timer

	mu        sync.Mutex
	now       time.Time // never goes back, whichever goroutine read the clock first
	batch     *batch    // of the goroutine that holds mu
	unsettled bool
	members   []*Peer // in the order of joining; the departed stay until it settles
	dirty     []*Peer // may have something to send
	departed  []*Peer // the sink has yet to hear of them
}

func newGroup(e *Endpoint, s sink) *Group {
	g := &Group{e: e, shard: e.quietestShard(), sink: s}
	g.timer.group = g
	return g
}

// Do runs f under the group's lock, as if it were a method of the handler. It is
// safe for concurrent use, but must not be called with the lock held.
func (g *Group) Do(f func(now time.Time)) { g.run(g.e.now(), f) }

// Peers yields the group's open connections, in the order in which they joined.
// Like the methods of a [Peer], it is for use under the group's lock.
func (g *Group) Peers() iter.Seq[*Peer] {
	return func(yield func(*Peer) bool) {
		for _, p := range g.members {
			if p.member && !yield(p) {
				return
			}
		}
	}
}

// run is a whole batch for one group.
func (g *Group) run(now time.Time, f func(now time.Time)) {
	b := g.shard.beginBatch()
	defer b.finish(now)
	now = g.enter(now, b)
	defer g.exit()
	f(now)
	g.settle()
}

func (g *Group) enter(now time.Time, b *batch) time.Time {
	g.mu.Lock()
	g.batch = b
	g.now = timing.Latest(g.now, now)
	return g.now
}

func (g *Group) exit() {
	g.batch = nil
	g.mu.Unlock()
}

// settle lets the handler react to what has happened, and sends the result. It
// goes round again only if a connection ended, which each does once.
func (g *Group) settle() {
	g.unsettled = false
	for {
		if len(g.departed) > 0 {
			g.announceDepartures()
		}
		wake := g.sink.Wake(g.now)
		for _, p := range g.dirty {
			p.update(g.now)
		}
		clear(g.dirty)
		g.dirty = g.dirty[:0]
		if len(g.departed) == 0 {
			g.shard.schedule(g.now, &g.timer, wake)
			return
		}
	}
}

func (g *Group) add(p *Peer) {
	g.members = append(g.members, p)
	p.member = true
}

// dismiss takes a connection from the handler, if it ever had it.
func (g *Group) dismiss(p *Peer) {
	if p.member {
		g.departed = append(g.departed, p)
		p.member = false
	}
}

func (g *Group) announceDepartures() {
	for len(g.departed) > 0 { // Leave may add to them
		p := g.departed[0]
		g.departed = g.departed[1:]
		g.sink.Leave(g.now, p, p.cause)
	}
	g.departed = nil
	g.members = slices.DeleteFunc(g.members, func(p *Peer) bool { return !p.member })
}
