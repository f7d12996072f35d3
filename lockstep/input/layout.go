// Package input packs a player's controls into the few bytes of an input, and
// snaps analogue sticks so that an input changes less often. Every change is a
// misprediction for the other players, and so a rollback.
//
// Declare the fields once on a [Layout], and take the match's rules from it. Set
// the fields where the input is sampled, and get them in the game's step. In
// every field, zero bytes mean "at rest", and any bytes at all decode to a value
// in range, so a step need not distrust what another player sent.
//
// Set needs an input of the layout's full size, and Get takes any. Neither keeps
// it. The bits that Set writes and the values that Get returns will never change.
package input

import (
	"fmt"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

// maxValues keeps every field within an int on 32-bit machines.
const maxValues = math.MaxInt32

// Layout assigns bits to fields in the order of their declaration, from the
// high bit of the first byte. The zero Layout is empty. Declaring a field with
// an impossible range is a mistake in the program, and panics. So does declaring
// one after Rules, Size or Buttons has been called, whose result would be wrong.
//
// Once its fields are declared, a Layout and they are safe for concurrent use.
type Layout struct {
	bits     int
	buttons  []Button
	measured atomic.Bool
}

// Rules returns rules for that many seats, with the layout's Size and Buttons.
func (l *Layout) Rules(seats int) lockstep.Rules {
	return lockstep.Rules{Seats: seats, InputSize: l.Size(), Buttons: l.Buttons()}
}

// Size returns the length of an input in bytes.
func (l *Layout) Size() int {
	l.measured.Store(true)
	return (l.bits + 7) / 8
}

// Buttons returns a new mask of the bits declared with [Layout.Button].
func (l *Layout) Buttons() []byte {
	mask := make([]byte, l.Size())
	for _, b := range l.buttons {
		b.Set(mask, true)
	}
	return mask
}

// span is a run of bits that holds a code from 0 to count-1.
type span struct{ offset, width, count int }

func (l *Layout) span(count int64) span {
	if l.measured.Load() {
		panic("input: a field was declared after the layout's Rules, Size or Buttons was read: declare every field first, in one place")
	}
	if count < 2 || count > maxValues {
		panic(fmt.Sprintf("input: a field must have 2 to %d values, but this one has %d", maxValues, count))
	}
	s := span{offset: l.bits, width: bits.Len64(uint64(count - 1)), count: int(count)}
	l.bits += s.width
	return s
}

func (s span) set(in []byte, code int) {
	for at := s.offset + s.width - 1; at >= s.offset; at-- {
		shift := 7 - at%8
		in[at/8] = in[at/8]&^(1<<shift) | byte(code&1)<<shift
		code >>= 1
	}
}

// get returns zero for a code that set could not have written, and for a field
// past the end of in, so that a nil input is at rest.
func (s span) get(in []byte) int {
	if s.offset+s.width > 8*len(in) {
		return 0
	}
	code := 0
	for at := s.offset; at < s.offset+s.width; at++ {
		code = code<<1 | int(in[at/8]>>(7-at%8)&1)
	}
	if code >= s.count {
		return 0
	}
	return code
}

// Button is a field of one bit.
type Button struct{ span span }

// Button declares a button. A press that is shorter than a tick still counts,
// and a forced input has its buttons released. For a switch that should keep
// its place instead, declare Int(0, 1).
func (l *Layout) Button() Button {
	b := Button{l.span(2)}
	l.buttons = append(l.buttons, b)
	return b
}

// Set stores whether the button is down.
func (b Button) Set(in []byte, down bool) {
	code := 0
	if down {
		code = 1
	}
	b.span.set(in, code)
}

// Get reports whether the button is down.
func (b Button) Get(in []byte) bool { return b.span.get(in) == 1 }

// Int is a field that holds an integer from a range.
type Int struct {
	span         span
	lo, hi, rest int
}

// Int declares an integer from lo to hi inclusive, in as few bits as that
// takes. At rest it is the value nearest to zero.
func (l *Layout) Int(lo, hi int) Int {
	if hi <= lo {
		panic(fmt.Sprintf("input: cannot count from %d up to %d", lo, hi))
	}
	return Int{l.span(int64(hi) - int64(lo) + 1), lo, hi, min(max(0, lo), hi)}
}

// Set stores v, clamped to the field's range.
func (f Int) Set(in []byte, v int) {
	code := min(max(v, f.lo), f.hi) - f.rest
	if code < 0 {
		code += f.span.count
	}
	f.span.set(in, code)
}

// Get returns the integer.
func (f Int) Get(in []byte) int {
	code := f.span.get(in)
	if code > f.hi-f.rest {
		code -= f.span.count
	}
	return f.rest + code
}

// Scaled is a field that takes a float from a device and gives the simulation
// a fixed-point number.
type Scaled struct {
	steps Int
	step  fixed.Num
}

// Scaled declares a number that is a multiple of step, from lo to hi inclusive.
// At rest it is the value nearest to zero. Choose the coarsest step that
// players cannot feel.
func (l *Layout) Scaled(lo, hi, step fixed.Num) Scaled {
	if step <= 0 || max(lo.Abs(), hi.Abs())/step >= maxValues {
		panic(fmt.Sprintf("input: cannot count from %v to %v in steps of %v", lo, hi, step))
	}
	first, last := lo/step, hi/step
	if first*step < lo {
		first++
	}
	if last*step > hi {
		last--
	}
	return Scaled{l.Int(int(first), int(last)), step}
}

// Set stores the field's nearest value to v. NaN counts as zero.
func (f Scaled) Set(in []byte, v float64) {
	steps := fixed.FromFloat(v).Div(f.step).Round().Int()
	f.steps.Set(in, int(min(max(steps, -maxValues), maxValues)))
}

// Get returns the number.
func (f Scaled) Get(in []byte) fixed.Num { return fixed.Num(f.steps.Get(in)) * f.step }
