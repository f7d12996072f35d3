// Package keyframe keeps the states that a playback can jump to, in bounded memory.
//
// States are cut into pages, and equal pages are kept once, so a big world that
// changes little costs little more than one copy. Nothing is safe for concurrent use.
package keyframe

import (
	"cmp"
	"slices"
)

const (
	pageBytes = 4096

	// What the bookkeeping takes, about.
	pageOverhead     = 96
	pointerBytes     = 8
	keyframeOverhead = 256

	// nearby is how many keyframes, up to the newest, are the last to be dropped. They
	// keep a short jump back quick, however far apart the others have to be.
	nearby = 3
)

// A Store holds keyframes, each of a tick, a state and a P that says where the
// playback stood. The zero value is empty.
type Store[P any] struct {
	frames []keyframe[P] // by tick
	pages  map[string]*page
	size   int
	reach  int64 // the latest tick that has ever had a keyframe
}

type keyframe[P any] struct {
	tick  int64
	place P
	pages []*page
	size  int // without the pages' contents
}

type page struct {
	data  string
	users int
}

// Size returns about how many bytes the store takes.
func (s *Store[P]) Size() int { return s.size }

func (s *Store[P]) search(tick int64) (index int, found bool) {
	return slices.BinarySearchFunc(s.frames, tick, func(k keyframe[P], tick int64) int { return cmp.Compare(k.tick, tick) })
}

// Latest returns the tick of the last keyframe that is not after tick.
func (s *Store[P]) Latest(tick int64) (latest int64, ok bool) {
	i, _ := s.search(tick + 1)
	if i == 0 {
		return 0, false
	}
	return s.frames[i-1].tick, true
}

// Get returns the keyframe of a tick that Latest gave, with a copy of its state.
func (s *Store[P]) Get(tick int64) (place P, state []byte) {
	i, _ := s.search(tick)
	k := s.frames[i]
	state = make([]byte, 0, len(k.pages)*pageBytes)
	for _, p := range k.pages {
		state = append(state, p.data...)
	}
	return k.place, state
}

// Add keeps a copy of the state of a tick that has no keyframe, with a place that
// takes placeSize bytes. It then drops keyframes until the store fits the limit, but
// never the earliest.
func (s *Store[P]) Add(tick int64, place P, placeSize int, state []byte, limit int) {
	k := keyframe[P]{tick: tick, place: place, pages: make([]*page, 0, (len(state)+pageBytes-1)/pageBytes)}
	for data := range slices.Chunk(state, pageBytes) {
		k.pages = append(k.pages, s.share(data))
	}
	k.size = keyframeOverhead + placeSize + pointerBytes*len(k.pages)
	s.size += k.size
	s.reach = max(s.reach, tick)
	i, _ := s.search(tick)
	s.frames = slices.Insert(s.frames, i, k)
	for s.size > limit && len(s.frames) > 1 {
		s.drop(s.leastMissed(tick))
	}
}

func (s *Store[P]) share(data []byte) *page {
	p := s.pages[string(data)]
	if p == nil {
		if s.pages == nil {
			s.pages = map[string]*page{}
		}
		p = &page{data: string(data)}
		s.pages[p.data] = p
		s.size += pageOverhead + len(data)
	}
	p.users++
	return p
}

// leastMissed returns the index of the keyframe whose loss leaves the shortest gap.
func (s *Store[P]) leastMissed(newestTick int64) int {
	newest, _ := s.search(newestTick)
	best, shortest := 0, int64(0)
	for i := 1; i < len(s.frames); i++ {
		if newest-nearby < i && i <= newest {
			continue
		}
		end := s.reach
		if i+1 < len(s.frames) {
			end = s.frames[i+1].tick
		}
		if gap := end - s.frames[i-1].tick; best == 0 || gap < shortest {
			best, shortest = i, gap
		}
	}
	return max(best, 1) // if all are nearby, the oldest of them
}

func (s *Store[P]) drop(i int) {
	for _, p := range s.frames[i].pages {
		p.users--
		if p.users == 0 {
			delete(s.pages, p.data)
			s.size -= pageOverhead + len(p.data)
		}
	}
	s.size -= s.frames[i].size
	s.frames = slices.Delete(s.frames, i, i+1)
}
