package fixed

import "math/bits"

// Rand is a random generator whose whole state is its own value: start it with
// Rand(seed), keep it in the game's state, and save it like any other uint64.
// Every seed is good, including zero.
//
// The algorithm is SplitMix64, and the sequence of each method will never
// change. It is not for secrets, and not safe for concurrent use.
type Rand uint64

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// IntN returns an integer from 0 up to but not including n, each as likely as
// the next, or zero if n is not positive.
func (r *Rand) IntN(n int) int {
	if n <= 0 {
		return 0
	}
	return int(r.below(uint64(n)))
}

// Between returns a number from lo up to but not including hi, or lo if there
// is none.
func (r *Rand) Between(lo, hi Num) Num {
	if hi <= lo {
		return lo
	}
	return lo + Num(r.below(uint64(hi-lo)))
}

// Chance reports true with probability p.
func (r *Rand) Chance(p Num) bool { return r.Between(0, One) < p }

// Shuffle puts n elements in a random order by calling swap.
func (r *Rand) Shuffle(n int, swap func(i, j int)) {
	for i := n - 1; i > 0; i-- {
		swap(i, r.IntN(i+1))
	}
}

// below redraws the few products that would favour some results (Lemire, 2019).
func (r *Rand) below(n uint64) uint64 {
	for {
		if hi, lo := bits.Mul64(r.Uint64(), n); lo >= n || lo >= -n%n {
			return hi
		}
	}
}
