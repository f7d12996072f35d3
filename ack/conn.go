package ack

import (
	"math"
	"time"
)

// An instant is a time, counted from the Conn's epoch.
type instant = time.Duration

// never is the instant of a timer that is not set.
const never instant = math.MaxInt64

// A Route says which lanes carry this side's messages. Both lanes always accept
// input, so the two ends need not be on the same route.
type Route uint8

const (
	// None is an outage: reliable messages wait, and unreliable ones expire.
	None Route = iota
	// Datagrams sends everything in packets.
	Datagrams
	// Stream sends everything in records.
	Stream
	// Hybrid sends unreliable messages in packets and reliable ones in records.
	Hybrid
)

func (r Route) usesDatagrams() bool { return r == Datagrams || r == Hybrid }
func (r Route) usesStream() bool    { return r == Stream || r == Hybrid }

// A Conn is one end of a connection. It is not safe for concurrent use.
type Conn struct {
	epoch     time.Time
	now       instant // the latest time seen
	drainedAt instant // when NextPacket or NextRecord last had nothing
	route     Route

	pool   pool
	out    outbox
	in     inbox
	packer packer
	reader reader

	// The datagram lane.
	flight   flight
	history  history
	repeater repeater
	governor governor
	sendAt   instant // when what NextPacket held back may leave

	stream   stream
	backup   backup
	creditAt instant // when credit stops waiting for a ride
	traffic  traffic
}

// New returns a Conn whose route is [None].
func New(now time.Time, cfg Config) *Conn {
	local, peer := cfg.Local.WithDefaults(), cfg.Peer.WithDefaults()
	c := &Conn{
		epoch:    now,
		flight:   flight{rtt: newRoundTrip(), lossAt: never},
		history:  history{due: never},
		repeater: repeater{config: cfg.Redundancy, echoAt: never},
		governor: newGovernor(),
		stream:   stream{rtt: newRoundTrip(), receiptAt: never},
		backup:   backup{enabled: cfg.Backup},
		sendAt:   never, creditAt: never, drainedAt: -1,
	}
	c.out = outbox{pool: &c.pool, budget: newBudget(local, peer)}
	c.out.maxMessage = int(min(uint64(peer.MaxMessage), c.out.budget.maxUnacked.bytes))
	c.in = inbox{
		pool: &c.pool, grant: grant{limit: local.cost()}, maxMessage: local.MaxMessage,
		missing: map[uint64]*assembly{}, waiting: map[place][]byte{},
	}
	c.packer.out = &c.out
	c.repeater.reset()
	return c
}

// clock converts now, and keeps time from running backwards.
func (c *Conn) clock(now time.Time) instant {
	c.now = max(c.now, now.Sub(c.epoch))
	return c.now
}

// SetRoute moves this side's messages to r. Whatever is unacked on a lane that
// no longer carries reliable messages is sent again on the one that does.
func (c *Conn) SetRoute(now time.Time, r Route) {
	c.clock(now)
	old := c.route
	if c.route = r; r == old {
		return
	}
	if old == Datagrams || old == Hybrid && r != Datagrams {
		c.abandonFlight()
	}
	if r == Datagrams {
		c.abandonRecords()
	}
}

// PathChanged reports that datagrams now take another path. What was learnt of
// the old one is forgotten, and what is unacked on it is sent again.
func (c *Conn) PathChanged(now time.Time) {
	c.clock(now)
	c.abandonFlight()
	f := &c.flight
	f.rtt, f.usual, f.reordering, f.loss = newRoundTrip(), 0, 0, average{}
	c.governor = newGovernor()
	c.repeater.reset()
}

// creditDue reports whether credit has waited long enough for a ride to be sent
// alone, if the route is the given one.
func (c *Conn) creditDue(now instant, route Route) bool {
	if !c.in.grant.due || c.route != route {
		return false
	}
	c.creditAt = min(c.creditAt, now+maxAckDelay)
	return now >= c.creditAt
}

// Deadline returns when NextPacket or NextRecord next has work that only waits
// for time, or the zero time if there is none. Ask once they have been drained.
// It is later than the last call of either that had nothing, so a lane that
// cannot be served does not make the caller spin.
func (c *Conn) Deadline() time.Time {
	next := never
	for _, at := range [...]instant{
		c.sendAt, c.repeater.echoAt, c.history.due, c.flight.lossAt, c.flight.probeAt(),
		c.stream.receiptAt, c.creditAt, c.silentAt(),
	} {
		if at > c.drainedAt {
			next = min(next, at)
		}
	}
	if next == never {
		return time.Time{}
	}
	return c.epoch.Add(next)
}

// LastAck returns when one of our packets was last newly acked, which proves that
// datagrams pass both ways. It is the zero time before the first.
func (c *Conn) LastAck() time.Time { return c.flight.lastAck }

// Idle reports whether every reliable message has been acked.
func (c *Conn) Idle() bool { return c.out.budget.unacked == cost{} }
