package netsim

import "time"

// A wandering delay makes one move in each span, and now and then a spike.
const (
	wanderSpan    = 3 * time.Second
	spansPerSpike = 4
	minSpike      = 100 * time.Millisecond
	maxSpike      = 300 * time.Millisecond
)

// A wander is a seed's course of extra delay. It keeps no state, so every
// sender meets the same delay however much it sends.
type wander uint64

// The choices that a wander makes for each span.
type choice uint64

const (
	chooseLevel choice = iota
	chooseMove
	chooseStart
	chooseSpike
	chooseSpikeStart
	chooseSpikeLength
	chooseSpikeHeight
	choices
)

// The ways in which the delay gets from one span's level to the next one's.
const (
	moveStep  = iota // at once, as when a route changes
	moveRamp         // at a steady rate, as when somebody else fills a queue
	moveSwell        // smoothly, by way of the far end of the range
	moves
)

// at returns the extra delay at t: a level from 0 to reach, and perhaps a spike.
func (w wander) at(t, reach time.Duration) time.Duration {
	span, into := uint64(t/wanderSpan), t%wanderSpan
	return w.level(span, into, reach) + w.spike(span, into, reach)
}

func (w wander) level(span uint64, into, reach time.Duration) time.Duration {
	from := w.between(span, chooseLevel, 0, reach)
	to := w.between(span+1, chooseLevel, 0, reach)
	start := w.between(span, chooseStart, 0, wanderSpan/2)
	if into < start {
		return from
	}
	done, length := into-start, wanderSpan-start
	switch w.draw(span, chooseMove) % moves {
	case moveStep:
		return to
	case moveRamp:
		return from + part(to-from, done, length)
	default:
		crest := reach
		if from+to > reach {
			crest = 0
		}
		half := length / 2
		if done < half {
			return from + eased(crest-from, done, half)
		}
		return crest + eased(to-crest, done-half, length-half)
	}
}

// spike jumps up and then falls steadily, as when a radio retries and catches up.
func (w wander) spike(span uint64, into, reach time.Duration) time.Duration {
	if w.draw(span, chooseSpike)%spansPerSpike != 0 {
		return 0
	}
	start := w.between(span, chooseSpikeStart, 0, wanderSpan-maxSpike)
	length := w.between(span, chooseSpikeLength, minSpike, maxSpike)
	if into < start || into >= start+length {
		return 0
	}
	height := w.between(span, chooseSpikeHeight, reach/2, reach+reach/2)
	return height - part(height, into-start, length)
}

func (w wander) draw(span uint64, c choice) uint64 {
	return mix(uint64(w) ^ mix(span*uint64(choices)+uint64(c)))
}

func (w wander) between(span uint64, c choice, low, high time.Duration) time.Duration {
	return low + time.Duration(w.draw(span, c)%uint64(high-low+1))
}

// part returns done/length of whole.
func part(whole, done, length time.Duration) time.Duration {
	return time.Duration(float64(whole) * float64(done) / float64(length))
}

// eased is like part, but starts and ends slowly: it is 3x²-2x³ of whole.
func eased(whole, done, length time.Duration) time.Duration {
	squared := part(part(whole, done, length), done, length)
	return 3*squared - 2*part(squared, done, length)
}
