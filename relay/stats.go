package relay

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// Stats describe a [Server]. The fields of type uint64 count from the server's start, and
// so do Refusals and most of Session. The others are present values.
type Stats struct {
	Rooms      int
	Matches    int // loading, running, paused, or ended and waiting for results
	Players    int // seats whose holders are connected
	Spectators int // connected members without a seat
	Relays     int // that share the store, this one included; one that is full is not counted by the others

	// Memory is the bytes that the relay holds for its clients, which it keeps within
	// MemoryBudget. That is half of Limits.Memory.
	Memory, MemoryBudget int64
	Load                 session.Load
	Overloaded           bool // it is short of CPU time, and refuses new rooms with ErrBusy

	RoomsOpened    uint64
	RoomsRebuilt   uint64 // after a restart, a takeover or a handover
	RoomsLost      uint64 // to a later epoch, or left for one at shutdown
	MatchesStarted uint64
	MatchesEnded   uint64
	Frames         uint64
	ForcedInputs   uint64
	Desyncs        uint64
	BadMessages    uint64
	StoreErrors    uint64
	HookOverflows  uint64 // recordings cut short and results lost, because a hook was too slow
	RecorderErrors uint64 // recordings cut short because their Recorder failed

	SnapshotsForgone uint64 // not taken, for want of memory
	MemoryShed       uint64 // bytes in the connections, snapshots and logs that were cut down to stay within the budget

	Logins    uint64 // that reached a room
	Redirects uint64
	Pages     uint64 // of listed rooms, sent to clients
	Refusals  map[session.Code]uint64

	Session session.ListenerStats
}

// RoomInfo describes a room. Its names come from players: escape them.
type RoomInfo struct {
	Name    string
	Rules   lockstep.Rules
	Phase   lockstep.Phase
	Tick    lockstep.Tick // how many are confirmed
	Epoch   lockstep.Epoch
	Opened  time.Time // on this relay
	Members []MemberInfo
}

// MemberInfo describes somebody who has a place in a room.
type MemberInfo struct {
	Player    string
	Seats     lockstep.SeatSet
	Role      lockstep.Role
	Connected bool           // false during an outage, and while the place is only held
	Addr      netip.AddrPort // zero while the place is only held, as is Stats
	Stats     session.Stats
}

// Stats returns the relay's counters.
func (s *Server) Stats() Stats {
	var rooms, matches, players, spectators int
	s.rooms.each(func(now time.Time, r *room) {
		if !r.life.running() {
			return
		}
		r.count(now)
		rooms++
		if r.playing() || r.awaitsResults() {
			matches++
		}
		for m := range r.connections.byMember {
			players += m.Seats.Len()
			if m.Seats == 0 {
				spectators++
			}
		}
	})
	stats := s.totals.get()
	stats.Rooms = rooms
	stats.Matches = matches
	stats.Players = players
	stats.Spectators = spectators
	stats.Relays = max(1, len(s.cluster.view().relays))
	stats.Memory = s.capacity.budget.Used()
	stats.MemoryBudget = s.opts.Limits.budget()
	stats.Load = s.listener.Load()
	stats.Overloaded = s.capacity.conditions().Busy
	stats.HookOverflows = s.hooks.Overflows()
	stats.Session = s.listener.Stats()
	return stats
}

// Rooms lists the rooms on this relay, by name.
func (s *Server) Rooms() []RoomInfo {
	var rooms []RoomInfo
	s.rooms.each(func(_ time.Time, r *room) {
		if r.life.running() {
			rooms = append(rooms, r.info())
		}
	})
	return rooms
}

func (r *room) info() RoomInfo {
	status := r.sequencer.Status()
	info := RoomInfo{Name: r.Name, Rules: r.Rules, Phase: status.Phase, Tick: status.Confirmed, Epoch: r.epoch, Opened: r.opened}
	info.Rules.Buttons = slices.Clone(r.Rules.Buttons)
	// A spectator's first seat is -1, which as a uint sorts last.
	bySeat := func(a, b *seating.Member) int { return cmp.Compare(uint(a.Seats.First()), uint(b.Seats.First())) }
	for _, m := range slices.SortedStableFunc(slices.Values(r.roster.Members()), bySeat) {
		member := MemberInfo{Player: m.Player, Seats: m.Seats, Role: m.Role}
		if c := r.connections.byMember[m]; c != nil {
			member.Connected = c.peer.Reachable()
			member.Addr = c.peer.RemoteAddr()
			member.Stats = c.peer.Stats()
		}
		info.Members = append(info.Members, member)
	}
	return info
}

// count adds what the room has done since it last counted to the server's totals.
// New frames also show that the room is not idle.
func (r *room) count(now time.Time) {
	status, last := r.sequencer.Status(), r.counter.counted
	if status.Frames != last.Frames {
		r.lastActive = now
	}
	if status.BadSnapshots != last.BadSnapshots {
		r.log.Warn("refused a snapshot that was damaged or over the limit on snapshots", "limit", r.server.opts.Limits.SnapshotBytes)
	}
	if status.SnapshotsForgone != last.SnapshotsForgone {
		r.log.Warn("did without a snapshot for want of memory, so players may be unable to join late")
	}
	r.counter.flush(status, &r.server.totals)
}

// A roomCounter lets a room count under its own lock, and take the one on the
// server's totals only now and then.
type roomCounter struct {
	counted     lockstep.SequencerStatus // as of the last flush
	badMessages uint64                   // since then, outside the Sequencer's channels
}

func (c *roomCounter) flush(status lockstep.SequencerStatus, to *totals) {
	to.add(func(s *Stats) {
		s.Frames += uint64(status.Frames - c.counted.Frames)
		s.ForcedInputs += uint64(status.Forced - c.counted.Forced)
		s.SnapshotsForgone += uint64(status.SnapshotsForgone - c.counted.SnapshotsForgone)
		s.Desyncs += uint64(status.Desyncs - c.counted.Desyncs)
		s.BadMessages += uint64(status.BadMessages-c.counted.BadMessages) + c.badMessages
	})
	*c = roomCounter{counted: status}
}

// totals are a server's counters. They are safe for concurrent use.
type totals struct {
	mu    sync.Mutex
	stats Stats
}

func (t *totals) add(update func(*Stats)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	update(&t.stats)
}

func (t *totals) get() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	stats := t.stats
	stats.Refusals = maps.Clone(stats.Refusals)
	return stats
}
