package relay

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// Stats describe a [Server]. The ints are present values, and the rest count
// from its start.
type Stats struct {
	Rooms      int
	Matches    int // loading, running or paused
	Players    int // seats whose holders are connected
	Spectators int // connected members without a seat
	Relays     int // that share the store, this one included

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

	Logins    uint64 // that reached a room
	Redirects uint64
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
	s.eachRoom(func(now time.Time, r *room) {
		if r.stopped {
			return
		}
		r.count(now)
		rooms++
		if r.playing() {
			matches++
		}
		for _, m := range r.peers {
			if players += m.Seats.Len(); m.Seats == 0 {
				spectators++
			}
		}
	})
	var stats Stats
	s.count(func(totals *Stats) {
		stats = *totals
		stats.Refusals = maps.Clone(totals.Refusals)
	})
	stats.Rooms, stats.Matches, stats.Players, stats.Spectators = rooms, matches, players, spectators
	stats.Relays, stats.Session = max(1, len(s.cluster.view().relays)), s.listener.Stats()
	return stats
}

// Rooms lists the rooms on this relay, by name.
func (s *Server) Rooms() []RoomInfo {
	var rooms []RoomInfo
	s.eachRoom(func(_ time.Time, r *room) {
		if !r.stopped {
			rooms = append(rooms, r.info())
		}
	})
	return rooms
}

func (r *room) info() RoomInfo {
	status := r.sequencer.Status()
	info := RoomInfo{Name: r.name, Rules: r.rules, Phase: status.Phase, Tick: status.Confirmed, Epoch: r.epoch, Opened: r.opened}
	info.Rules.Buttons = slices.Clone(r.rules.Buttons)
	bySeat := func(a, b *member) int { return cmp.Compare(uint(a.Seats.First()), uint(b.Seats.First())) }
	for _, m := range slices.SortedStableFunc(slices.Values(r.roster.members), bySeat) {
		mi := MemberInfo{Player: m.Player, Seats: m.Seats, Role: m.Role}
		if m.peer != nil {
			mi.Connected, mi.Addr, mi.Stats = m.peer.Reachable(), m.peer.RemoteAddr(), m.peer.Stats()
		}
		info.Members = append(info.Members, mi)
	}
	return info
}

// playing reports whether somebody is connected to a match that has yet to end.
func (r *room) playing() bool {
	phase := r.sequencer.Status().Phase
	return len(r.peers) > 0 && (phase == lockstep.Loading || phase == lockstep.Running || phase == lockstep.Paused)
}

// count adds what the room has done since it last counted to the server's totals.
func (r *room) count(now time.Time) {
	status, last := r.sequencer.Status(), r.counted
	if status.Frames != last.Frames {
		r.lastActive = now
	}
	if status.BadSnapshots != last.BadSnapshots {
		r.log.Warn("refused a snapshot that was damaged or over the limit on snapshots", "limit", r.server.opts.Limits.SnapshotBytes)
	}
	r.server.count(func(s *Stats) {
		s.Frames += uint64(status.Frames - last.Frames)
		s.ForcedInputs += uint64(status.Forced - last.Forced)
		s.Desyncs += uint64(status.Desyncs - last.Desyncs)
		s.BadMessages += uint64(status.BadMessages-last.BadMessages) + r.ignored
	})
	r.counted, r.ignored = status, 0
}

func (s *Server) count(update func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.totals)
}

// countLogin records how a login ended, and passes its error on.
func (s *Server) countLogin(req *session.Request, err error) error {
	code := cmp.Or(codeOf(err), session.ErrRefused)
	s.count(func(s *Stats) {
		switch {
		case err == nil:
			s.Logins++
		case code == errRedirect:
			s.Redirects++
		default:
			s.Refusals[code]++
		}
	})
	if err != nil {
		s.log.Debug("login refused", "addr", req.RemoteAddr, "error", err)
	}
	return err
}
