package depth

const (
	// A step is stretched by this share of the shift that is still to be made, within limits
	// that a player hardly feels for the second that they last.
	gain       = 0.1
	maxStretch = 0.25
	minStretch = -0.2

	// memory is how many inputs back a report may refer to.
	memory = 256
)

// A Report tells a client how deep its inbox was when an input arrived, and how deep it
// should be.
type Report struct {
	Input         int64
	Depth, Target int
}

// A Follower shifts a client's steps in time until its inbox has the depth that the host
// wants. The zero value is ready.
//
// A report is a round trip old. The follower remembers how far it had shifted by each input,
// and takes off what it has done since, so that it does not overshoot on a long link.
type Follower struct {
	shift, goal float64 // in ticks; later is positive
	stretch     float64
	shifts      [memory]float64 // by input
	made        int64
	newest      int64 // the input of the newest report
}

// Step notes that the next input has been made. It returns the share of a tick by which the
// following step should be longer, or shorter if it is negative.
func (f *Follower) Step() float64 {
	f.shift += f.stretch
	f.shifts[f.made%memory] = f.shift
	f.made++
	f.stretch = min(max((f.goal-f.shift)*gain, minStretch), maxStretch)
	return f.stretch
}

// Follow takes in a report, and returns false if it is out of date or about no recent input.
func (f *Follower) Follow(r Report) bool {
	if r.Input < max(f.newest, f.made-memory) || r.Input >= f.made {
		return false
	}
	f.newest = r.Input
	f.goal = f.shifts[r.Input%memory] + float64(min(r.Depth-r.Target, pacedSlack))
	return true
}
