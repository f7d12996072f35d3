package ack

import "time"

const (
	maxRepeats = 15
	// maxRecent is how many messages can be waiting for repeats.
	maxRecent = 64
	// packetOverhead is what IP, UDP and the session add to a payload, roughly.
	packetOverhead = 51
	// echoLateness is how late an echo can be and still be worth sending.
	echoLateness = 20 * time.Millisecond
)

// echoDelays are the times from a flush to its echoes.
var echoDelays = [...]time.Duration{3 * time.Millisecond, 7 * time.Millisecond, 12 * time.Millisecond}

// A repeater sends copies ahead of any known loss. The loss model says how many
// are wanted, and the pacer how many the path has room for.
type repeater struct {
	config          Redundancy
	model           lossModel
	repeats, echoes int

	recent deque[part] // reliable messages to repeat, oldest first
	// The unreliable messages of packet origin, which are echoed together or not
	// at all, since the receiver knows them only by that number.
	group       []*outgoing
	origin      uint64
	groupEchoes int

	flushedAt instant
	gap       time.Duration // the mean time between flushes
	echoed    int           // since then
	echoAt    instant
	bytes     uint64
}

// reset forgets what was learnt about the path.
func (r *repeater) reset() {
	r.model = lossModel{}
	r.plan()
}

// plan sets the depth from the loss model and the application's wishes.
func (r *repeater) plan() {
	repeats, echoes := r.model.depth(r.echoes)
	switch r.config.Mode {
	case Capped:
		repeats, echoes = min(repeats, r.config.Repeats), min(echoes, r.config.Echoes)
	case Fixed:
		repeats, echoes = r.config.Repeats, r.config.Echoes
	case Adaptive:
	}
	r.echoes = min(max(echoes, 0), len(echoDelays))
	r.repeats = min(max(repeats, r.echoes), maxRepeats)
}

// A copyPlan is the copies chosen for one packet.
type copyPlan struct {
	from  int // the oldest of recent to repeat
	group bool
	size  int  // an estimate; zero if there are none
	short bool // more were wanted than the path has room for
}

func (r *repeater) wanted(p *part) bool { return !p.stale() && p.m.repeats < r.repeats }

// choose picks the copies for packet n: the latest that fit both the packet's
// room and the funds, which are the bytes that the path can spare.
func (r *repeater) choose(now instant, n uint64, room, funds int, withGroup bool) copyPlan {
	for r.recent.len() > 0 && !r.wanted(r.recent.front()) {
		r.dropOldest()
	}
	plan := copyPlan{from: r.recent.len()}
	affordable := func(size int) bool {
		if r.config.Mode == Fixed || size <= funds {
			return true
		}
		plan.short = true
		return false
	}
	if withGroup && r.groupEchoes > 0 && n-r.origin < 1<<8 && now-r.flushedAt <= echoLateness {
		size, bound := 1, 1
		for _, m := range r.group {
			size, bound = size+len(m.data)+2, bound+len(m.data)+entryOverhead
		}
		if bound <= room && affordable(size) {
			plan.group, plan.size, room = true, size, room-(bound-size)
		}
	}
	for ; plan.from > 0; plan.from-- {
		if p := r.recent.at(plan.from - 1); r.wanted(p) {
			size := plan.size + len(p.m.data) + 1
			if size > room || !affordable(size) {
				break
			}
			plan.size = size
		}
	}
	return plan
}

// write packs the chosen copies, oldest first, and counts them and overhead. It returns
// that size if the application has fixed the copies, as then the pacer has no say in them.
func (r *repeater) write(p *packer, plan copyPlan, overhead int) (fixed int) {
	before := p.room()
	if plan.group {
		for _, m := range r.group {
			p.repeat(m)
		}
		r.groupEchoes--
	}
	for i := plan.from; i < r.recent.len(); i++ {
		if next := r.recent.at(i); r.wanted(next) {
			p.repeat(next.m)
		}
	}
	size := before - p.room() + overhead
	r.bytes += uint64(size)
	if r.config.Mode == Fixed {
		return size
	}
	return 0
}

// adopt takes on the messages that p has just put in packet n, and schedules
// their echoes.
func (r *repeater) adopt(p *packer, n uint64) {
	for _, m := range p.reliable {
		if m.repeats = 0; !m.recent && r.repeats > 0 {
			if r.recent.len() == maxRecent {
				r.dropOldest()
			}
			m.recent = true
			r.recent.push(wholeOf(m))
		}
	}
	if len(p.unreliable) > 0 || r.groupEchoes == 0 || p.now-r.flushedAt > echoLateness {
		for _, m := range r.group {
			p.out.pool.free(m)
		}
		r.group, r.origin, r.groupEchoes = append(r.group[:0], p.unreliable...), n, 0
		if len(r.group) > 0 {
			r.groupEchoes = r.echoes
		}
	}
	r.gap += (min(p.now-r.flushedAt, echoLateness) - r.gap) / 8
	r.flushedAt, r.echoed = p.now, 0
	r.scheduleEcho()
}

func (r *repeater) scheduleEcho() {
	r.echoAt = never
	if r.echoed < r.echoes {
		r.echoAt = r.flushedAt
		if !r.close() {
			r.echoAt += echoDelays[r.echoed]
		}
		r.echoed++
	}
}

// close reports whether echoes follow their flush without waiting. They do wait if
// flushes come so often that the next one may make them needless.
func (r *repeater) close() bool {
	return r.config.Mode != Fixed && r.model.spacing.close && r.sparse()
}

// sparse reports whether the echoes of a flush are over before the next.
func (r *repeater) sparse() bool { return r.gap > echoDelays[len(echoDelays)-1] }

// echoing reports whether a gap between flushes is to come, once their echoes have left.
func (r *repeater) echoing() bool { return r.echoAt != never && r.sparse() }

func (r *repeater) dropOldest() {
	if p := r.recent.pop(); !p.stale() {
		p.m.recent = false
	}
}

// cancel gives up the copies that are pending.
func (r *repeater) cancel() {
	for r.recent.len() > 0 {
		r.dropOldest()
	}
	r.groupEchoes, r.echoAt = 0, never
}
