package seating

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// watchedRoster returns a roster, and the seats that it has released so far.
func watchedRoster(saved proto.Roster) (*Roster, *lockstep.SeatSet) {
	released := new(lockstep.SeatSet)
	return NewRoster(now, friday.Rules, saved, func(seats lockstep.SeatSet) { *released |= seats }), released
}

func TestANewcomerIsSavedOnlyOnceItHasConfirmedItsWelcome(t *testing.T) {
	r, _ := watchedRoster(proto.Roster{})
	m := r.Admit(Decision{Verdict: Enrol, Place: ann}, &Applicant{})
	m.Connect(now, &Applicant{Hello: proto.Hello{Client: "ann"}})
	assert.Equal(t, Unconfirmed, m.Presence())
	assert.Empty(t, r.Save().Members)
	assert.False(t, r.Changed())

	r.Confirm(m)
	assert.Equal(t, Connected, m.Presence())
	assert.True(t, r.Changed())
	assert.Equal(t, []proto.Place{ann}, r.Save().Members)
}

func TestTimeAwayCountsFromTheLossOfTheConnection(t *testing.T) {
	r, _ := watchedRoster(proto.Roster{Members: []proto.Place{ann}})
	m := r.Members()[0]
	assert.True(t, m.AwayFor(now.Add(time.Minute), time.Minute))
	m.Connect(now, &Applicant{Hello: proto.Hello{Client: "ann"}})
	assert.False(t, m.AwayFor(now.Add(time.Hour), time.Minute))
	m.Disconnect(now.Add(time.Hour))
	assert.False(t, m.AwayFor(now.Add(time.Hour+time.Second), time.Minute))
}

func TestEverySeatThatIsGivenUpIsReported(t *testing.T) {
	r, released := watchedRoster(proto.Roster{Members: []proto.Place{ann, bob}, Unclaimed: lockstep.Seats(2, 3)})
	r.Release(r.byID(ann.ID), session.ErrClosed)
	assert.Equal(t, lockstep.Seats(0), *released)
	r.ReleaseUnclaimed(lockstep.Seats(1, 2))
	assert.Equal(t, lockstep.Seats(0, 2), *released, "bob's seat is not unclaimed")
	assert.Equal(t, bob, r.KickAway(now, 1).Place)
	assert.False(t, r.Empty())
	assert.Nil(t, r.KickAway(now, 3))
	assert.Equal(t, lockstep.Seats(0, 1, 2, 3), *released)
	assert.True(t, r.Empty())
	assert.Equal(t, []string{"ann", "bob", "", "", "", ""}, r.Players())
}

func TestTheKickOfAnUnclaimedSeatCoversItsWholePlaceAndNoLaterOne(t *testing.T) {
	r, _ := watchedRoster(proto.Roster{Unclaimed: lockstep.Seats(2, 3, 4)})
	r.KickAway(now, 3)
	r, released := watchedRoster(r.Save())

	r.NoteTicket(proto.Place{ID: r.nextID(now.Add(time.Second)), Player: "zoe", Subject: true, Seats: lockstep.Seats(3)})
	assert.False(t, r.hasKicked("zoe"))
	r.NoteTicket(left)
	assert.True(t, r.hasKicked(left.Player))
	assert.Equal(t, lockstep.Seats(4), *released)
	assert.Equal(t, lockstep.Seats(2), r.Unclaimed())
}

func TestDeparturesAreBoundedAndKicksAreForgottenLast(t *testing.T) {
	for cause, oldest := range map[session.Code]uint64{session.ErrClosed: kicked.ID, proto.ErrKicked: 100} {
		r, _ := watchedRoster(proto.Roster{Departures: []proto.Departure{{Place: kicked, Cause: proto.ErrKicked}}})
		for id := range uint64(maxDepartures) {
			r.Release(r.add(proto.Place{ID: 100 + id, Seats: 1}), cause)
		}
		departures := r.Save().Departures
		require.Len(t, departures, maxDepartures)
		assert.Equal(t, oldest, departures[0].ID)
	}
}

func FuzzStoredRoster(f *testing.F) {
	golden, err := os.ReadFile("../../testdata/head-1.json")
	require.NoError(f, err)
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		if head, _ := proto.ParseHead(data); head != nil {
			require.Len(t, NewRoster(now, head.Rules, head.Roster, nil).Members(), len(head.Members))
		}
	})
}
