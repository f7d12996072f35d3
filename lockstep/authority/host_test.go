package authority_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
)

const maxStateSize = 16 << 10

func neverSkip(int) int { return 0 }

var eager = authority.HostConfig{Depth: -1, Skip: neverSkip}

func TestInboxHandsOutEachInputOnceAndInOrder(t *testing.T) {
	d := newDuo(t, eager)
	d.press(1, 2, 3, 4)
	bundles := d.up.Take()
	slices.Reverse(bundles)
	d.up.Messages = slices.Clone(bundles)
	d.upload()
	assert.Equal(t, []byte{1, 2}, d.step(2))
	d.up.Messages = bundles
	d.upload()
	assert.Equal(t, []byte{3, 4}, d.step(2))
	assert.Equal(t, authority.SeatStats{Applied: 4}, d.seat.Stats())
}

func TestInboxRepeatsTheLastInputWhileTheNextIsMissing(t *testing.T) {
	d := newDuo(t, eager)
	d.press(1)
	d.upload()
	d.press(2)
	d.up.Take()
	assert.Equal(t, []byte{1, 1}, d.step(2))
	_, status := d.seat.Next()
	assert.Equal(t, lockstep.Forced, status)
	d.press(3)
	d.upload()
	assert.Equal(t, []byte{2, 3}, d.step(2))
}

func TestAForcedInputHasItsButtonsCleared(t *testing.T) {
	config := eager
	config.Buttons = []byte{0b0011}
	d := newDuo(t, config)
	d.press(0b0110)
	d.upload()
	assert.Equal(t, []byte{0b0110, 0b0100, 0b0100}, d.step(3))
	assert.EqualValues(t, 2, d.seat.Stats().Forced)
}

func TestSeatIsIdleUntilItsFirstInputHasWaitedItsDepth(t *testing.T) {
	d := newDuo(t, authority.HostConfig{Depth: 3})
	assert.Empty(t, d.step(10))
	d.press(7)
	d.upload()
	assert.Empty(t, d.step(3))
	assert.Equal(t, []byte{7}, d.step(1))
}

func TestInboxSkipsAheadByTheGamesPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		policy authority.SkipPolicy
		want   []byte
	}{
		"default":    {nil, []byte{15, 16}},
		"never":      {neverSkip, []byte{1, 2}},
		"to three":   {authority.SkipTo(3, 19), []byte{18, 19}},
		"within":     {authority.SkipTo(3, 20), []byte{1, 2}},
		"gently":     {func(int) int { return 1 }, []byte{2, 4}},
		"everything": {func(int) int { return 1000 }, []byte{20, 20}},
		"negative":   {func(int) int { return -4 }, []byte{1, 2}},
	} {
		d := newDuo(t, authority.HostConfig{Skip: test.policy})
		d.press(upTo(20)...)
		d.upload()
		assert.Equal(t, test.want, d.step(2), name)
	}
}

func TestNewestOfTheLargestInputsFlowFirstAfterAnOutage(t *testing.T) {
	config := eager
	config.InputSize = lockstep.MaxInputSize
	d := newDuo(t, config)
	d.press(upTo(100)...)
	d.up.Messages = d.up.Messages[99:]
	d.upload()
	assert.Equal(t, upTo(100)[87:], d.step(13))
	assert.Equal(t, authority.SeatStats{Applied: 13, Skipped: 87}, d.seat.Stats())
	d.download()
	assert.Equal(t, d.truth.position, d.predicted.position)
}

func TestHostPublishesEveryNTicksUntilTheSeatLeaves(t *testing.T) {
	d := newDuo(t, authority.HostConfig{PublishEvery: 4})
	d.step(10)
	d.seat.Leave()
	d.step(10)
	d.download()
	assert.Equal(t, []lockstep.Tick{0, 4, 8}, slices.Sorted(maps.Keys(d.seen)))
	assert.ErrorIs(t, d.host.Publish(0), lockstep.ErrInvalidConfig, "clients would ignore it as old")
}

func TestLargeStatesArriveWholeOrNotAtAll(t *testing.T) {
	d := newDuo(t, eager)
	for _, size := range []int{991, 992, 993, 2 * 992, maxStateSize} {
		d.padding = upTo(size - 8)
		d.step(1)
		slices.Reverse(d.down.Messages)
		d.download()
		assert.Equal(t, d.padding, d.seen[d.tick-1][8:])
	}
	d.step(2)
	d.down.Messages = d.down.Messages[1:]
	d.download()
	assert.NotContains(t, d.seen, d.tick-2)
	assert.Contains(t, d.seen, d.tick-1)

	d.padding = append(d.padding, 0)
	assert.ErrorIs(t, d.host.Publish(d.tick), lockstep.ErrTooLarge)
}

func TestLargeStatesThatOvertakeEachOtherAreAllSeenOnce(t *testing.T) {
	d := newDuo(t, eager)
	d.padding = upTo(2500)
	d.step(10)
	pieces := d.down.Take()
	for part := range 3 {
		for tick := 9; tick >= 0; tick-- {
			d.down.Messages = append(d.down.Messages, pieces[3*tick+part], pieces[3*tick+part])
		}
	}
	d.download()
	assert.Len(t, d.seen, 10)
	assert.Equal(t, authority.ClientStats{States: 1, Outdated: 9}, d.client.Stats())
}

func TestAHostThatCatchesUpSkipsNothing(t *testing.T) {
	d := newDuo(t, authority.HostConfig{})
	d.press(upTo(5)...)
	for _, ticks := range []int{1, 1, 1, 60, 1, 1} {
		d.press(upTo(ticks)...)
		d.upload()
		d.step(ticks)
		d.download()
	}
	assert.Equal(t, authority.SeatStats{Applied: 65, Waiting: 5}, d.seat.Stats())
}

func TestBothGamesHearOfSkippedInputsByNumber(t *testing.T) {
	var atHost []byte
	var atClient []authority.InputNumber
	d := newDuoWith(t, authority.HostConfig{
		Skip: authority.SkipTo(2, 4),
		OnSkip: func(_ *authority.Seat, number authority.InputNumber, input []byte) {
			atHost = append(atHost, byte(number), input[0])
		},
	}, authority.ClientConfig{OnSkip: func(number authority.InputNumber) { atClient = append(atClient, number) }})
	d.step(1)
	d.download()
	assert.EqualValues(t, -1, d.seat.LastInput())
	assert.EqualValues(t, -1, d.client.Acknowledged())
	d.press(10, 11, 12, 13, 14, 15)
	d.upload()
	assert.Equal(t, []byte{14}, d.step(1))
	d.download()
	assert.Equal(t, []byte{0, 10, 1, 11, 2, 12, 3, 13}, atHost)
	assert.Equal(t, []authority.InputNumber{0, 1, 2, 3}, atClient)
	assert.EqualValues(t, 4, d.seat.LastInput())
	assert.EqualValues(t, 4, d.client.Acknowledged())
	assert.EqualValues(t, 6, d.client.NextInput())
}

func TestBadInputsAreRefusedWhole(t *testing.T) {
	for cause, msg := range map[string][]byte{
		"cut short":                 {0, 1, 0, 2, 0b11, 1, 5},
		"left over":                 {0, 1, 0, 1, 0, 0},
		"client's InputSize is 6":   {0, 6, 0, 1, 0},
		"inputs for life 3":         {3, 1, 0, 1, 0},
		"input 128 is 128 or more":  {0, 1, 127, 2, 0},
		"input 4294967295 is 128 o": {0, 1, 0xff, 0xff, 0xff, 0xff, 0x0f, 1, 0},
	} {
		d := newDuo(t, eager)
		err := d.seat.Receive(wire.Prediction, append([]byte{byte(wire.Inputs)}, msg...))
		require.ErrorIs(t, err, lockstep.ErrProtocol)
		require.ErrorContains(t, err, cause)
		assert.Zero(t, d.seat.Stats())
	}
}

func TestBadConfigurationIsNamed(t *testing.T) {
	for cause, config := range map[string]authority.HostConfig{
		"InputSize is 0":     {},
		"InputSize is 65":    {InputSize: 65},
		"PublishEvery is -1": {InputSize: 1, PublishEvery: -1},
		"Buttons has 2":      {InputSize: 1, Buttons: []byte{1, 1}},
		"Depth is 100":       {InputSize: 1, Depth: 100},
	} {
		_, err := authority.NewHost(config)
		require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
		require.ErrorContains(t, err, cause)
	}
	assert.ErrorContains(t, newDuo(t, eager).client.Step(nil), "an input of 0 bytes, but InputSize is 1")
}

func FuzzSeat(f *testing.F) {
	f.Add([]byte{0x81, 3}, []byte{1, 0, 1, 100, 9, 0, 0})
	f.Add([]byte{1, 0, 1, 0, 2, 1, 1, 5}, []byte{1, 0, 1, 100, 9, 0, 0})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := newDuo(t, eager)
		for _, msg := range [][]byte{first, second} {
			before := d.seat.Stats()
			if err := d.seat.Receive(wire.Prediction, msg); err != nil {
				require.Equal(t, before, d.seat.Stats())
			}
			require.LessOrEqual(t, d.seat.Stats().Waiting, authority.MaxPending)
			d.step(3)
		}
	})
}
