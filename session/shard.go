package session

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/session/internal/limit"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

const (
	// maxShards is the most cores that one server's packets use.
	maxShards = 32
	// Shards whose numbers of connections differ by less than loadStep count as equally busy.
	loadStep = 8
)

// A shardDriver is the part of a [Driver] that each shard has for itself.
type shardDriver interface {
	WriteDatagrams(packets []udp.Packet)
	WakeAt(t time.Time)
}

// A shard is the part of an endpoint that one core serves: some of its groups,
// with their connections and deadlines. A connection's id tells which shard has
// it, so its packets reach that shard from any address. A server on Linux's
// sockets has one for each core, and any other endpoint has one.
type shard struct {
	e      *Endpoint
	driver shardDriver

	// mu is taken after the endpoint's lock and a group's, never before.
	mu       sync.Mutex
	peers    map[wire.ConnID]*Peer
	timers   timerHeap
	armed    time.Time // when the driver will next call advance; zero for never
	released bool
	load     limit.LoadMeter
}

// addShard gives the endpoint one more shard. Only its opening may do so.
func (e *Endpoint) addShard() *shard {
	s := &shard{e: e, peers: map[wire.ConnID]*Peer{}, timers: timerHeap{epoch: e.now()}}
	e.shards = append(e.shards, s)
	return s
}

// shardOf returns the shard that serves the connection with the given id.
func (e *Endpoint) shardOf(id wire.ConnID) *shard {
	return e.shards[int(id.SteeringByte())%len(e.shards)]
}

// quietestShard returns the shard for a new group. Equals take turns, since a
// program may make many groups before any has a connection.
func (e *Endpoint) quietestShard() *shard {
	first := int(e.groupsMade.Add(1) % uint32(len(e.shards)))
	quietest := e.shards[first]
	for i := 1; i < len(e.shards); i++ {
		if s := e.shards[(first+i)%len(e.shards)]; s.connections()+loadStep <= quietest.connections() {
			quietest = s
		}
	}
	return quietest
}

func (s *shard) connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.peers)
}

func (s *shard) lookup(id wire.ConnID) *Peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peers[id]
}

func (s *shard) add(p *Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers[p.id] = p
}

// remove takes a connection and its deadline away, and reports whether it was listed.
func (s *shard) remove(p *Peer) (listed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timers.set(&p.timer, time.Time{})
	listed = s.peers[p.id] == p
	if listed {
		delete(s.peers, p.id)
	}
	return listed
}

// everyPeer runs f on each connection, under its lock and in a repeatable order.
func (s *shard) everyPeer(f func(p *Peer)) {
	s.mu.Lock()
	peers := make([]*Peer, 0, len(s.peers))
	for _, id := range slices.Sorted(maps.Keys(s.peers)) {
		peers = append(peers, s.peers[id])
	}
	s.mu.Unlock()

	now, b := s.e.now(), s.beginBatch()
	defer b.finish(now)
	for _, p := range peers {
		b.visit(now, p.group, func(time.Time) { f(p) })
	}
}

// release keeps the shard from asking its driver for another wake-up.
func (s *shard) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
}
