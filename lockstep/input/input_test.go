package input

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

func TestFieldsHoldTheirValuesWithoutDisturbingOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var layout Layout
		fields := make([]Int, rapid.IntRange(1, 8).Draw(t, "fields"))
		for i := range fields {
			lo := rapid.IntRange(-1<<29, 1<<29).Draw(t, "lo")
			fields[i] = layout.Int(lo, lo+rapid.IntRange(1, 1<<30).Draw(t, "span"))
		}
		in := rapid.SliceOfN(rapid.Byte(), layout.Size(), layout.Size()).Draw(t, "junk")
		var want []int
		for _, f := range fields {
			require.True(t, f.lo <= f.Get(in) && f.Get(in) <= f.hi, "junk decodes within the range")
			require.Equal(t, min(max(0, f.lo), f.hi), f.Get(make([]byte, len(in))), "zero bytes are at rest")
			v := rapid.IntRange(f.lo-2, f.hi+2).Draw(t, "value")
			f.Set(in, v)
			want = append(want, min(max(v, f.lo), f.hi))
		}
		for i, f := range fields {
			require.Equal(t, want[i], f.Get(in))
		}
	})
}

func TestGoldenBitOrder(t *testing.T) {
	var layout Layout
	jump, lean, fire, move := layout.Button(), layout.Int(-3, 3), layout.Button(), layout.Stick(Grid{8, 1})
	in := make([]byte, layout.Size())
	jump.Set(in, true)
	lean.Set(in, -1)
	move.Set(in, Tilt{Direction: 2, Magnitude: 1})
	assert.Equal(t, []byte{0b1_110_0_001, 0b1_0000000}, in)
	assert.Equal(t, lockstep.Rules{Seats: 3, InputSize: 2, Buttons: []byte{0b1_000_1_000, 0}}, layout.Rules(3))
	assert.Equal(t, []bool{true, false, false}, []bool{jump.Get(in), fire.Get(in), jump.Get(nil)})
	assert.Equal(t, fixed.Vec{Y: fixed.One}, move.Get(in))
}

func TestScaledNumbersRoundAndClamp(t *testing.T) {
	var layout Layout
	f := layout.Scaled(fixed.FromFloat(-1.1), fixed.One, fixed.One/4)
	in := make([]byte, layout.Size())
	for v, want := range map[float64]float64{0.13: 0.25, -0.12: 0, -0.6: -0.5, -9: -1, math.Inf(1): 1, math.NaN(): 0} {
		f.Set(in, v)
		assert.Equal(t, fixed.FromFloat(want), f.Get(in), "%v", v)
	}
}

func TestImpossibleFieldsPanic(t *testing.T) {
	var layout Layout
	assert.Panics(t, func() { layout.Int(3, 3) })
	assert.Panics(t, func() { layout.Scaled(0, fixed.One, 0) })
	assert.Panics(t, func() { layout.Stick(Grid{-4, -1}) })
	assert.Panics(t, func() { layout.Stick(Grid{maxDivisions + 1, 1}) })
	assert.Panics(t, func() { layout.Int(math.MaxInt, math.MinInt) })
	assert.Panics(t, func() { layout.Int(math.MinInt, math.MaxInt) })
}

func TestAFieldThatTheRulesWouldMissPanics(t *testing.T) {
	var layout Layout
	layout.Button()
	layout.Rules(2)
	assert.Panics(t, func() { layout.Button() })
}

var grids = []Grid{{1, 1}, {4, 1}, {7, 2}, {8, 3}, {12, 5}, {16, 2}, {36, 1}, {64, 8}, {360, 3}, {maxDivisions, 1}}

func TestSticksAreAccurateNeverLongerThanOneAndMirrorExactly(t *testing.T) {
	for _, g := range grids {
		for code := range g.Directions * g.Magnitudes {
			d, m := code%g.Directions, 1+code/g.Directions
			v := g.Vec(Tilt{d, m})
			sin, cos := math.Sincos(2 * math.Pi * float64(d) / float64(g.Directions))
			length := float64(m) / float64(g.Magnitudes)
			ok := v.Len() <= fixed.One &&
				math.Hypot(v.X.Float()-length*cos, v.Y.Float()-length*sin) < 3.0/65536 &&
				g.Vec(Tilt{-d, m}) == fixed.Vec{X: v.X, Y: -v.Y} &&
				(g.Directions%2 != 0 || g.Vec(Tilt{g.Directions/2 - d, m}) == fixed.Vec{X: -v.X, Y: v.Y}) &&
				(g.Directions%4 != 0 || g.Vec(Tilt{g.Directions/4 - d, m}) == fixed.Vec{X: v.Y, Y: v.X})
			if !ok {
				t.Fatalf("%v on %v gives %v", Tilt{d, m}, g, v)
			}
		}
		assert.Equal(t, fixed.Vec{X: fixed.One}, g.Vec(Tilt{0, math.MaxInt}))
		assert.Zero(t, g.Vec(Tilt{math.MinInt, -1}))
	}
}

// Replays depend on every bit of what a field decodes to.
func TestGoldenValues(t *testing.T) {
	hash, dice := fnv.New64a(), fixed.Rand(1)
	for _, g := range grids {
		var layout Layout
		stick, count := layout.Stick(g), layout.Int(-g.Directions, 5)
		dial := layout.Scaled(fixed.One/3, 9*fixed.One, fixed.One/fixed.Num(g.Directions))
		for range 500 {
			in := binary.BigEndian.AppendUint64(nil, dice.Uint64())
			v := stick.Get(in)
			require.NoError(t, binary.Write(hash, binary.LittleEndian, []fixed.Num{v.X, v.Y, fixed.Num(count.Get(in)), dial.Get(in)}))
		}
	}
	assert.Equal(t, uint64(0xb14e02d15f91f8d1), hash.Sum64())
}

func FuzzFields(f *testing.F) {
	f.Add([]byte{0xff, 0xff, 0xff, 0xff}, int32(-3), uint32(9), uint16(7), uint16(2))
	f.Add([]byte{0x80}, int32(math.MinInt32), uint32(math.MaxInt32), uint16(maxDivisions), uint16(maxDivisions))
	f.Fuzz(func(t *testing.T, in []byte, lo int32, span uint32, directions, magnitudes uint16) {
		hi := min(int64(lo)+int64(min(span, maxValues-1)), math.MaxInt32)
		if hi == int64(lo) {
			return
		}
		var layout Layout
		count := layout.Int(int(lo), int(hi))
		stick := layout.Stick(Grid{min(int(directions), maxDivisions), min(int(magnitudes), maxDivisions)})
		n, tilt := count.Get(in), stick.Tilt(in)
		require.True(t, int(lo) <= n && n <= int(hi))
		require.LessOrEqual(t, stick.Get(in).Len(), fixed.One)

		again := make([]byte, layout.Size())
		count.Set(again, n)
		stick.Set(again, tilt)
		require.Equal(t, n, count.Get(again))
		require.Equal(t, tilt, stick.Tilt(again))
	})
}

func TestEveryPlaceOnAGridSnapsToItself(t *testing.T) {
	for _, grid := range []Grid{{4, 1}, {8, 3}, {7, 2}, {64, 8}} {
		var layout Layout
		stick := layout.Stick(grid)
		in := make([]byte, layout.Size())
		for code := range grid.Directions * grid.Magnitudes {
			tilt := Tilt{code % grid.Directions, 1 + code/grid.Directions}
			stick.Set(in, tilt)
			require.Equal(t, tilt, stick.Tilt(in))
			v := stick.Get(in).Scale(fixed.FromFloat(0.99))
			snapper := Snapper{Grid: grid, DeadZone: -1, Hysteresis: -1}
			require.Equal(t, tilt, snapper.Snap(v.X.Float(), v.Y.Float()))
		}
	}
}

func TestHysteresisSteadiesAThumbOnABorder(t *testing.T) {
	changes := func(hysteresis float64, at func(wobble float64) (x, y float64)) (n int) {
		s := Snapper{Grid: Grid{8, 2}, Hysteresis: hysteresis}
		last := s.Snap(at(0.02))
		for i := range 100 {
			if next := s.Snap(at(0.04*float64(i%2) - 0.02)); next != last {
				n, last = n+1, next
			}
		}
		return n
	}
	for name, at := range map[string]func(float64) (x, y float64){
		"direction": func(w float64) (x, y float64) { return math.Sincos(math.Pi/8 + w) },
		"magnitude": func(w float64) (x, y float64) { return 0.6 + w, 0 },
		"dead zone": func(w float64) (x, y float64) { return 0.2 + w, 0 },
	} {
		assert.Equal(t, 100, changes(-1, at), name)
		assert.Zero(t, changes(0, at), name)
	}
}

func TestASnappedStickFollowsRealMoves(t *testing.T) {
	var s Snapper
	assert.Equal(t, Tilt{0, 2}, s.Snap(5, 0))
	assert.Equal(t, Tilt{15, 2}, s.Snap(0.9, -0.4))
	assert.Equal(t, Tilt{8, 1}, s.Snap(-0.4, 0))
	assert.Equal(t, Tilt{}, s.Snap(-0.19, 0))
	assert.Equal(t, Tilt{}, s.Snap(math.NaN(), 1))
}
