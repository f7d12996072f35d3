package fixed

import (
	"math"
	"math/bits"
)

// wide is a Num of 128 bits in two's complement, which holds a sum of products
// exactly until it is brought back into range.
type wide struct{ hi, lo uint64 }

// times returns x times y, rounded as by Mul.
func times(x, y Num) wide { return product(x.magnitude(), y.magnitude(), x^y < 0) }

func product(x, y uint64, negative bool) wide {
	hi, lo := bits.Mul64(x, y)
	w := wide{hi >> fractionBits, hi<<(64-fractionBits) | lo>>fractionBits}
	if negative {
		return wide{}.minus(w)
	}
	return w
}

func (w wide) plus(v wide) wide {
	lo, carry := bits.Add64(w.lo, v.lo, 0)
	return wide{w.hi + v.hi + carry, lo}
}

func (w wide) minus(v wide) wide {
	lo, borrow := bits.Sub64(w.lo, v.lo, 0)
	return wide{w.hi - v.hi - borrow, lo}
}

// num stops at Min and Max.
func (w wide) num() Num {
	if Num(w.hi) != Num(w.lo)>>63 {
		return signed(math.MaxUint64, Num(w.hi) < 0)
	}
	return max(Num(w.lo), Min)
}

// root returns the square root of a 128-bit number up to 2^127, rounded down.
// Floating point only supplies a first guess from above: Newton's method in
// integers descends from any such guess to the same exact answer.
func root(hi, lo uint64) uint64 {
	if hi|lo == 0 {
		return 0
	}
	r := uint64(math.Sqrt(float64(hi)*(1<<64) + float64(lo)))
	r += r>>40 + 1
	for {
		q, _ := bits.Div64(hi, lo, r)
		if q >= r {
			return r
		}
		r = q + (r-q)/2
	}
}
