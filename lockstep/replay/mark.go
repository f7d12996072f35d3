package replay

import (
	"fmt"
	"io"

	"github.com/stepwire/stepwire/lockstep"
)

// A position is what a Reader has gathered from the records so far.
type position struct {
	offset int64 // of the next record
	crc    uint32
	next   lockstep.Tick
	crash  *crash // nil unless the file has announced one
}

// A mark is a point between two records, to which a Reader can return.
type mark struct {
	position
	inputs []lockstep.Input
}

// size returns about how many bytes the mark's inputs take.
func (m mark) size() (bytes int) {
	const inputOverhead = 32
	for _, in := range m.inputs {
		bytes += inputOverhead + cap(in.Data)
	}
	return bytes
}

// seekerOf returns in and its offset, or nil if it cannot seek. A pipe has the method,
// but fails.
func seekerOf(in io.Reader) (io.ReadSeeker, int64) {
	if seeker, ok := in.(io.ReadSeeker); ok {
		if offset, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			return seeker, offset
		}
	}
	return nil, 0
}

func (r *Reader) mark() mark {
	m := mark{r.position, make([]lockstep.Input, len(r.inputs))}
	for seat, in := range r.inputs {
		copyInput(&m.inputs[seat], in)
	}
	return m
}

// returnTo needs a seeker. It clears the reader's error.
func (r *Reader) returnTo(m mark) error {
	if _, err := r.seeker.Seek(m.offset, io.SeekStart); err != nil {
		return fmt.Errorf("seeking in the replay: %w", err)
	}
	r.in.Reset(r.seeker)
	r.position = m.position
	r.err = nil
	for seat, in := range m.inputs {
		copyInput(&r.inputs[seat], in)
	}
	return nil
}
