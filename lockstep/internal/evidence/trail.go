// Package evidence keeps what it takes to explain a desync. The verdict comes some time
// after the first bad tick, so a Session leaves a Trail of its latest confirmed ticks and
// states. A Case gathers what bears on one verdict, and a Report is its file.
//
// Nothing is safe for concurrent use.
package evidence

import (
	"bytes"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// stretchTime is the least that a trail reaches back. A verdict takes under 3 s,
	// unless it must wait for a player who is cut off.
	stretchTime = 5 * time.Second

	// recordBytes is a stretch's room for records, beyond its share of the limit. Only a
	// stretch that is given no state to end it fills that.
	recordBytes = 4 << 20
	entryBytes  = 40

	// A stretch may use this share of its room at once, and gains the rest as time passes.
	burstShare = 1.0 / 16
)

// A Step is one confirmed tick.
type Step struct {
	Record   wire.Sealed // of its turn
	Before   wire.Seats  // present in the turn before
	Checksum uint64      // of the state after it, or zero
}

// A State is the game's serialised state before a tick.
type State struct {
	Tick wire.Tick `json:"tick"`
	Data []byte    `json:"data"`
}

// A Trail is the last 5 to 10 seconds of a match. It holds its latest state whole, and
// each earlier one as a patch to the next. It reuses its memory.
type Trail struct {
	limit        int
	latest       []byte
	older, newer stretch
	next         wire.Tick
	lost         bool // the records outgrew their room, so it waits for a state to start from
}

// A stretch is a run of ticks that begins at a state.
type stretch struct {
	began   time.Duration
	entries []entry
	data    []byte // each entry's record, then its patch
}

type entry struct {
	before                wire.Seats
	checksum              uint64
	start, recordEnd, end int // in data; there is a patch if the state after the tick was kept
}

func (e entry) hasState() bool { return e.end > e.recordEnd }

func (s *stretch) size() int { return len(s.data) + entryBytes*len(s.entries) }

func (s *stretch) restart(now time.Duration) {
	*s = stretch{began: now, entries: s.entries[:0], data: s.data[:0]}
}

// NewTrail returns a trail whose patches take about limit bytes at most. Call Start first.
func NewTrail(limit int) *Trail { return &Trail{limit: limit} }

// Start forgets everything, and goes on from a copy of a state.
func (t *Trail) Start(now time.Duration, state State) {
	t.latest = append(t.latest[:0], state.Data...)
	t.older.restart(now)
	t.newer.restart(now)
	t.next = state.Tick
	t.lost = false
}

// Add notes the next tick.
func (t *Trail) Add(step Step) {
	t.next++
	s := &t.newer
	t.lost = t.lost || s.size() > t.limit/2+len(t.latest)+recordBytes
	if t.lost {
		return
	}
	start := len(s.data)
	s.data = append(s.data, step.Record...)
	s.entries = append(s.entries, entry{before: step.Before, checksum: step.Checksum, start: start, recordEnd: len(s.data), end: len(s.data)})
}

// StateSize returns the size of the latest state that was kept.
func (t *Trail) StateSize() int { return len(t.latest) }

// Wants reports whether there is room for the state after the latest tick. A game that
// changes too much has its states kept at even intervals, so that the work does not
// come in bursts, and some state is near any tick.
func (t *Trail) Wants(now time.Duration) bool {
	passed := float64(now-t.newer.began) / float64(stretchTime)
	share := burstShare + (1-burstShare)*passed
	return passed >= 1 || float64(t.newer.size()) < share*float64(t.limit/2)
}

// Keep copies the state after the latest tick. Call it at most once for each.
func (t *Trail) Keep(now time.Duration, state []byte) {
	if t.lost {
		t.Start(now, State{t.next, state})
		return
	}
	s := &t.newer
	s.data = appendPatch(s.data, state, t.latest)
	last := &s.entries[len(s.entries)-1]
	last.end = len(s.data)
	t.latest = copyChanges(t.latest, state, s.data[last.recordEnd:])
	if now-s.began >= stretchTime {
		t.older, t.newer = t.newer, t.older
		t.newer.restart(now)
	}
}

// An Excerpt is a copy of a trail, with the states on either side of one tick.
type Excerpt struct {
	Start         State
	Steps         []Step // from Start on
	Before, After *State // the nearest that were kept, or nil
}

// Around copies the trail, with the states around tick. A trail that has lost its start
// gives the zero Excerpt.
func (t *Trail) Around(tick wire.Tick) Excerpt {
	if t.lost {
		return Excerpt{}
	}
	var x Excerpt
	after := t.keptAfter(tick)
	state, at := bytes.Clone(t.latest), t.next
	consider := func() {
		switch {
		case at == after:
			x.After = &State{at, bytes.Clone(state)}
		case at <= tick && x.Before == nil:
			x.Before = &State{at, bytes.Clone(state)}
		}
	}
	// Going back, state is always the last that was kept, up to the tick at.
	for _, s := range []*stretch{&t.newer, &t.older} {
		for _, e := range slices.Backward(s.entries) {
			if e.hasState() {
				consider()
				state, _ = applyPatch(state, s.data[e.recordEnd:e.end]) // it is our own
			}
			x.Steps = append(x.Steps, Step{Record: bytes.Clone(s.data[e.start:e.recordEnd]), Before: e.before, Checksum: e.checksum})
			at--
		}
	}
	consider()
	slices.Reverse(x.Steps)
	x.Start = State{at, state}
	return x
}

// keptAfter returns the tick of the earliest state that is later than tick, or NoTick.
func (t *Trail) keptAfter(tick wire.Tick) wire.Tick {
	entries := slices.Concat(t.older.entries, t.newer.entries)
	start := t.next - wire.Tick(len(entries))
	if start > tick {
		return start
	}
	for i, e := range entries {
		if at := start + wire.Tick(i) + 1; at > tick && e.hasState() {
			return at
		}
	}
	return wire.NoTick
}
