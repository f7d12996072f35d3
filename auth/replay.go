package auth

// replayWindow is how far behind the highest packet number a packet may be.
// An older one is dropped, which loses nothing: its reliable messages are sent
// again under a new number.
const replayWindow = 4096

// A replayFilter remembers which recent packet numbers were accepted, in a
// ring of bits as in RFC 6479. The zero value has seen nothing.
type replayFilter struct {
	highest uint64
	words   [replayWindow/64 + 1]uint64 // one spare, since the newest word is partly ahead
}

func (f *replayFilter) word(index uint64) *uint64 {
	return &f.words[index%uint64(len(f.words))]
}

// fresh reports whether number may be accepted. It changes nothing.
func (f *replayFilter) fresh(number uint64) bool {
	if number > f.highest {
		return true
	}
	return f.highest-number <= replayWindow && *f.word(number / 64)&(1<<(number%64)) == 0
}

// accept records a fresh number.
func (f *replayFilter) accept(number uint64) {
	if number > f.highest {
		for i := range min(number/64-f.highest/64, uint64(len(f.words))) {
			*f.word(number/64 - i) = 0
		}
		f.highest = number
	}
	*f.word(number / 64) |= 1 << (number % 64)
}
