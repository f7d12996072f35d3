package ack

// A deque is a first-in, first-out queue on a ring that grows as needed. The
// zero value is empty. A pointer to an element lasts until the next push or pop.
type deque[T any] struct {
	ring    []T // its length is zero or a power of two
	head, n int
}

func (d *deque[T]) len() int    { return d.n }
func (d *deque[T]) front() *T   { return d.at(0) }
func (d *deque[T]) at(i int) *T { return &d.ring[(d.head+i)&(len(d.ring)-1)] }

func (d *deque[T]) push(v T) {
	if d.n == len(d.ring) {
		ring := make([]T, max(4, 2*d.n))
		n := copy(ring, d.ring[d.head:])
		copy(ring[n:], d.ring[:d.head])
		d.ring, d.head = ring, 0
	}
	*d.at(d.n) = v
	d.n++
}

func (d *deque[T]) pop() T {
	var zero T
	v := d.ring[d.head]
	d.ring[d.head] = zero
	d.head = (d.head + 1) & (len(d.ring) - 1)
	if d.n--; d.n == 0 {
		d.head = 0 // a queue that is mostly empty stays on one cache line
	}
	return v
}
