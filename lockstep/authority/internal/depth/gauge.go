// Package depth keeps a seat's inbox as shallow as its link allows. An inbox's depth is the
// inputs that are left in it after a step, and so how many ticks late the next may come.
//
// On the host, a [Gauge] learns what depth the link needs, and a [Keeper] decides when to wait
// for inputs and when to skip them. On the client, a [Follower] turns the host's reports into
// the length of a step. All count in steps, and none is safe for concurrent use.
package depth

import "slices"

const (
	// MaxNeed is the greatest depth that a link is granted. A longer gap is a hiccup, which
	// it would cost every input too much to hide.
	MaxNeed = 10

	// reach is how many steps before and after a step are compared with it.
	reach = 12
	// leastSamples is the fewest steps from which a level is read.
	leastSamples = 7
	// longestChanceLoss is the most bundles in a row that count as lost by chance.
	longestChanceLoss = 3

	// The need rests on the last spans of spanSteps each, once there are leastSpans. The worst
	// of every spansPerOutlier is left out, so that what happens only once raises nothing.
	spanSteps       = 60
	spans           = 12
	leastSpans      = 2
	spansPerOutlier = 5

	// A span with a loss or a short delay adds 1 to the roughness, which fades by roughFade in each.
	// The transport repairs most losses, so the few that show are remembered for half a minute.
	roughFade    = 0.97
	maxRoughness = 4
	roughEnough  = 1.2
)

// A Gauge watches how evenly a client's inputs arrive. The zero value is ready.
//
// It compares the inputs that have arrived with the steps that have passed. Inputs were late
// where that supply dips and recovers. A fall or a rise that lasts is not lateness: it comes
// from the client's pacing, from drift, or from a hitch of the host.
type Gauge struct {
	ends    []int64 // the inputs that had arrived by each recent step, oldest first
	drought int     // steps since the last arrival

	open      span
	closed    []int // the lateness of each span, oldest first
	roughness float64
	need      int // zero until known
}

// A span is the worst that some consecutive steps saw.
type span struct {
	steps int
	late  int
	lossy bool
}

// Step notes that the inputs below end have arrived in time for this step.
func (g *Gauge) Step(end int64) {
	g.drought++
	if len(g.ends) == 0 || end > g.ends[len(g.ends)-1] {
		g.drought = 0
	}
	if g.drought > MaxNeed {
		g.ends = append(g.ends[:0], end)
		return
	}
	g.ends = push(g.ends, end, 2*reach+1)
	if len(g.ends) > 2*reach {
		g.note(g.lateness())
	}
}

// Lost notes that a bundle brought so many inputs whose own bundles had not come. A long run
// of them is a gap, and says nothing of how the link usually loses packets.
func (g *Gauge) Lost(bundles int64) {
	if bundles > 0 && bundles <= longestChanceLoss {
		g.open.lossy = true
	}
}

// Restart forgets the inputs, whose numbers begin again, and keeps what is known of the link.
func (g *Gauge) Restart() { g.ends = g.ends[:0] }

// Need returns the least depth that the link needs, or false while too little is known.
func (g *Gauge) Need() (int, bool) { return g.need, g.need > 0 }

// Level returns the usual depth of late, given the next input to hand out, and an input that
// arrived at that depth. It returns false at the start and during a hiccup.
func (g *Gauge) Level(next int64) (depth int, input int64, ok bool) {
	n := len(g.ends)
	if n < leastSamples {
		return 0, 0, false
	}
	var buffer [2*reach + 1]int64
	supply := buffer[:n]
	for i := range supply {
		supply[i] = g.supply(i)
	}
	slices.Sort(supply)
	return int(supply[n/2] - next), max(g.ends[n/2]-1, 0), true
}

// supply returns where the inputs would end now, had one come on each step since sample i.
func (g *Gauge) supply(i int) int64 { return g.ends[i] + int64(len(g.ends)-1-i) }

// lateness returns how far the middle sample lies below the supply on both sides of it.
func (g *Gauge) lateness() int {
	var before, after int64
	for i := range reach + 1 {
		before = max(before, g.supply(i))
		after = max(after, g.supply(reach+i))
	}
	return int(min(before, after) - g.supply(reach))
}

func (g *Gauge) note(late int) {
	g.open.late = max(g.open.late, late)
	g.open.steps++
	if g.open.steps < spanSteps {
		return
	}
	g.roughness *= roughFade
	if g.open.lossy || g.open.late > 1 && g.open.late <= longestChanceLoss {
		g.roughness = min(g.roughness+1, maxRoughness)
	}
	g.closed = push(g.closed, g.open.late, spans)
	g.open = span{}
	if len(g.closed) >= leastSpans {
		g.need = g.estimate()
	}
}

// estimate adds a margin to the lateness that recurs. A rough link does worse now and then than
// a few seconds show. A single tick on a smooth one is only the two sides' steps passing each
// other, and needs no margin.
func (g *Gauge) estimate() int {
	var buffer [spans]int
	late := append(buffer[:0], g.closed...)
	slices.Sort(late)
	outliers := (len(late) + spansPerOutlier/2) / spansPerOutlier
	usual := late[len(late)-1-outliers]
	switch {
	case g.roughness > roughEnough || outliers == 0 && g.roughness > 0:
		return min(max(usual, 1)+2, MaxNeed)
	case usual > 1:
		return min(usual+1, MaxNeed)
	}
	return 1
}

// push appends item, and drops the oldest to stay within limit.
func push[T any](list []T, item T, limit int) []T {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(slices.Grow(list, limit-len(list)), item)
}
