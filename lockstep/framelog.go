package lockstep

import "slices"

// A frameLog holds an unbroken run of sealed records, end to end.
type frameLog struct {
	start int64 // the first turn held
	data  []byte
	ends  []int // of each record in data
}

// next returns the turn after the last one held.
func (l *frameLog) next() int64 { return l.start + int64(len(l.ends)) }

func (l *frameLog) append(sealed []byte) {
	l.data = append(l.data, sealed...)
	l.ends = append(l.ends, len(l.data))
}

func (l *frameLog) offset(turn int64) int {
	if turn == l.start {
		return 0
	}
	return l.ends[turn-l.start-1]
}

// span returns the records from turn from up to turn to, valid until the log changes.
func (l *frameLog) span(from, to int64) []byte { return l.data[l.offset(from):l.offset(to)] }

// fit returns the end of the longest run from turn from, of at least one record,
// that stays below turn to and within size bytes.
func (l *frameLog) fit(from, to int64, size int) int64 {
	end := from + 1
	for end < to && l.offset(end+1)-l.offset(from) <= size {
		end++
	}
	return end
}

// trim forgets the turns below start, and keeps the memory for those to come.
func (l *frameLog) trim(start int64) {
	if start <= l.start {
		return
	}
	cut := l.offset(start)
	l.data, l.ends = slices.Delete(l.data, 0, cut), slices.Delete(l.ends, 0, int(start-l.start))
	for i := range l.ends {
		l.ends[i] -= cut
	}
	l.start = start
}
