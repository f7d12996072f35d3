package codec

// An InputLog holds one player's inputs, all of one size, by tick or turn. It is a
// ring: it accepts indexes from Floor up to its capacity above, in any order.
type InputLog[I ~int64] struct {
	size int
	data []byte
	held []bool // for each slot

	floor, next, end I
}

// NewInputLog returns an empty log with its floor at 0. The log allocates
// nothing afterwards.
func NewInputLog[I ~int64](size, capacity int) *InputLog[I] {
	return &InputLog[I]{size: size, data: make([]byte, size*capacity), held: make([]bool, capacity)}
}

// Floor returns the lowest index that the log can hold.
func (l *InputLog[I]) Floor() I { return l.floor }

// Next returns the first missing index at or above Floor.
func (l *InputLog[I]) Next() I { return l.next }

// End returns one more than the highest index held, or Floor if none is.
func (l *InputLog[I]) End() I { return l.end }

// Put copies input into the log. It reports false, and changes nothing, if i
// is out of range or already held, or if input has the wrong size.
func (l *InputLog[I]) Put(i I, input []byte) bool {
	if i < l.floor || i-l.floor >= I(len(l.held)) || len(input) != l.size {
		return false
	}
	slot := l.slot(i)
	if l.held[slot] {
		return false
	}
	l.held[slot] = true
	copy(l.data[slot*l.size:], input)
	l.end = max(l.end, i+1)
	l.skipHeld()
	return true
}

// Get returns input i, which stays valid until the floor passes it.
func (l *InputLog[I]) Get(i I) ([]byte, bool) {
	if i < l.floor || i >= l.end {
		return nil, false
	}
	slot := l.slot(i)
	if !l.held[slot] {
		return nil, false
	}
	at := slot * l.size
	return l.data[at : at+l.size : at+l.size], true
}

// Trim forgets every input below floor. It never lowers the floor.
func (l *InputLog[I]) Trim(floor I) {
	if floor <= l.floor {
		return
	}
	for i := l.floor; i < min(floor, l.end); i++ {
		l.held[l.slot(i)] = false
	}
	l.floor = floor
	l.next = max(l.next, floor)
	l.end = max(l.end, floor)
	l.skipHeld()
}

// Reset empties the log and sets its floor.
func (l *InputLog[I]) Reset(floor I) {
	clear(l.held)
	l.floor = floor
	l.next = floor
	l.end = floor
}

func (l *InputLog[I]) slot(i I) int { return int(i % I(len(l.held))) }

func (l *InputLog[I]) skipHeld() {
	for l.next < l.end && l.held[l.slot(l.next)] {
		l.next++
	}
}
