// Package fixed is arithmetic that gives the same bits on every machine.
//
// Floating point does not: Go fuses a multiply and an add on some processors
// and not on others, and one differing bit splits a match. Keep the state of a
// simulation in [Num] and [Vec], draw its chances from [Rand], and convert to
// float64 only to draw.
//
// Nothing here panics, since a panic in a step would strike every player at
// once. Each function says what it does at the edge of its domain, and no result
// will ever change by a bit, since replays depend on them.
package fixed

import (
	"math"
	"math/bits"
	"strconv"
)

// Num is a signed fixed-point number with 48 whole bits and 16 fraction bits:
// steps of 1/65536, up to about ±1.4e14.
//
// Add, subtract, negate and compare Nums with Go's operators, which also
// multiply or divide one by a plain integer, as in 3*One/4. These wrap on
// overflow, as for any int64. To multiply or divide two Nums use [Num.Mul] and
// [Num.Div].
type Num int64

const fractionBits = 16

// Constants. A literal is a count of steps, so write 5 as 5*One.
const (
	One  Num = 1 << fractionBits
	Half Num = One / 2
	Max  Num = math.MaxInt64
	Min  Num = -Max
)

// FromInt returns n as a Num, stopping at [Min] and [Max].
func FromInt[T ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](n T) Num {
	return Num(n).Div(1)
}

// FromFloat returns the Num nearest to f, stopping at [Min] and [Max]; NaN gives
// zero. The conversion is the same everywhere, so it is safe for constants and
// for numbers read from a file, but not for the result of float arithmetic.
func FromFloat(f float64) Num {
	switch steps := math.Round(math.Ldexp(f, fractionBits)); {
	case math.IsNaN(steps):
		return 0
	case steps >= 1<<63:
		return Max
	case steps <= -1<<63:
		return Min
	default:
		return Num(steps)
	}
}

// Float returns x as a float64, for drawing.
func (x Num) Float() float64 { return float64(x) / float64(One) }

// Int returns the whole part of x, rounding toward zero.
func (x Num) Int() int64 { return int64(x / One) }

// String formats x with the fewest decimals that are nearer to x than to any other Num.
func (x Num) String() string {
	text := strconv.FormatUint(x.magnitude()>>fractionBits, 10)
	if x < 0 {
		text = "-" + text
	}
	steps := int64(x.magnitude() % uint64(One))
	if steps == 0 {
		return text
	}
	for power := int64(10); ; power *= 10 {
		decimals := (steps*power + int64(Half)) >> fractionBits
		if (decimals<<fractionBits+power/2)/power == steps {
			return text + "." + strconv.FormatInt(power+decimals, 10)[1:] // with its leading zeros
		}
	}
}

// Mul returns x times y, stopping at [Min] and [Max]. It rounds toward zero, so
// that mirrored motion stays mirrored and friction brings things to rest.
func (x Num) Mul(y Num) Num {
	hi, lo := bits.Mul64(x.magnitude(), y.magnitude())
	if hi>>fractionBits != 0 {
		return signed(math.MaxUint64, x^y < 0)
	}
	return signed(hi<<(64-fractionBits)|lo>>fractionBits, x^y < 0)
}

// Div returns x divided by y, rounding toward zero and stopping at [Min] and
// [Max]. Dividing by zero gives whichever of Min, zero and Max has x's sign.
func (x Num) Div(y Num) Num {
	if y < 0 {
		return x.scale(-One, y.magnitude())
	}
	return x.scale(One, y.magnitude())
}

// scale returns x*by/over with a 128-bit product, under the rules of Div.
func (x Num) scale(by Num, over uint64) Num {
	hi, lo := bits.Mul64(x.magnitude(), by.magnitude())
	if hi|lo == 0 {
		return 0
	}
	quotient := uint64(math.MaxUint64)
	if hi < over {
		quotient, _ = bits.Div64(hi, lo, over)
	}
	return signed(quotient, x^by < 0)
}

// Sqrt returns the square root of x, rounded down, or zero if x is negative.
func (x Num) Sqrt() Num {
	if x <= 0 {
		return 0
	}
	return Num(root(bits.Mul64(uint64(x), uint64(One))))
}

// Abs returns the absolute value of x, stopping at [Max].
func (x Num) Abs() Num { return signed(x.magnitude(), false) }

// Floor returns the greatest whole number that is at most x.
func (x Num) Floor() Num { return x &^ (One - 1) }

// Ceil returns the least whole number that is at least x, stopping at [Max].
func (x Num) Ceil() Num {
	if x > Max.Floor() {
		return Max
	}
	return (x + One - 1).Floor()
}

// Round returns the whole number nearest to x, rounding halves away from zero
// and stopping at [Min] and [Max].
func (x Num) Round() Num {
	return signed((x.magnitude()+uint64(Half))&^uint64(One-1), x < 0)
}

// Clamp returns the number from lo to hi that is nearest to x, or hi if it is
// below lo.
func (x Num) Clamp(lo, hi Num) Num { return min(max(x, lo), hi) }

// Lerp returns the number that lies the fraction t of the way from x to y,
// rounding toward x. It goes beyond them if t does, stopping at [Min] and [Max].
func (x Num) Lerp(y, t Num) Num {
	distance := uint64(max(x, y) - min(x, y))
	return times(x, One).plus(product(distance, t.magnitude(), y < x != (t < 0))).num()
}

func (x Num) magnitude() uint64 {
	if x < 0 {
		return -uint64(x)
	}
	return uint64(x)
}

func signed(magnitude uint64, negative bool) Num {
	x := Num(min(magnitude, uint64(Max)))
	if negative {
		return -x
	}
	return x
}
