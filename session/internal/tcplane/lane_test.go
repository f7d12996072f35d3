package tcplane

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

var start = time.Unix(1000, 0)

const (
	ms     = time.Millisecond
	step   = 10 * ms
	oneWay = 30 * ms
)

// An end is a lane, with its Source and the half of the link that it writes to.
type end struct {
	*Lane
	now   *time.Time
	slept time.Duration // how far its clock is behind
	duty  Duty
	err   error

	unsent   int // records
	size     int // of each
	held     bool
	inFlight []written

	pings, fresh, stale int // sent, and records received
}

type written struct {
	at  time.Time
	msg []byte
}

func (e *end) Write(msg []byte) {
	e.inFlight = append(e.inFlight, written{*e.now, bytes.Clone(msg)})
	if wire.Type(msg[0]) == wire.TypePing {
		e.pings++
	}
}

func (e *end) NextRecord(_ time.Time, dst []byte) int {
	if e.unsent == 0 {
		return 0
	}
	e.unsent--
	return min(e.size, len(dst))
}

type link struct {
	t              *testing.T
	now            time.Time
	client, server *end
}

func newLink(t *testing.T) *link {
	l := &link{t: t, now: start}
	open := func(side auth.Side) *end {
		e := &end{now: &l.now, size: 20}
		e.Lane = New(start, e, side, 0)
		return e
	}
	l.client = open(auth.Client)
	l.server = open(auth.Server)
	return l
}

func (l *link) run(d time.Duration) {
	for range d / step {
		l.now = l.now.Add(step)
		l.advance(l.client, l.server)
		l.advance(l.server, l.client)
	}
}

// talk is run, with a record from the client at each step.
func (l *link) talk(d time.Duration) {
	for range d / step {
		l.client.unsent++
		l.run(step)
	}
}

func (l *link) advance(e, other *end) {
	a := timing.Agenda{Now: l.now.Add(-e.slept)}
	for !other.held && len(other.inFlight) > 0 && l.now.Sub(other.inFlight[0].at) >= oneWay {
		msg := other.inFlight[0].msg
		other.inFlight = other.inFlight[1:]
		r, err := wire.ParseRecord(wire.Type(msg[0]), msg[1:])
		require.NoError(l.t, err)
		stale, err := e.Receive(a.Now, r)
		require.NoError(l.t, err)
		if len(r.Payload) > 0 && stale {
			e.stale++
		} else if len(r.Payload) > 0 {
			e.fresh++
		}
	}
	e.err = e.Advance(&a, e.duty)
	e.Send(&a, e, &Buffer{})
}

func TestRecordsThatWereHeldUpAreStale(t *testing.T) {
	for held, want := range map[time.Duration]int{500 * ms: 0, 1200 * ms: 70} {
		l := newLink(t)
		l.talk(3 * time.Second)
		l.client.held = true
		l.talk(held)
		l.client.held = false
		l.talk(3 * time.Second)
		assert.Equal(t, want, l.server.stale, "held for %v", held)
	}
}

// The long sleeps cross the wrap of the records' 16-bit clock.
func TestAClockThatStoodStillCostsOneRoundTrip(t *testing.T) {
	for _, slept := range []time.Duration{600 * ms, 2000 * ms, 10_000 * ms, 32_768 * ms, 40_000 * ms, 64_000 * ms, 67_000 * ms, time.Hour} {
		for _, sleeper := range []string{"sender", "receiver"} {
			l := newLink(t)
			l.talk(3500 * ms)
			// Only the records' clock moves, or the longer sleeps would end the lane.
			e := map[string]*end{"sender": l.client, "receiver": l.server}[sleeper]
			e.began = e.began.Add(slept)
			l.talk(12 * time.Second)
			assert.LessOrEqual(t, l.server.stale, int(2*oneWay/step)+1, "the %s slept %v", sleeper, slept)

			l.server.stale = 0
			l.client.held = true
			l.talk(time.Second)
			l.client.held = false
			l.talk(time.Second)
			assert.Equal(t, 50, l.server.stale, "lateness is still seen")
		}
	}
}

func TestADriftingClockMakesNothingStale(t *testing.T) {
	for _, drift := range []time.Duration{step / 100, -step / 100} {
		l := newLink(t)
		for range 3 * time.Minute / step {
			l.client.slept += drift
			l.talk(step)
		}
		assert.Zero(t, l.server.stale)
		assert.Greater(t, l.server.fresh, 17_990)
	}
}

func TestASilentLaneStallsAndTheClientGivesUpFirst(t *testing.T) {
	l := newLink(t)
	l.run(time.Second - step)
	require.Equal(t, 2*oneWay, l.client.RTT())
	l.client.held = true
	l.server.held = true
	l.run(1500 * ms)
	assert.False(t, l.client.Stalled(l.now))
	l.run(200 * ms)
	assert.True(t, l.client.Stalled(l.now))
	l.talk(2300 * ms)
	assert.Equal(t, 230, l.client.unsent, "a stalled lane takes no records")

	assert.NoError(t, l.client.err)
	l.run(200 * ms)
	assert.ErrorIs(t, l.client.err, ErrSilent)
	l.run(10800 * ms)
	assert.NoError(t, l.server.err)
	l.run(200 * ms)
	assert.ErrorIs(t, l.server.err, ErrSilent)
}

func TestOnStandbyOnlyTheClientPingsUnlessACheckIsAskedFor(t *testing.T) {
	l := newLink(t)
	l.run(10 * time.Second)
	assert.Equal(t, [2]int{10, 10}, [2]int{l.client.pings, l.server.pings})

	l.client.duty.Standby = true
	l.server.duty.Standby = true
	l.run(time.Minute)
	assert.Equal(t, [2]int{22, 10}, [2]int{l.client.pings, l.server.pings})

	l.server.duty.CheckAt = l.now.Add(time.Second)
	l.run(10 * time.Second)
	assert.Equal(t, 11, l.server.pings)
}

func TestCountsWrapWithoutLosingARecord(t *testing.T) {
	l := newLink(t)
	l.client.unsent = 70_000
	l.run(5 * time.Second)
	assert.Equal(t, 70_000, l.server.fresh)
}

func TestConfirmingWhatWasNeverSentIsAViolation(t *testing.T) {
	_, err := newLink(t).server.Receive(start, wire.Record{Count: 1})
	assert.ErrorContains(t, err, "never sent")
}
