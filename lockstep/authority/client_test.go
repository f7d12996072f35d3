package authority_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
)

// ahead returns a duo whose client has made three inputs, of which the host has applied one.
func ahead(t testing.TB) *duo {
	d := newDuo(t, eager)
	d.step(1)
	d.download()
	d.press(1, 1, 1)
	d.upload()
	d.step(1)
	return d
}

func TestClientAppliesItsInputAtOnceAndReplaysWhatTheHostHasNot(t *testing.T) {
	d := ahead(t)
	want := body{position: 6, speed: 3, firstSteps: 3}
	assert.Equal(t, want, d.predicted)
	d.download()
	assert.Equal(t, want, d.predicted)
	assert.Equal(t, authority.ClientStats{States: 2, ReplayedTicks: 2, Pending: 2}, d.client.Stats())
}

func TestOutsideForceIsOneCorrectionAndOlderStatesDoNotUndoIt(t *testing.T) {
	d := ahead(t)
	d.truth.position += 100
	d.step(1)
	slices.Reverse(d.down.Messages)
	d.download()
	d.step(1)
	d.download()
	assert.EqualValues(t, 106, d.predicted.position)
	assert.Equal(t, authority.ClientStats{States: 3, Outdated: 1, Corrections: 1, ReplayedTicks: 1}, d.client.Stats())
	assert.Len(t, d.seen, 4, "an old state still serves interpolation")
}

func TestACorrectionIsReportedWithItsSize(t *testing.T) {
	apart := func(before, after []byte) float64 {
		var a, b body
		require.NoError(t, cmp.Or(a.Load(before), b.Load(after)))
		return float64(b.position - a.position)
	}
	for want, distance := range map[float64]func(before, after []byte) float64{300: apart, 2: nil} {
		var sizes []float64
		d := newDuoWith(t, eager, authority.ClientConfig{Distance: distance, OnCorrection: func(c authority.Correction) {
			assert.EqualValues(t, 2, c.Tick)
			sizes = append(sizes, c.Size)
		}})
		d.step(2)
		d.truth.position += 300
		d.step(2)
		d.download()
		assert.Equal(t, []float64{want}, sizes)
	}
}

func TestBadFeedbackIsRefused(t *testing.T) {
	d := newDuoWith(t, eager, authority.ClientConfig{OnSkip: func(authority.InputNumber) { t.Error("nothing was skipped") }})
	d.press(1, 1)
	for _, msg := range [][]byte{
		{byte(wire.Report), 0, 1, 2}, {byte(wire.Report), 0, 1, 0xff, 0x01, 1}, {byte(wire.Skip), 0, 0}, {byte(wire.Skip), 0, 1, 2},
	} {
		assert.ErrorIs(t, d.client.Receive(wire.Prediction, msg), lockstep.ErrProtocol, "% x", msg)
	}
	assert.ErrorIs(t, d.seat.Receive(wire.Prediction, []byte{byte(wire.Offer)}), lockstep.ErrProtocol)
	assert.NoError(t, d.seat.Receive(wire.Prediction, []byte{byte(wire.Offer), 0x7f, 9, 9}), "a later version's offer")
}

func TestPredictionAndReconciliationCanBeSwitchedOffAndOn(t *testing.T) {
	d := ahead(t)
	d.client.NoReconciliation = true
	d.download()
	assert.EqualValues(t, 1, d.predicted.position)
	d.press(1)
	assert.EqualValues(t, 3, d.predicted.position)

	d.client.NoPrediction, d.client.NoReconciliation = true, false
	d.step(1)
	d.download()
	d.press(1)
	assert.Equal(t, d.truth.position, d.predicted.position)

	d.client.NoPrediction = false
	d.step(1)
	d.download()
	assert.EqualValues(t, 15, d.predicted.position)
}

func TestRestartDropsTheOldLifesInputsOnBothSides(t *testing.T) {
	d := ahead(t)
	oldState := d.down.Take()
	d.truth = body{position: 500}
	d.seat.Restart()
	d.press(9)
	d.upload()
	assert.Empty(t, d.step(1))

	d.down.Messages = append(d.down.Messages, oldState...)
	d.download()
	assert.EqualValues(t, 500, d.predicted.position)
	d.press(2)
	d.upload()
	assert.Equal(t, []byte{2}, d.step(1))
	d.download()
	assert.EqualValues(t, 502, d.predicted.position)
	assert.Equal(t, 1, d.restarts)
	assert.Zero(t, d.client.Stats().Corrections)
}

func TestClientStallsWhileTheHostIsSilentAndThenRecovers(t *testing.T) {
	d := newDuo(t, authority.HostConfig{})
	d.press(upTo(authority.MaxPending)...)
	for range 1000 {
		d.up.Take()
		require.ErrorIs(t, d.client.Step([]byte{1}), lockstep.ErrBacklog)
	}
	assert.Equal(t, authority.MaxPending, d.predicted.firstSteps)
	d.upload()
	d.step(1)
	d.download()
	d.press(1)
	assert.Equal(t, 6, d.client.Stats().Pending)
}

func TestBadStatesChangeNothing(t *testing.T) {
	state := make([]byte, 8)
	for cause, msg := range map[string][]byte{
		"cut short":               {9, 0},
		"does not match its size": append([]byte{9, 0, 0, 0, 1, 0}, state...),
		"are not outstanding":     append([]byte{9, 0, 4, 0, 0, 0}, state...),
		"tick 9 acknowledges":     append([]byte{9, 1, 1, 0, 0, 0}, state...),
		errShortState.Error():     {9, 0, 1, 0, 0, 0, 7},
	} {
		d := ahead(t)
		before := d.predicted
		err := d.client.Receive(wire.Prediction, append([]byte{byte(wire.State)}, msg...))
		require.ErrorIs(t, err, lockstep.ErrProtocol)
		require.ErrorContains(t, err, cause)
		assert.Equal(t, before, d.predicted)
		d.download()
		assert.Equal(t, authority.ClientStats{States: 2, ReplayedTicks: 2, Pending: 2}, d.client.Stats())
	}
}

func FuzzClient(f *testing.F) {
	f.Add([]byte{0x82, 0, 1, 9, 2}, []byte{0x83, 0, 0, 2})
	f.Add(append([]byte{2, 9, 0, 1, 1, 0, 0}, upTo(8)...), append([]byte{2, 10, 1, 0, 0, 0, 0}, upTo(8)...))
	f.Add(append([]byte{2, 9, 0, 1, 1, 1, 0}, upTo(992)...), []byte{2, 9, 0, 1, 1, 1, 1, 4})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := ahead(t)
		for _, msg := range [][]byte{first, second} {
			before := d.predicted
			if err := d.client.Receive(wire.Prediction, msg); err != nil {
				require.Equal(t, before, d.predicted)
			}
			d.press(1)
		}
	})
}

// steadyTick returns one tick of a host and its clients, each with five inputs pending.
func steadyTick(tb testing.TB, clients int) func() {
	type player struct {
		down, up         pipe.Pipe
		truth, predicted body
		seat             *authority.Seat
		client           *authority.Client
	}
	host, err := authority.NewHost(authority.HostConfig{InputSize: 6, PublishEvery: 1})
	require.NoError(tb, err)
	players := make([]player, clients)
	for i := range players {
		p := &players[i]
		p.seat = host.Join(&p.down, p.truth.Save)
		p.client, err = authority.NewClient(&p.up, &p.predicted, authority.ClientConfig{InputSize: 6})
		require.NoError(tb, err)
	}
	var tick lockstep.Tick
	input := make([]byte, 6)
	return func() {
		input[0]++
		for i := range players {
			p := &players[i]
			err = cmp.Or(err, p.down.Drain(p.client), p.client.Step(input), p.up.Drain(p.seat))
			if input, status := p.seat.Next(); status != lockstep.Absent {
				p.truth.Step(input, false)
			}
		}
		if err := cmp.Or(err, host.Publish(tick)); err != nil {
			tb.Fatal(err)
		}
		tick++
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	tick := steadyTick(t, 2)
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for range 200 {
			tick()
		}
	}))
}

func BenchmarkScaleClients(b *testing.B) {
	for _, clients := range []int{6, 60} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			tick := steadyTick(b, clients)
			b.ReportAllocs()
			for b.Loop() {
				tick()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*clients), "ns/client")
		})
	}
}
