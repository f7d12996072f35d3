package game

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/locksteptest"
)

func play(w *World, ticks int, pad func(w *World, seat int) Pad) {
	inputs := make([][]byte, len(w.Crafts))
	for range ticks {
		for seat := range inputs {
			inputs[seat] = make([]byte, InputSize)
			pad(w, seat).Encode(inputs[seat])
		}
		w.Advance(inputs)
	}
}

func mash(seed uint64) func(*World, int) Pad {
	dice := fixed.Rand(seed)
	return func(*World, int) Pad {
		r := dice.Uint64()
		return Pad{Buttons(r), Stick{int8(r >> 16), int8(r >> 24)}, Stick{int8(r >> 32), int8(r >> 40)}}
	}
}

// Recorded matches depend on these, on every platform.
func TestGoldenHashes(t *testing.T) {
	got := map[int]string{}
	for _, seats := range []int{1, 2, 5, MaxSeats} {
		w := New(seats, 7)
		play(w, 1500, Bot)
		play(w, 300, mash(1))
		got[seats] = fmt.Sprintf("%016x", w.Hash())
	}
	assert.Equal(t, map[int]string{1: "4413f04171cf32af", 2: "ee04ebbffe540317", 5: "b4c42db7309ba7ff", 64: "dd4601bbec008dbc"}, got)
}

func TestEveryInputBitFeedsTheHash(t *testing.T) {
	hashes := map[uint64]bool{}
	for bit := -1; bit < 2*8*InputSize; bit++ {
		w, in := New(2, 1), make([]byte, 2*InputSize)
		if bit >= 0 {
			in[bit/8] = 1 << (bit % 8)
		}
		w.Advance([][]byte{in[:InputSize], in[InputSize:]})
		play(w, 10, func(*World, int) Pad { return Pad{} })
		hashes[w.Hash()] = true
	}
	assert.Len(t, hashes, 1+2*8*InputSize)
}

func TestBotsScoreAtBothEndsAndStayOnThePitch(t *testing.T) {
	for _, seats := range []int{2, 4, 10} {
		w := New(seats, 3)
		play(w, 180*TickRate, func(w *World, seat int) Pad {
			for _, at := range []fixed.Vec{w.Crafts[seat].Position, w.Ball.Position} {
				if at.X.Abs() > w.Pitch.Half.X || at.Y.Abs() > w.Pitch.Half.Y {
					t.Fatalf("%d seats: %v is off the pitch", seats, at)
				}
			}
			return Bot(w, seat)
		})
		assert.Positive(t, min(w.Score[Blue], w.Score[Orange]), "%d seats", seats)
	}
}

func TestABotBeatsAnOpponentWhoMashesButtons(t *testing.T) {
	w, masher := New(2, 5), mash(2)
	play(w, 60*TickRate, func(w *World, seat int) Pad {
		if TeamOf(seat) == Orange {
			return Bot(w, seat)
		}
		return masher(w, seat)
	})
	assert.GreaterOrEqual(t, w.Score[Orange], w.Score[Blue]+5)
}

func TestAnAbsentSeatLeavesThePitch(t *testing.T) {
	w := New(2, 1)
	play(w, 1, Bot)
	w.Ball = Body{Position: w.Crafts[1].Position}
	w.Advance([][]byte{make([]byte, InputSize), nil})
	assert.False(t, w.Crafts[1].Present)
	assert.Equal(t, w.home(1), w.Ball.Position, "nothing was there to push the ball")
}

func TestLoadRestoresEveryField(t *testing.T) {
	w := New(3, 9)
	for range 50 {
		play(w, 37, Bot)
		loaded := New(3, 0)
		require.NoError(t, loaded.Load(w.Save(nil)))
		require.Equal(t, w, loaded)
	}
	assert.ErrorContains(t, New(4, 0).Load(w.Save(nil)), "with 4 seats")
}

func TestTheGameIsFitForLockstep(t *testing.T) {
	opts := locksteptest.Options{
		Rules:   Rules(4, lockstep.Deadline),
		NewGame: func(setup lockstep.Setup) (lockstep.Stepper, error) { return ForMatch(setup) },
		Link:    "loss20",
	}
	require.NoError(t, locksteptest.Check(opts))
	_, err := locksteptest.Play(opts)
	require.NoError(t, err)
}

func FuzzLoad(f *testing.F) {
	f.Add(New(2, 1).Save(nil))
	f.Fuzz(func(t *testing.T, state []byte) {
		w := New(2, 0)
		if w.Load(state) != nil {
			require.Equal(t, New(2, 0), w)
		}
		play(w, 3, Bot)
	})
}
