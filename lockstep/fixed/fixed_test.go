package fixed

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"math/big"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// samples has the edges of the range, and numbers of every size between.
func samples(n int) []Num {
	all := []Num{0, 1, -1, Half, One, -One, One - 1, Pi, HalfPi, Max, Min, Min - 1}
	for r := Rand(1); len(all) < n; {
		all = append(all, Num(r.Uint64())>>r.IntN(64))
	}
	return all
}

func exact(x Num) *big.Int { return big.NewInt(int64(x)) }

func exactProduct(x, y Num) *big.Int { return new(big.Int).Mul(exact(x), exact(y)) }

func narrow(x *big.Int) Num {
	if x.CmpAbs(exact(Max)) > 0 {
		return Max * Num(x.Sign())
	}
	return Num(x.Int64())
}

func TestArithmeticMatchesBigIntegers(t *testing.T) {
	all := samples(150)
	for _, x := range all {
		for _, y := range all {
			require.Equal(t, narrow(new(big.Int).Quo(exactProduct(x, y), exact(One))), x.Mul(y), "%d * %d", x, y)
			if y != 0 {
				require.Equal(t, narrow(new(big.Int).Quo(exactProduct(x, One), exact(y))), x.Div(y), "%d / %d", x, y)
			}
			squares := new(big.Int).Add(exactProduct(x, x), exactProduct(y, y))
			require.Equal(t, narrow(squares.Sqrt(squares)), Vec{x, y}.Len(), "length of %d, %d", x, y)
		}
		require.Equal(t, narrow(new(big.Int).Sqrt(exactProduct(x.Abs(), One))), x.Abs().Sqrt(), "root of %d", x)
	}
}

func TestSumsOfProductsMatchBigIntegers(t *testing.T) {
	times := func(x *big.Int, y Num) *big.Int {
		p := new(big.Int).Mul(x, exact(y))
		return p.Quo(p, exact(One))
	}
	sum := func(x, y *big.Int) Num { return narrow(x.Add(x, y)) }
	difference := func(x, y *big.Int) Num { return narrow(x.Sub(x, y)) }
	all, dice := samples(60), Rand(3)
	pick := func() Num { return all[dice.IntN(len(all))] }
	for range 20000 {
		v, w := Vec{pick(), pick()}, Vec{pick(), pick()}
		x, y, sin, cos := exact(v.X), exact(v.Y), w.X.Sin(), w.X.Cos()
		want := [...]Num{
			sum(times(x, w.X), times(y, w.Y)), difference(times(x, w.Y), times(y, w.X)),
			difference(times(x, cos), times(y, sin)), sum(times(x, sin), times(y, cos)),
			sum(times(new(big.Int).Sub(y, x), w.X), x),
		}
		if got := [...]Num{v.Dot(w), v.Cross(w), v.Rotate(w.X).X, v.Rotate(w.X).Y, v.X.Lerp(v.Y, w.X)}; got != want {
			t.Fatalf("%d and %d give %d, want %d", v, w, got, want)
		}
	}
}

func TestWithLenIsWithinAStepAtEverySize(t *testing.T) {
	all := samples(40)
	for _, x := range all {
		for _, y := range all {
			if x|y == 0 {
				continue
			}
			// The length gets 64 more fraction bits than a Num has.
			length := new(big.Int).Add(exactProduct(x, x), exactProduct(y, y))
			length.Sqrt(length.Lsh(length, 128))
			for _, to := range []Num{1, One, -7 * One, 1 << 40, Max / 2} {
				want := exactProduct(x, to)
				want.Quo(want.Lsh(want, 64), length)
				if got := (Vec{x, y}).WithLen(to).X; (got - narrow(want)).Abs() > 1 {
					t.Fatalf("%d, %d at length %d gives %d, want %d", x, y, to, got, want)
				}
			}
		}
	}
}

func TestRoundingMatchesBigIntegersAtTheEdges(t *testing.T) {
	floor := func(x Num, up int64) *big.Int {
		n := new(big.Int).Add(exact(x), big.NewInt(up))
		return n.Lsh(n.Rsh(n, fractionBits), fractionBits)
	}
	for _, x := range append(samples(200), Max.Floor(), Max.Floor()+1, Min+One) {
		require.Equal(t, Num(floor(x, 0).Int64()), x.Floor(), "%d", x)
		require.Equal(t, narrow(floor(x, int64(One-1))), max(x.Ceil(), Min), "%d", x)
		require.Equal(t, narrow(floor(x.Abs(), int64(Half))), x.Round().Abs(), "%d", x)
	}
}

func TestHugeAnglesLoseNothing(t *testing.T) {
	turn, _ := new(big.Rat).SetString("6.283185307179586476925286766559005768394338798750")
	for _, x := range samples(500) {
		turns := new(big.Rat).SetFrac(exact(x), exact(One))
		turns.Quo(turns, turn)
		rest, _ := new(big.Rat).SetFrac(new(big.Int).Mod(turns.Num(), turns.Denom()), turns.Denom()).Float64()
		sin, cos := math.Sincos(2 * math.Pi * rest)
		require.InDelta(t, sin, x.Sin().Float(), Num(1).Float(), "%d", x)
		require.InDelta(t, cos, x.Cos().Float(), Num(1).Float(), "%d", x)
	}
}

func TestEdgesHaveTheStatedResults(t *testing.T) {
	assert.Equal(t, []Num{Max, 0, Min}, []Num{One.Div(0), Num(0).Div(0), (-One).Div(0)})
	assert.Equal(t, []Num{Max, 0, Min}, []Num{FromFloat(math.Inf(1)), FromFloat(math.NaN()), FromFloat(-1e30)})
	assert.Equal(t, []Num{Max, -3 * One}, []Num{FromInt(int64(1) << 50), FromInt(-3)})
	assert.Zero(t, (-One).Sqrt())
	assert.Zero(t, Atan2(0, 0))
	assert.Equal(t, HalfPi, (2 * One).Asin())
	assert.Equal(t, Vec{}, Vec{}.WithLen(One))
	assert.Equal(t, Vec{}, Vec{One, One}.Limit(-One))
	assert.Equal(t, []Num{Pi, FromFloat(-3 * math.Pi / 4), -HalfPi}, []Num{Atan2(0, Min-1), Atan2(Min-1, Min), Min.Atan()})
}

func TestRoundingMatchesPackageMath(t *testing.T) {
	for x := -3 * One; x <= 3*One; x += One / 4 {
		f := x.Float()
		assert.Equal(t, []Num{FromFloat(math.Floor(f)), FromFloat(math.Ceil(f)), FromFloat(math.Round(f)), FromFloat(math.Trunc(f))},
			[]Num{x.Floor(), x.Ceil(), x.Round(), FromInt(x.Int())}, "%v", x)
	}
}

func TestStringIsShortAndReadsBack(t *testing.T) {
	for x, want := range map[Num]string{
		FromFloat(-0.1): "-0.1", 0: "0", 1: "0.00002", One - 1: "0.99998", Max: "140737488355327.99998", Min - 1: "-140737488355328",
	} {
		assert.Equal(t, want, x.String())
	}
	for x := -2 * One; x < 2*One; x += 97 {
		f, err := strconv.ParseFloat(x.String(), 64)
		require.NoError(t, err)
		require.Equal(t, x, FromFloat(f))
	}
}

func TestTrigonometryIsWithinAStep(t *testing.T) {
	near := func(name string, x Num, want float64, got Num) {
		if math.Abs(want-got.Float()) > Num(1).Float() {
			t.Fatalf("%s(%v) = %v, want %v", name, x, got, want)
		}
	}
	angles := samples(2000)
	for i := range angles {
		angles[i] >>= 10 // so that a float64 holds it exactly
	}
	for x := -TwoPi; x <= TwoPi; x += 7 {
		angles = append(angles, x)
	}
	for i, x := range angles {
		f, y := x.Float(), angles[i%2000]
		near("Sin", x, math.Sin(f), x.Sin())
		near("Cos", x, math.Cos(f), x.Cos())
		near("Atan", x, math.Atan(f), x.Atan())
		near("Atan2", x, math.Atan2(y.Float(), f), Atan2(y, x))
		if x.Abs() <= One {
			near("Asin", x, math.Asin(f), x.Asin())
			near("Acos", x, math.Acos(f), x.Acos())
			near("Tan", x, math.Tan(f), x.Tan())
		}
	}
}

func TestVectorsTurnAndScale(t *testing.T) {
	v := Vec{3 * One, 4 * One}
	assert.Equal(t, Vec{-4 * One, 3 * One}, v.Rotate(HalfPi))
	assert.Equal(t, Vec{-2 * One, 0}, Polar(2*One, Pi))
	assert.Equal(t, Vec{6 * One, 8 * One}, v.WithLen(10*One))
	assert.Equal(t, v, v.Scale(3*One).Limit(5*One))
	assert.Equal(t, v, v.Limit(6*One))
	assert.Equal(t, HalfPi, v.Sub(Vec{X: v.X}).Angle())
	assert.Equal(t, 25*One, v.Dot(v))
	assert.Equal(t, 25*One, v.Cross(v.Rotate(HalfPi)))
	assert.InDelta(t, 1, Vec{1, 1}.WithLen(One).Len().Float(), 1e-4, "the shortest diagonal")
}

func TestRandGoldenSequenceIsSplitMix64(t *testing.T) {
	var r Rand
	assert.Equal(t, []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f},
		[]uint64{r.Uint64(), r.Uint64(), r.Uint64()})
}

func TestShufflesAreEquallyLikely(t *testing.T) {
	r, counts := Rand(7), map[[3]int]int{}
	for range 60000 {
		deck := [3]int{1, 2, 3}
		r.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		counts[deck]++
	}
	require.Len(t, counts, 6)
	for _, n := range counts {
		assert.InDelta(t, 10000, n, 400)
	}
}

// Replays depend on every bit of these results, on every platform and in every
// release.
func TestGoldenResults(t *testing.T) {
	hash, r, all := fnv.New64a(), Rand(2), samples(5000)
	for i, x := range all {
		y := all[len(all)-1-i]
		v := Vec{x, y}
		turned, short, deck := v.WithLen(One).Rotate(y), v.Limit(y), [...]Num{x, y, 0, 1}
		if r.Chance(Half) {
			r.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		require.NoError(t, binary.Write(hash, binary.LittleEndian, []Num{
			x.Mul(y), x.Div(y), x.Sqrt(), x.Sin(), x.Cos(), x.Tan(), x.Asin(), x.Acos(),
			Atan2(y, x), turned.X, turned.Y, r.Between(x, y), Num(r.IntN(i)), deck[0], deck[1],
			short.X, short.Y, v.Len(), v.Dot(turned), v.Cross(turned), Polar(x, y).Y,
			x.Floor(), x.Ceil(), x.Round(), x.Lerp(y, turned.X), FromInt(x), FromFloat(y.Float()),
		}))
	}
	assert.Equal(t, "36e7d6964186c1b0", strconv.FormatUint(hash.Sum64(), 16))
}

func BenchmarkOperations(b *testing.B) {
	for _, op := range []struct {
		name string
		f    func(Num) Num
	}{{"Mul", Pi.Mul}, {"Div", Pi.Div}, {"Sqrt", Num.Sqrt}, {"Sin", Num.Sin}, {"Atan", Num.Atan}} {
		b.Run(op.name, func(b *testing.B) {
			for x := Num(1); b.Loop(); x += 77 {
				op.f(x)
			}
		})
	}
}
