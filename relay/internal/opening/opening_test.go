package opening

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

const (
	thisRelay, otherRelay           = 1, 2
	ticketsRoom, otherRoom, newRoom = 10, 20, 30
)

var (
	now   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	rules = lockstep.Rules{Seats: 2}.WithDefaults()
	place = proto.Place{ID: 5, Seats: 1}
)

func newPlanner() *Planner {
	return &Planner{Relay: thisRelay, Started: now, SeatHold: time.Minute, NewID: func() uint64 { return newRoom }}
}

func ticket(relay uint64, age time.Duration) string {
	return proto.Ticket{
		Room: proto.Room{Name: "friday", ID: ticketsRoom, Rules: rules}, Place: place,
		Epoch: lockstep.Epoch{Number: 3, Relay: relay}, Issued: now.Add(-age),
	}.Sign(auth.TicketKey{})
}

func applicant(t *testing.T, key string, h proto.Hello) *seating.Applicant {
	h.Room, h.Client, h.Attempt = "friday", "c", 1
	a, err := seating.Identify(now, seating.Keys{Access: "key"}, &session.Request{Key: key, Hello: h.Encode()})
	require.NoError(t, err)
	return a
}

func resuming(t *testing.T, relay uint64, age time.Duration) *seating.Applicant {
	return applicant(t, "", proto.Hello{Resuming: true, Ticket: ticket(relay, age)})
}

func head(room uint64, age time.Duration) *proto.Head {
	return &proto.Head{RoomID: room, Seen: now.Add(-age), Rules: rules}
}

func closed(room uint64, earlier ...proto.EarlierRoom) *proto.Head {
	return &proto.Head{RoomID: room, Seen: now, Rules: rules, Closed: true, Earlier: earlier}
}

func TestWhichRoomANameOpens(t *testing.T) {
	var (
		newcomer = applicant(t, "key", proto.Hello{Rules: rules})
		player   = resuming(t, otherRelay, 0)
		sleeper  = resuming(t, otherRelay, 20*time.Minute)

		closedHere = func(p *Planner) { p.Closed(ticketsRoom, proto.Reopening{}) }
	)
	kickedFrom := head(ticketsRoom, 5*time.Minute)
	kickedFrom.Departures = []proto.Departure{{Place: place, Cause: proto.ErrKicked}}

	for _, c := range []struct {
		name      string
		applicant *seating.Applicant
		head      *proto.Head
		planner   func(*Planner)
		want      string
	}{
		{"a newcomer", newcomer, nil, nil, "new 30, epoch 1"},
		{"a newcomer without rules", applicant(t, "key", proto.Hello{}), nil, nil, "no-room"},
		{"a newcomer and a live record", newcomer, head(otherRoom, time.Minute), nil, "record 20, epoch 1"},
		{"a newcomer and a stale record", newcomer, head(otherRoom, 2*time.Minute), nil, "new 30, epoch 1, after [{20}]"},
		{"a newcomer and a closed record", newcomer, closed(otherRoom, proto.EarlierRoom{ID: 7}), nil, "new 30, epoch 1, after [{7} {20}]"},

		{"a ticket", player, nil, nil, "ticket 10, epoch 4"},
		{"a ticket and its live record", player, head(ticketsRoom, 0), nil, "record 10, epoch 4"},
		{"a ticket and its stale record", player, head(ticketsRoom, 5*time.Minute), nil, "ticket 10, epoch 4"},
		{"a ticket that its stale record voids", player, kickedFrom, nil, "room-closed"},
		{"a ticket and its closed record", player, closed(ticketsRoom), nil, "room-closed"},
		{"a ticket and its successor's record", player, closed(otherRoom, proto.EarlierRoom{ID: ticketsRoom}), nil, "room-closed"},
		{"a ticket and an unrelated closed record", player, closed(otherRoom), nil, "ticket 10, epoch 4, after [{20}]"},
		{"a ticket of this process", resuming(t, thisRelay, 0), nil, nil, "room-closed"},
		{"a ticket of a room that this process closed", player, nil, closedHere, "room-closed"},
		{"a closed room's ticket alone", applicant(t, "", proto.Hello{Ticket: ticket(thisRelay, 0), Rules: rules}), nil, nil, "bad-key"},

		{"an old ticket", sleeper, nil, nil, "ticket 10, epoch 4"},
		{"an old ticket and its closed record", sleeper, closed(ticketsRoom), nil, "room-closed"},
		{"an old ticket and its stale record", sleeper, head(ticketsRoom, 5*time.Minute), nil, "ticket 10, epoch 4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlanner()
			if c.planner != nil {
				c.planner(p)
			}
			plan, err := p.Plan(now, c.applicant, c.head)
			got := string(proto.CodeOf(err))
			if err == nil {
				source := map[Source]string{New: "new", FromTicket: "ticket", FromRecord: "record"}[plan.Source]
				got = fmt.Sprintf("%s %d, epoch %d", source, plan.Room.ID, plan.Epoch.Number)
			}
			if len(plan.Earlier) > 0 {
				got += fmt.Sprint(", after ", plan.Earlier)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestWhichOccupantsGiveWay(t *testing.T) {
	player, later := resuming(t, otherRelay, 0), now.Add(recoveryPeriod)
	for _, c := range []struct {
		name      string
		applicant *seating.Applicant
		occupant  Occupant
		at        time.Time
		want      bool
	}{
		{"a lobby", player, Occupant{Opened: now}, now, true},
		{"a lobby that has waited", player, Occupant{Opened: now}, later, true},
		{"a lobby opened long after the start", player, Occupant{Opened: later}, later, false},
		{"a match of newcomers", player, Occupant{Opened: now, Started: true}, now, true},
		{"a match that is well under way", player, Occupant{Opened: now, Started: true}, later, false},
		{"a match that was itself resumed", player, Occupant{Opened: now, Started: true, Resumed: true}, now, false},
		{"a room from the record", player, Occupant{Opened: now, Source: FromRecord}, now, false},
		{"the ticket's own room", player, Occupant{Opened: now, ID: ticketsRoom}, now, false},
		{"the successor of the ticket's room", player, Occupant{Opened: now, Earlier: []proto.EarlierRoom{{ID: ticketsRoom}}}, now, false},
		{"a lobby, to an old ticket", resuming(t, otherRelay, 20*time.Minute), Occupant{Opened: now}, now, true},
		{"a lobby, to a saved ticket", applicant(t, "", proto.Hello{Ticket: ticket(otherRelay, 0)}), Occupant{Opened: now}, now, false},
	} {
		assert.Equal(t, c.want, newPlanner().Contests(c.at, c.applicant, c.occupant), c.name)
	}
}

// Each room gives way under its own lock, so several can at once.
func TestARecoveredRoomsEpochIsAboveAllThatGaveWay(t *testing.T) {
	const rounds = 200_000
	p, player := newPlanner(), resuming(t, otherRelay, 0)
	var rooms sync.WaitGroup
	defer rooms.Wait()
	rooms.Go(func() {
		for range 10 * rounds {
			p.Displace(lockstep.Epoch{Number: 1})
		}
	})
	for number := range uint64(rounds) {
		p.Displace(lockstep.Epoch{Number: number})
		if plan, _ := p.Plan(now, player, nil); plan.Epoch.Number <= number {
			t.Fatalf("epoch %d gave way, and the recovered room got epoch %d", number, plan.Epoch.Number)
		}
	}
}

func TestWhatIsRememberedOfEndedRoomsIsBounded(t *testing.T) {
	p := newPlanner()
	plan, err := p.Plan(now, applicant(t, "key", proto.Hello{Rules: rules}), closed(otherRoom, make([]proto.EarlierRoom, maxEarlier)...))
	require.NoError(t, err)
	require.Len(t, plan.Earlier, maxEarlier)
	assert.EqualValues(t, otherRoom, plan.Earlier[maxEarlier-1].ID)

	for id := range uint64(maxClosed + 1) {
		p.Closed(id, proto.Reopening{})
	}
	assert.Len(t, p.closed, maxClosed)
	assert.False(t, p.hasClosed(0))
	assert.True(t, p.hasClosed(maxClosed))
}
