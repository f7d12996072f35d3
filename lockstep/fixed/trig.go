package fixed

import "math/bits"

// Angles are in radians. Every function here is within one step of the true
// value for any argument, except Tan, whose error grows with its slope.
const (
	Pi     Num = 205887
	HalfPi Num = 102944
	TwoPi  Num = 411775
)

// Series are summed with 30 fraction bits, so that a product fits in an int64.
const (
	fineBits = 30
	fineOne  = int64(1) << fineBits
	finePi   = int64(3373259426)

	quarterTurn = 1 << 62 // a whole turn is 2^64, so angles wrap by themselves
)

// Sin returns the sine of x.
func (x Num) Sin() Num { return coarse(sine(x.turns())) }

// Cos returns the cosine of x.
func (x Num) Cos() Num { return coarse(sine(x.turns() + quarterTurn)) }

// Tan returns the tangent of x, which is finite even at a pole.
func (x Num) Tan() Num {
	sin, cos := Num(sine(x.turns())), Num(sine(x.turns()+quarterTurn))
	if cos < 0 {
		sin = -sin
	}
	return coarse(int64(sin.scale(Num(fineOne), cos.magnitude())))
}

// Asin returns the arcsine of x, which is first clamped between -1 and 1.
func (x Num) Asin() Num { return Atan2(x.legs()) }

// Acos returns the arccosine of x, which is first clamped between -1 and 1.
func (x Num) Acos() Num {
	given, other := x.legs()
	return Atan2(other, given)
}

// Atan returns the arctangent of x.
func (x Num) Atan() Num { return Atan2(x, One) }

// Atan2 returns the angle of the point (x, y), from -[Pi] to Pi. The origin has
// angle zero.
func Atan2(y, x Num) Num {
	ax, ay := x.Abs(), y.Abs()
	angle := arctangent(int64(min(ax, ay).scale(Num(fineOne), max(ax, ay).magnitude())))
	if ay > ax {
		angle = finePi/2 - angle
	}
	if x < 0 {
		angle = finePi - angle
	}
	if y < 0 {
		angle = -angle
	}
	return coarse(angle)
}

// legs returns the legs, in fine steps, of a right triangle whose hypotenuse is
// one and whose first leg is x.
func (x Num) legs() (given, other Num) {
	leg := int64(x.Clamp(-One, One)) << (fineBits - fractionBits)
	return Num(leg), Num(root(0, uint64(fineOne*fineOne-leg*leg)))
}

// turns converts radians to a fraction of a turn. The factor 2^48/2π has 64
// fraction bits of its own, so that huge angles lose nothing.
func (x Num) turns() uint64 {
	const whole, fraction = 0x28be60db9391, 0x54a7f09d5f47d4d
	carry, _ := bits.Mul64(x.magnitude(), fraction)
	turns := x.magnitude()*whole + carry
	if x < 0 {
		return -turns
	}
	return turns
}

// sine folds an angle into the first quadrant and sums the Taylor series there.
func sine(turns uint64) int64 {
	folded := turns % (2 * quarterTurn)
	folded = min(folded, 2*quarterTurn-folded)
	x := int64(folded>>32) * finePi >> (fineBits + 1)
	square := x * x >> fineBits
	sum := fineOne
	for n := int64(15); n > 1; n -= 2 {
		sum = fineOne - (square*sum>>fineBits)/(n*(n-1))
	}
	if turns >= 2*quarterTurn {
		return -(x * sum >> fineBits)
	}
	return x * sum >> fineBits
}

// arctangent takes t from 0 to 1. Above tan(π/8), where the series would be
// slow, it measures from π/4 instead.
func arctangent(t int64) int64 {
	var base, sum int64
	if t > fineOne*414/1000 {
		base, t = finePi/4, (t-fineOne)<<fineBits/(t+fineOne)
	}
	square := t * t >> fineBits
	for n := int64(15); n > 0; n -= 2 {
		sum = fineOne/n - square*sum>>fineBits
	}
	return base + t*sum>>fineBits
}

// coarse rounds fine steps to the nearest Num, alike for both signs.
func coarse(fine int64) Num {
	const shift = fineBits - fractionBits
	return signed((Num(fine).magnitude()+1<<(shift-1))>>shift, fine < 0)
}
