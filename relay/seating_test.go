package relay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// roster describes the members of the relay's rooms.
func roster(n *node) (members []string) {
	for _, room := range n.Rooms() {
		for _, m := range room.Members {
			members = append(members, fmt.Sprint(m.Player, " ", m.Seats, " ", m.Role))
		}
	}
	return members
}

func TestRefusalNamesItsCause(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Limits: relay.Limits{Rooms: 1, Spectators: 1}})
	type opts = relay.JoinOptions
	w.refused(n.url(), opts{Room: "friday"}, relay.ErrNoRoom, "give rules")
	w.refused(n.url(), opts{Room: "friday", Rules: quad, Seats: []int{4}}, relay.ErrBadRequest, "no seat 4")
	w.join(n.url(), opts{Room: "friday", Rules: duel})
	w.join(n.url(), opts{Room: "friday", Spectate: true})

	w.refused(n.url(), opts{Room: "friday", Rules: quad}, relay.ErrRulesDiffer, `in room "friday" Seats is 2, not 4`)
	w.refused(n.url(), opts{Room: "friday", Game: "chess 2"}, relay.ErrRulesDiffer, `not "chess 2"`)
	w.refused(n.url(), opts{Room: "friday", Seats: []int{0}}, relay.ErrSeatTaken, "seat 0")
	w.refused(n.url(), opts{Room: "friday", LocalPlayers: 2}, relay.ErrRoomFull, "1 of its 2 seats free")
	w.refused(n.url(), opts{Room: "friday", Spectate: true}, relay.ErrRoomFull, "limit of 1 spectators")
	w.refused(n.url(), opts{Room: "monday", Rules: duel}, relay.ErrTooManyRooms, "limit of 1 rooms")

	w.refused(n.url(), opts{Rules: duel}, relay.ErrBadRequest, "names no room")
	w.refused(n.url(), opts{Room: strings.Repeat("x", 129)}, relay.ErrBadRequest, "limit is 128")
	w.refused(n.url(), opts{Room: "friday", Player: "\x1b[2J"}, relay.ErrBadRequest, "control characters")
	w.refused(n.url(), opts{Room: "\xff"}, relay.ErrBadRequest, "UTF-8")
	w.refused(n.url(), opts{Room: "friday", Seats: []int{1, 1}}, relay.ErrBadRequest, "twice")
	w.refused(n.url(), opts{Room: "friday", Seats: []int{1}, Spectate: true}, relay.ErrBadRequest, "takes no seat")
	w.refused(n.url(), opts{Room: "friday", Rules: lockstep.Rules{Seats: 65}}, lockstep.ErrInvalidRules, "Seats")
	assert.Len(t, roster(n), 2)
}

func TestUnreachableRelayFailsWithinTheTimeout(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	n.host.SetFaults(netsim.Blackout())
	p := w.connect(n.url(), relay.JoinOptions{Room: "friday", Rules: duel, Dial: session.DialOptions{Timeout: 3 * time.Second}})
	p.fails(3100*time.Millisecond, session.ErrUnreachable)
}

func TestLocalPlayersAndSpectatorsShareAMatch(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	ann := w.join(n.url(), relay.JoinOptions{Room: "部屋 #1", Rules: quad, Player: "ann", Seats: []int{1}, Host: true})
	sofa := w.join(n.url(), relay.JoinOptions{Room: "部屋 #1", Player: "sofa", LocalPlayers: 3, Host: true})
	w.Run(3 * time.Second)
	cy := w.join(n.url(), relay.JoinOptions{Room: "部屋 #1", Player: "cy", Spectate: true})
	w.playOn(3*time.Second, ann, sofa, cy)

	assert.Equal(t, []string{"sofa [0 2 3] player", "ann [1] host", "cy [] spectator"}, roster(n))
	stats, room := n.Stats(), n.Rooms()[0]
	assert.Equal(t, []int{1, 1, 4, 1}, []int{stats.Rooms, stats.Matches, stats.Players, stats.Spectators})
	assert.EqualValues(t, room.Tick, stats.Frames)
	assert.Equal(t, session.UDP, room.Members[0].Stats.Path)
	assert.InDelta(t, 60*time.Millisecond, room.Members[0].Stats.RTT, float64(10*time.Millisecond))
}

func TestRoomsOnOnePortAreApart(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	var players []*player
	for i := range 20 {
		players = append(players, w.connect(n.url(), relay.JoinOptions{Room: fmt.Sprint("room", i/2), Rules: duel}))
	}
	states := map[uint64]bool{}
	for i := 0; i < len(players); i += 2 {
		w.playOn(5*time.Second, players[i], players[i+1])
		states[players[i].sums[10]] = true
	}
	assert.Len(t, states, 10)
}

func TestSavedTicketTakesTheSeatBackWithinTwoSeconds(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(trio, n.url())
	players[1].host.Crash()
	w.Run(15 * time.Second)
	w.refused(n.url(), relay.JoinOptions{Room: "friday"}, relay.ErrRoomFull, "0 of its 3 seats")

	players[1] = w.connect(n.url(), relay.JoinOptions{Room: "friday", Rules: trio, Ticket: players[1].saved + "\r\n"})
	w.playOn(2*time.Second, players...)
	assert.Equal(t, lockstep.Seats(1), players[1].Seats())
}

func TestReplacedProcessCannotTakeItsSeatBack(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(duel, n.url())
	players[1].host.Freeze(10 * time.Second)
	second := w.join(n.url(), relay.JoinOptions{Ticket: players[1].saved})
	players[1].fails(15*time.Second, lockstep.ErrReplaced)
	w.playOn(time.Second, players[0], second)
}

func TestStaleTicketDoesNoHarm(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	old := w.match(duel, n.url())
	old[0].leave()
	old[1].leave()
	require.Empty(t, n.Rooms(), "a room goes with its last member")

	for name, rules := range map[string]lockstep.Rules{"same rules": duel, "other rules": {Seats: 2, InputSize: 3}} {
		for _, restarted := range []bool{false, true} {
			if restarted {
				n.restart()
			}
			ann := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: rules, Ticket: old[1].saved})
			bob := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: rules, Ticket: "t1.damaged"})
			w.playOn(5*time.Second, ann, bob)
			assert.Contains(t, ann.sums, lockstep.Tick(0), name)
			ann.leave()
			bob.leave()
			require.Empty(t, n.Rooms())
		}
	}
}

func TestTicketOfALeaverDoesNotUnseatTheNextHolder(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(duel, n.url())
	stale := relay.JoinOptions{Room: "friday", Ticket: players[1].saved}
	players[1].leave()
	players[1] = w.join(n.url(), relay.JoinOptions{Room: "friday"})
	w.refused(n.url(), stale, relay.ErrRoomFull, "0 of its 2")

	// A restarted relay believes the stale ticket only until it sees the later one.
	n.restart()
	leaver := w.join(n.url(), stale)
	leaver.fails(5*time.Second, lockstep.ErrReplaced)
	w.playOn(5*time.Second, players...)
}

func TestSeatIsHeldAndThenFreed(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Limits: relay.Limits{SeatHold: 10 * time.Second}})
	p := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: duel})
	w.Run(time.Second)
	p.Abort()
	w.await(time.Minute, "the connection to end", func() bool { return n.Stats().Players == 0 })
	w.Run(9 * time.Second)
	require.Len(t, roster(n), 1)
	assert.False(t, n.Rooms()[0].Members[0].Connected)
	w.Run(2 * time.Second)
	assert.Empty(t, n.Rooms())
}

func TestSeatOfAPlayerWhoDiedWithoutItsTicketIsNotHeld(t *testing.T) {
	for _, restart := range []bool{false, true} {
		w := newWorld(t, 1)
		n := w.cluster(1, relay.Options{})[0]
		ann := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: duel})
		ghost := w.connect(n.url(), relay.JoinOptions{Room: "friday"})
		w.await(time.Second, "the login", func() bool { return len(roster(n)) == 2 })
		ghost.host.Crash()
		w.Run(time.Second)
		if restart {
			n.restart()
		}
		w.Run(11 * time.Second)
		w.playOn(3*time.Second, ann, w.join(n.url(), relay.JoinOptions{Room: "friday"}))
	}
}

func TestIdleRoomIsClosedAndABusyOneIsNot(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Limits: relay.Limits{IdleRoom: 5 * time.Second}})
	players := w.match(duel, n.url())
	idler := w.join(n.url(), relay.JoinOptions{Room: "monday", Rules: duel})
	idler.fails(7*time.Second, relay.ErrRoomClosed)
	assert.ErrorContains(t, idler.err, "idle for the relay's limit of 5s")
	w.playOn(time.Second, players...)
}

func TestTicketIsRenewedBeforeItExpires(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Limits: relay.Limits{IdleRoom: 24 * time.Hour}})
	p := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: duel, Dial: session.DialOptions{Path: session.WebSocket}})
	p.period = time.Second
	first := p.saved
	w.Run(61 * time.Minute)

	keyless := n.URL()
	keyless.Key = ""
	w.refused(keyless.String(), relay.JoinOptions{Ticket: first}, session.ErrBadKey, "no access key")
	w.join(keyless.String(), relay.JoinOptions{Ticket: p.saved})
}
