// Package budget counts the memory that a relay holds for its clients, and decides
// what may grow and what must go.
//
// Each holding is a [Charge], against the whole budget, one [Room] and one client.
// Rooms set their charges to what they measure. As the budget fills, the least needed
// things are refused first: see the marks below.
package budget

import (
	"net/netip"
	"sync"
	"sync/atomic"
)

// Marks, as parts of the whole budget.
const (
	// No snapshots over smallHolding are taken past these.
	snapshotMark       = 0.60
	roomSnapshotMark   = 1.0 / 3
	clientSnapshotMark = 0.40

	// RoomMark is where new rooms and latecomers are refused.
	RoomMark = 0.75
	// PlayerMark is where seats in a lobby are refused, and every snapshot.
	PlayerMark = 0.85
	// ReturnMark is where even those who return must wait.
	ReturnMark = 0.95
	// ShareMark is where one room, or one client, gets no more newcomers.
	ShareMark = 0.50

	// Past the whole, the largest holdings go until shedMark is left. Past these, only
	// holdings over smallHolding go.
	shedMark           = 0.90
	shareShedMark      = 0.60
	connectionShedMark = 0.125
)

// smallHolding is more than an ordinary connection or log holds, or an ordinary game's
// snapshots. Many players share one address, so these never pay for a greedy neighbour.
const smallHolding = 1 << 20

// A Budget is a relay's. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64

	mu      sync.Mutex
	clients map[netip.Prefix]*client // those with a charge
}

// A client is an IPv4 address or an IPv6 /64, which one subscriber has to itself.
type client struct {
	source  netip.Prefix
	charges int // guarded by the budget's mu
	used    atomic.Int64
}

func sourceOf(addr netip.Addr) netip.Prefix {
	addr = addr.Unmap().WithZone("")
	return netip.PrefixFrom(addr, min(addr.BitLen(), 64)).Masked()
}

// New returns a budget of so many bytes.
func New(limit int64) *Budget { return &Budget{limit: limit, clients: map[netip.Prefix]*client{}} }

// Used returns the sum of the charges.
func (b *Budget) Used() int64 { return b.used.Load() }

// Full returns the part of the budget that is used.
func (b *Budget) Full() float64 { return b.part(b.Used()) }

// ClientShare returns the part of the budget that the client at addr uses.
func (b *Budget) ClientShare(addr netip.Addr) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.clients[sourceOf(addr)]; c != nil {
		return b.part(c.used.Load())
	}
	return 0
}

func (b *Budget) part(bytes int64) float64 { return float64(bytes) / float64(b.limit) }

// A Room is one room's part of a budget. The room's lock guards it and its charges.
type Room struct {
	budget *Budget
	used   int64
}

// NewRoom returns a room with no charges.
func (b *Budget) NewRoom() *Room { return &Room{budget: b} }

// Share returns the part of the budget that the room uses.
func (r *Room) Share() float64 { return r.budget.part(r.used) }

// A Kind is what a charge is for.
type Kind uint8

// The kinds. A room's own holdings are charged to the client that opened it.
const (
	Connection Kind = iota
	Snapshots
	Match // the room's other holdings
)

// A Charge is one holding.
type Charge struct {
	room   *Room
	client *client // nil once it is closed
	kind   Kind
	bytes  int64
}

// Charge opens a charge of no bytes for the client at addr. It must be closed.
func (r *Room) Charge(kind Kind, addr netip.Addr) *Charge {
	b, source := r.budget, sourceOf(addr)
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.clients[source]
	if c == nil {
		c = &client{source: source}
		b.clients[source] = c
	}
	c.charges++
	return &Charge{room: r, client: c, kind: kind}
}

// Bytes returns the size of the holding, or 0 once the charge is closed.
func (c *Charge) Bytes() int64 { return c.bytes }

// Set says how large the holding is now. It does nothing to a closed charge.
func (c *Charge) Set(bytes int) {
	if more := int64(bytes) - c.bytes; more != 0 && c.client != nil {
		c.bytes += more
		c.room.used += more
		c.client.used.Add(more)
		c.room.budget.used.Add(more)
	}
}

// Close ends the charge, unless it has ended.
func (c *Charge) Close() {
	if c.client == nil {
		return
	}
	c.Set(0)
	b := c.room.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	c.client.charges--
	if c.client.charges == 0 {
		delete(b.clients, c.client.source)
	}
	c.client = nil
}

// Request is Set for snapshots, which a match can do without. It reports false, and
// changes nothing, if they may not grow so large.
func (c *Charge) Request(bytes int) bool {
	if c.client == nil {
		return false
	}
	b, more := c.room.budget, int64(bytes)-c.bytes
	allowed := b.part(b.Used()+more) <= PlayerMark
	if bytes > smallHolding {
		allowed = b.part(b.Used()+more) <= snapshotMark && b.part(c.room.used+more) <= roomSnapshotMark &&
			b.part(c.client.used.Load()+more) <= clientSnapshotMark
	}
	if allowed {
		c.Set(bytes)
	}
	return allowed
}

// Alarming reports whether it is time to shed: the budget is exceeded, or the
// holding is Greedy.
func (c *Charge) Alarming() bool { return c.room.budget.Full() > 1 || c.greedy() }

// MustGo reports whether to free the holding, while shedding goes through all of them
// from the largest down. exceeded says whether the budget was, when that began.
func (c *Charge) MustGo(exceeded bool) bool {
	return c.bytes > 0 && (exceeded && c.room.budget.Full() > shedMark || c.greedy())
}

func (c *Charge) greedy() bool {
	b := c.room.budget
	return c.bytes > smallHolding && (c.room.Share() > shareShedMark || b.part(c.client.used.Load()) > shareShedMark ||
		c.kind == Connection && b.part(c.bytes) > connectionShedMark)
}
