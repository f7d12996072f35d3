package depth

const (
	// pacedSlack is the most surplus that a client is asked to work off by slowing down. More
	// would take over a second, during which its shots would be too old to judge.
	pacedSlack = 8
	// A client that does not pace itself loses a surplus only by a skip, which it feels. It is
	// left what a short hitch of the host causes, but not what its own late inputs did.
	unpacedSlack = 5
	lateSlack    = 1
	lateSteps    = 120 // how long after running dry a wrong depth is put down to that

	// patience is how many arrivals a surplus must outlast to be skipped. A host that is
	// catching up runs many steps on one arrival, and needs every input that it has.
	patience = 20
)

// A phase says whether an inbox is handing out inputs.
type phase uint8

const (
	// starting: no input of this life has been handed out. It ends as refilling does.
	starting phase = iota
	// flowing: one input goes out on each step, until there is none.
	flowing
	// refilling: the inbox ran dry. It flows again once it has its depth, or an input has
	// waited that long. The player has been corrected already, so the wait costs it little.
	refilling
)

// A Keeper decides on each step what becomes of an inbox's inputs.
type Keeper struct {
	Gauge
	// Fixed is the depth for a client that does not pace itself, and until the need is known.
	Fixed int
	// Paced says that the client follows reports.
	Paced bool

	phase    phase
	waited   int  // steps for which an input has been held back
	resumed  bool // this is the first step of a flow
	blame    int  // steps left in which a wrong depth is put down to late inputs
	standing int  // arrivals for which there has been too much surplus
}

// Target returns the depth that the inbox should have.
func (k *Keeper) Target() int {
	need, known := k.Need()
	switch {
	case !known:
		return k.Fixed
	case k.Paced:
		return need
	case k.Fixed == 0:
		return 0
	}
	return max(need, k.Fixed)
}

// Started reports whether an input of this life has been handed out.
func (k *Keeper) Started() bool { return k.phase != starting }

// Release reports whether this step hands out an input, given that the inbox holds those
// from next up to end. Call it once a step.
func (k *Keeper) Release(next, end int64) bool {
	waiting := int(end - next)
	if end > 0 {
		k.Step(end)
	}
	k.blame = max(k.blame-1, 0)
	k.resumed = false
	if k.phase == flowing && (waiting == 0 || k.leftShallow(next)) {
		k.phase = refilling
	}
	switch {
	case k.phase == flowing:
		return true
	case waiting == 0:
		return false
	case waiting <= k.Target() && k.waited < k.Target():
		k.waited++
		return false
	}
	if k.phase == refilling {
		k.blame = lateSteps
	}
	k.phase = flowing
	k.waited = 0
	k.resumed = true
	return true
}

// leftShallow reports whether a hiccup has left too little depth, with a client that will not
// make it up.
func (k *Keeper) leftShallow(next int64) bool {
	if k.Paced || k.blame == 0 {
		return false
	}
	level, _, ok := k.Level(next + 1)
	return ok && 2*level < k.Target()
}

// Skip returns how many of the waiting inputs to discard, on a step that releases one.
func (k *Keeper) Skip(waiting int) int {
	surplus := waiting - 1 - k.Target()
	if surplus <= k.slack() {
		k.standing = 0
		return 0
	}
	if k.drought == 0 {
		k.standing++
	}
	afterOutage := k.resumed && surplus > pacedSlack
	if !afterOutage && k.standing < patience {
		return 0
	}
	k.standing = 0
	return surplus
}

func (k *Keeper) slack() int {
	switch {
	case k.Paced:
		return pacedSlack
	case k.blame > 0:
		return lateSlack
	}
	return unpacedSlack
}

// Report returns what to tell the client, given the next input to hand out, or false if
// there is nothing to tell.
func (k *Keeper) Report(next int64) (Report, bool) {
	level, input, ok := k.Level(next)
	return Report{Input: input, Depth: max(level, 0), Target: k.Target()}, ok && k.phase == flowing
}

// Restart begins a new life.
func (k *Keeper) Restart() {
	k.Gauge.Restart()
	k.phase = starting
	k.waited = 0
	k.standing = 0
}
