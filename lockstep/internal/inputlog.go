package internal

// An InputLog holds one player's inputs, all of one size, by index. It is a
// ring: it accepts indexes from Floor up to its capacity above, in any order.
type InputLog struct {
	size  int
	data  []byte
	index []int64 // one more than the index that each slot holds; 0 for none

	floor, next, end int64
}

// NewInputLog returns an empty log with its floor at 0. The log allocates
// nothing afterwards.
func NewInputLog(size, capacity int) *InputLog {
	return &InputLog{size: size, data: make([]byte, size*capacity), index: make([]int64, capacity)}
}

// Floor returns the lowest index that the log can hold.
func (l *InputLog) Floor() int64 { return l.floor }

// Next returns the first missing index at or above Floor.
func (l *InputLog) Next() int64 { return l.next }

// End returns one more than the highest index held, or Floor if none is.
func (l *InputLog) End() int64 { return l.end }

// Put copies input into the log. It reports false, and changes nothing, if i
// is out of range or already held, or if input has the wrong size.
func (l *InputLog) Put(i int64, input []byte) bool {
	if i < l.floor || i-l.floor >= int64(len(l.index)) || len(input) != l.size {
		return false
	}
	slot := l.slot(i)
	if l.index[slot] == i+1 {
		return false
	}
	l.index[slot] = i + 1
	copy(l.data[slot*l.size:], input)
	l.end = max(l.end, i+1)
	l.skipHeld()
	return true
}

// Get returns input i, which stays valid until the floor passes it.
func (l *InputLog) Get(i int64) ([]byte, bool) {
	if i < l.floor || i >= l.end {
		return nil, false
	}
	slot := l.slot(i)
	if l.index[slot] != i+1 {
		return nil, false
	}
	at := slot * l.size
	return l.data[at : at+l.size : at+l.size], true
}

// Trim forgets every input below floor. It never lowers the floor.
func (l *InputLog) Trim(floor int64) {
	if floor <= l.floor {
		return
	}
	l.floor, l.next, l.end = floor, max(l.next, floor), max(l.end, floor)
	l.skipHeld()
}

// Reset empties the log and sets its floor.
func (l *InputLog) Reset(floor int64) {
	clear(l.index)
	l.floor, l.next, l.end = floor, floor, floor
}

func (l *InputLog) slot(i int64) int { return int(i % int64(len(l.index))) }

func (l *InputLog) skipHeld() {
	for l.next < l.end && l.index[l.slot(l.next)] == l.next+1 {
		l.next++
	}
}
