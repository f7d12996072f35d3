package match

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A Screen is how the players' games run. With the zero value they update once a
// tick, and what they feel is not recorded.
type Screen struct {
	Refresh float64 // a second
	// StepCost is modelled and not spent, since the players share a core.
	StepCost time.Duration
}

func (s Screen) rate() float64 { return cmp.Or(s.Refresh, tickRate) }

func (s Screen) period() time.Duration { return time.Duration(float64(time.Second) / s.rate()) }

func (s Screen) describe() string {
	text := fmt.Sprintf("updates at each refresh of a %v Hz screen", s.rate())
	if s.StepCost > 0 {
		text += fmt.Sprintf(" that it is not busy for, as each step counts as %v", s.StepCost)
	}
	return text
}

// Felt is what the players saw after the warm-up, summed over them.
type Felt struct {
	Watched        time.Duration
	Frames, Uneven int
	Delays         int             // summed over the frames
	ToShow         []time.Duration // from reading a changed input until another player's game has run it
	DepthGaps      []float64       // in each room, between the deepest and the shallowest mean rollback
}

// Feel is what a player feels of a match.
type Feel struct {
	FramesPerS      float64 `json:"frames_per_s"`
	UnevenPerMinute float64 `json:"uneven_per_minute"`
	DelayMean       float64 `json:"delay_mean"` // in ticks
	ShowP50Ms       float64 `json:"press_to_screen_p50_ms"`
	ShowP99Ms       float64 `json:"press_to_screen_p99_ms"`
	ShowFloorMs     float64 `json:"press_to_screen_floor_ms"`
	RollbackGap     float64 `json:"rollback_gap"` // in ticks
}

func (f Felt) summarise(cell rig.Cell, link netsim.Profile) Feel {
	if f.Frames == 0 {
		return Feel{}
	}
	toShow := stats.NewDistribution(f.ToShow)
	oneWayMs, _ := cell.OwnDelay(link, time.Second/tickRate)
	feel := Feel{
		FramesPerS:      float64(f.Frames) / f.Watched.Seconds(),
		UnevenPerMinute: float64(f.Uneven) / f.Watched.Minutes(),
		DelayMean:       float64(f.Delays) / float64(f.Frames),
		ShowP50Ms:       toShow.Ms(0.5), ShowP99Ms: toShow.Ms(0.99),
		ShowFloorMs: 2 * oneWayMs,
	}
	for _, gap := range f.DepthGaps {
		feel.RollbackGap += gap / float64(len(f.DepthGaps))
	}
	return feel
}

// keptPresses is how many ticks of a player's inputs the others may be behind.
const keptPresses = 1024

// A press is an input that differs from the one before.
type press struct {
	tick  lockstep.Tick
	input []byte
	at    time.Time
}

// An eye watches one player's screen. A nil eye sees nothing.
type eye struct {
	screen Screen
	felt   *Felt
	room   []*eye // by seat

	presses [keptPresses]press
	shown   []lockstep.Tick // by seat, the latest press that this screen has run
	showing []time.Time     // when the presses that this frame brings were made

	last      lockstep.Status
	lastAt    time.Time
	rollbacks int
	replayed  int
}

// newEyes returns an eye for each of n players, who fill rooms in order.
func newEyes(s Spec, n int, felt *Felt) []*eye {
	eyes := make([]*eye, n)
	if s.Screen == (Screen{}) {
		return eyes
	}
	for room := range slices.Chunk(eyes, s.Seats) {
		for seat := range room {
			room[seat] = &eye{screen: s.Screen, felt: felt, room: room, shown: make([]lockstep.Tick, s.Seats)}
		}
	}
	return eyes
}

// sampled notes that the player's input for a tick was read.
func (e *eye) sampled(now time.Time, tick lockstep.Tick, input func(lockstep.Tick) []byte) {
	if e != nil && !bytes.Equal(input(tick), input(tick-1)) {
		e.presses[tick%keptPresses] = press{tick, input(tick), now}
	}
}

// stepped looks for other players' presses in a frame that the game has run.
func (e *eye) stepped(f *lockstep.Frame) {
	if e == nil {
		return
	}
	for seat, other := range e.room {
		p := other.presses[f.Tick%keptPresses]
		if other != e && p.tick == f.Tick && p.tick > e.shown[seat] && bytes.Equal(p.input, f.Inputs[seat].Data) {
			e.shown[seat] = p.tick
			e.showing = append(e.showing, p.at)
		}
	}
}

// drawn notes a frame that began at now, and whose steps are done at ready.
func (e *eye) drawn(now, ready time.Time, st lockstep.Status, measuring bool) {
	if e == nil {
		return
	}
	if measuring && e.last.Tick > 0 {
		e.felt.Watched += now.Sub(e.lastAt)
		e.felt.Frames++
		e.felt.Delays += st.Delay
		if due := tickRate / e.screen.rate(); math.Abs(float64(st.Tick-e.last.Tick)-due) > 0.9 {
			e.felt.Uneven++
		}
		for _, at := range e.showing {
			e.felt.ToShow = append(e.felt.ToShow, ready.Sub(at))
		}
		e.rollbacks += st.Rollbacks - e.last.Rollbacks
		e.replayed += st.LastRollback
	}
	e.showing = e.showing[:0]
	e.last = st
	e.lastAt = now
}

// depthGaps compares the players of each room.
func depthGaps(eyes []*eye, seats int) (gaps []float64) {
	for room := range slices.Chunk(eyes, seats) {
		if room[0] == nil {
			return nil
		}
		var depths []float64
		for _, e := range room {
			depths = append(depths, float64(e.replayed)/float64(max(e.rollbacks, 1)))
		}
		gaps = append(gaps, slices.Max(depths)-slices.Min(depths))
	}
	return gaps
}

const feelMethod = " What a player feels is also counted after the warm-up. A frame is uneven if it runs a whole tick more or " +
	"fewer than one refresh is worth. Press to screen, in ms, runs from reading a changed input until another player's game has " +
	"run it, and its floor is the mean delay of the two links between them. The gap is between the deepest and the shallowest " +
	"mean rollback in a room, in ticks."

// feelTable sets out what players feel over one link.
func feelTable(results []Result) report.Table {
	t := report.Table{
		Title:   "What a player feels: " + results[0].Title(),
		Columns: []string{"match", "frames/s", "uneven/min", "delay", "press to screen p50", "p99", "floor", "rollback gap"},
	}
	for _, r := range results {
		row := []string{r.label()}
		for _, v := range []float64{r.FramesPerS, r.UnevenPerMinute, r.DelayMean, r.ShowP50Ms, r.ShowP99Ms, r.ShowFloorMs, r.RollbackGap} {
			row = append(row, report.Figure(v))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
