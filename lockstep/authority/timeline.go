package authority

import (
	"cmp"
	"slices"
)

// A Blend is a moment between two states. Its pointers are valid until the next
// state is added to the Interpolator or History that it came from.
type Blend[T any] struct {
	From, To *T
	Fraction float64 // the weight of To, from 0 to 1
	// Clamped is set when the moment asked for was outside the states held. From and To
	// are then both the nearest state.
	Clamped bool
}

// Mix returns the value between from and to that the blend stands for.
func (b Blend[T]) Mix(from, to float64) float64 { return from + (to-from)*b.Fraction }

// A timeline holds the newest states of something, and the places between them where it did
// not move evenly. Both are in order of time.
type timeline[T any] struct {
	samples []sample[T]
	marks   []mark
}

type sample[T any] struct {
	at    Moment
	state T
}

// A mark says that the state before it held until at. After a teleport, the state after it
// holds from then on; after a rest, the way to that state starts there.
type mark struct {
	at       Moment
	teleport bool
}

func (t *timeline[T]) search(at Moment) (index int, found bool) {
	return slices.BinarySearchFunc(t.samples, at, func(s sample[T], at Moment) int { return cmp.Compare(s.at, at) })
}

// place returns where to store the state at a moment, or nil if the timeline is full
// of newer ones. What is there is the state that made way, so its buffers can be reused.
func (t *timeline[T]) place(at Moment, capacity int) *T {
	i, found := t.search(at)
	switch {
	case found:
	case len(t.samples) < capacity:
		t.samples = slices.Insert(t.samples, i, sample[T]{at: at})
	case i == 0:
		return nil
	default:
		i--
		oldest := t.samples[0].state
		copy(t.samples, t.samples[1:i+1])
		t.samples[i] = sample[T]{at, oldest}
	}
	return &t.samples[i].state
}

// mark adds m, unless it is there. Beyond capacity the oldest makes way.
func (t *timeline[T]) mark(m mark, capacity int) {
	i, found := slices.BinarySearchFunc(t.marks, m, func(a, b mark) int { return cmp.Compare(a.at, b.at) })
	if found {
		t.marks[i].teleport = t.marks[i].teleport || m.teleport
		return
	}
	t.marks = slices.Insert(t.marks, i, m)
	if len(t.marks) > capacity {
		t.marks = slices.Delete(t.marks, 0, 1)
	}
}

func (t *timeline[T]) reset() {
	t.samples = t.samples[:0]
	t.marks = t.marks[:0]
}

func (t *timeline[T]) blend(at Moment) (b Blend[T], ok bool) {
	if len(t.samples) == 0 {
		return b, false
	}
	i, found := t.search(at)
	if found || i == 0 || i == len(t.samples) {
		b = t.only(min(i, len(t.samples)-1))
		b.Clamped = !found
		return b, true
	}
	from, to := &t.samples[i-1], &t.samples[i]
	start := from.at
	for _, m := range t.marks {
		switch {
		case m.at <= from.at || m.at > to.at:
			continue
		case at < m.at:
			return t.only(i - 1), true
		case m.teleport:
			return t.only(i), true
		}
		start = m.at
	}
	return Blend[T]{From: &from.state, To: &to.state, Fraction: float64(at-start) / float64(to.at-start)}, true
}

// only returns the blend that is all of sample i.
func (t *timeline[T]) only(i int) Blend[T] {
	return Blend[T]{From: &t.samples[i].state, To: &t.samples[i].state}
}
