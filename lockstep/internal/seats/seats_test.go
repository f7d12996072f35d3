package seats

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const ms = time.Millisecond

// A match is a Table with ticks of 10 ms, in which turn 0 has all three seats.
type match struct {
	Table
	schedule pace.Schedule
	last     wire.Record
	now      time.Duration
}

func newMatch(wait bool) *match {
	rules := &wire.Rules{Seats: 3, InputSize: 1, TickRate: 100, Grace: 5, CommandBytes: 8, Buttons: []byte{0x0f}, Wait: wait}
	m := &match{Table: NewTable(rules), schedule: pace.NewSchedule(rules), last: wire.NewRecord(rules), now: time.Second}
	m.last.Present = 0b111
	m.Attach(0b111)
	m.Confirmed(1)
	m.Forward(m.now, 3)
	m.schedule.Start(m.now, 0, 0)
	return m
}

func (m *match) send(seat int, turn wire.Turn, input byte) Receipt {
	log := m.rules.NewInputLog()
	log.Reset(turn)
	log.Put(turn, []byte{input})
	field, _ := wire.AppendBundle(nil, seat, log, turn, wire.MaxBundle)
	in := codec.NewReader(field[1:])
	return m.Receive(m.now, seat, &in, &m.last, &m.schedule)
}

func (m *match) confirm() (lagged wire.Seats) {
	r := wire.NewRecord(m.rules)
	lagged = m.Decide(m.now, &r, &m.last, 0)
	m.last = r
	m.Confirmed(m.next + 1)
	return lagged
}

func TestATurnTakesInputsForcesTheLateAndVacatesTheDetached(t *testing.T) {
	m := newMatch(false)
	for seat, want := range []pace.Inputs{pace.NoInputs, pace.AwaitedMissing, pace.AwaitedMissing} {
		require.Equal(t, want, m.Inputs(m.last.Present))
		m.send(seat, 1, 0x11)
	}
	require.Equal(t, pace.AllInputs, m.Inputs(m.last.Present))
	m.confirm()

	m.send(0, 2, 0x22)
	m.send(0, 2, 0x33)
	require.True(t, m.AddCommand(wire.Command{Seat: 2, Data: []byte("bye")}))
	m.Detach(0b100)
	m.confirm()
	require.Equal(t, [2]wire.Seats{0b011, 0b010}, [2]wire.Seats{m.last.Present, m.last.Forced})
	require.Equal(t, [][]byte{{0x22}, {0x10}, {0}}, [][]byte{m.last.Input(0), m.last.Input(1), m.last.Input(2)})
	require.Len(t, m.last.Commands, 1)

	require.Equal(t, Receipt{Late: 1}, m.send(1, 2, 0))
	require.Equal(t, Receipt{}, m.send(1, 2, 0), "a repeat is not late again")
	require.Equal(t, Receipt{TooFar: true}, m.send(1, 3+wire.InputTurns, 0))
	m.send(0, 3, 0)
	require.Equal(t, [2]wire.Turn{4, 3}, [2]wire.Turn{m.Needed(0b01), m.Needed(0b11)})
}

func TestALaggingSeatTakesLongerToRecoverAfterEachRelapse(t *testing.T) {
	require.EqualValues(t, 0b111, newMatch(true).confirm(), "under the wait policy, one miss is enough")

	m := newMatch(false)
	m.Detach(0b110)
	for i, want := range []int{2, 5, 10, 2} {
		if soon := i < 3; !soon {
			m.now += deadlineProbation.relapseTime
			m.schedule.Start(m.now, m.next, 0)
		}
		require.Equal(t, []wire.Seats{0, 0, 1}, []wire.Seats{m.confirm(), m.confirm(), m.confirm()})
		m.seats[0].heard = m.next
		turns := 0
		for recovered := false; !recovered; turns++ {
			recovered = m.send(0, m.next, 0).Recovered
			m.confirm()
		}
		require.Equal(t, want, turns)
	}
}

func TestWhichSeatsKeepAMatchGoing(t *testing.T) {
	m := newMatch(false)
	require.Zero(t, m.Release(0b111), "they are attached")
	m.Detach(0b111)
	require.EqualValues(t, 0b011, m.Release(0b011))
	require.False(t, m.Deserted())
	require.EqualValues(t, 0b100, m.Release(0b111))
	require.True(t, m.Deserted())
	m.Reserve(0b001)
	require.False(t, m.Deserted())
	m.NewMatch()
	require.True(t, m.Deserted())
}

func TestARebuildKeepsPresentSeatsForAWhileUnlessTheyAreReleased(t *testing.T) {
	m := newMatch(false)
	m.Table = NewTable(m.rules)
	m.Attach(0b001)
	m.Release(0b010)
	require.EqualValues(t, 0b100, m.Recover(m.now, 500, 0b111))
	m.send(0, 500, 0)
	require.Equal(t, pace.AllInputs, m.Inputs(0b111))
	m.confirm()
	require.EqualValues(t, 0b101, m.last.Present)
	m.now += keptTime
	m.confirm()
	require.EqualValues(t, 0b001, m.last.Present)
}

func TestOnlyChangesAreForwardedAndABigRoomsAtMostOnceATick(t *testing.T) {
	m := newMatch(false)
	forward := func(present int) (time.Duration, bool) { return m.Forward(m.now, present), m.Forwarder.HasNews(0b100) }
	sentAtOnce := func(present int) bool {
		_, news := forward(present)
		return news
	}
	m.send(0, 1, 0)
	require.False(t, sentAtOnce(2), "the players have guessed that")
	m.send(0, 2, 7)
	require.True(t, sentAtOnce(2))
	require.False(t, m.Forwarder.HasNews(0b001), "not to its sender")

	for i, wait := range []time.Duration{2500 * time.Microsecond, 10 * ms} {
		m.send(1, wire.Turn(1+i), byte(1+i))
		due, news := forward(3)
		require.False(t, news)
		require.Equal(t, m.now+wait, due)
		m.now = due
		require.True(t, sentAtOnce(3))
		require.EqualValues(t, 0b011, m.Forwarder.Seats(), "unconfirmed changes are repeated")
	}
	m.send(1, 3, 9)
	m.confirm()
	require.True(t, sentAtOnce(3), "along with the frame")
}

func TestABoardSpacesASeatsNewsByItsSize(t *testing.T) {
	b := NewBoard(2)
	b.SetProfile(0b11, wire.Profile{Choice: []byte("fox")})
	b.Announced(time.Second, 0, 4096-32)
	require.EqualValues(t, 0b10, b.Changed())
	require.Equal(t, [2]time.Duration{2 * time.Second, 0}, [2]time.Duration{b.NextAt(0), b.NextAt(1)})
}
