package history

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A shelf is an unbroken run of sealed records.
type shelf struct {
	start wire.Turn // the first held
	data  []byte    // the records, end to end
	ends  []int     // of each record in data
}

// Start returns the first turn held.
func (s *shelf) Start() wire.Turn { return s.start }

// Next returns the turn after the last one held.
func (s *shelf) Next() wire.Turn { return s.start + wire.Turn(len(s.ends)) }

// Bytes returns the size of the records.
func (s *shelf) Bytes() int { return len(s.data) }

// Memory returns how many bytes the records take, with the room for more.
func (s *shelf) Memory() int { return cap(s.data) + 8*cap(s.ends) }

// Run returns the records from turn from, as far towards turn to as fit in size
// bytes but at least one, and the turn after them. They are valid until the shelf changes.
func (s *shelf) Run(from, to wire.Turn, size int) (wire.Run, wire.Turn) {
	end := from + 1
	for end < to && s.offset(end+1)-s.offset(from) <= size {
		end++
	}
	return wire.Run{First: from, Records: s.data[s.offset(from):s.offset(end)]}, end
}

func (s *shelf) offset(turn wire.Turn) int {
	if turn == s.start {
		return 0
	}
	return s.ends[turn-s.start-1]
}

func (s *shelf) add(sealed wire.Sealed) {
	s.data = append(s.data, sealed...)
	s.ends = append(s.ends, len(s.data))
}

// middle returns the turn at which the newer half begins.
func (s *shelf) middle() wire.Turn { return s.start + wire.Turn(len(s.ends))/2 }

// forgetBelow forgets the turns below start, and keeps the memory for those to come.
func (s *shelf) forgetBelow(start wire.Turn) {
	if start <= s.start {
		return
	}
	cut := s.offset(start)
	s.data = slices.Delete(s.data, 0, cut)
	s.ends = slices.Delete(s.ends, 0, int(start-s.start))
	for i := range s.ends {
		s.ends[i] -= cut
	}
	s.start = start
}

// extend appends the records of later, which starts at Next.
func (s *shelf) extend(later *shelf) {
	for _, end := range later.ends {
		s.ends = append(s.ends, len(s.data)+end)
	}
	s.data = append(s.data, later.data...)
}
