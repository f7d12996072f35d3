package ack

import "math"

const (
	// lossMemory is roughly how many packets a loss rate covers.
	lossMemory = 256
	// burstMemory is roughly how many losses the burstiness covers.
	burstMemory = 96
	// longestBurst is how much of one run of losses counts. No redundancy
	// bridges more, so an outage should not weigh on it for long.
	longestBurst = maxRepeats + 1
	// newPathPackets is how many packets a new path must carry to count as clean.
	// Until then, unless losses say otherwise, it gets newPathRepeats.
	newPathPackets = 128
	newPathRepeats = 8
	// Losses are taken to come in bursts until they show that they do not: the
	// model starts as if it had seen priorLosses, with priorAgain followed by another.
	priorLosses = 2
	priorAgain  = 0.7
	// residualLoss is the share of messages that may be left to resends.
	residualLoss = 2e-4
	// Echoes bring the share of messages that wait for the next flush to about 1%.
	oneEchoLoss = 0.012
	twoEchoLoss = 0.085
	// The second stays down to keptEchoLoss, since the measured loss varies by chance.
	keptEchoLoss = 0.07
	// A path is bursty if more than burstyAgain of its losses are followed by
	// another, and that is burstyMargin more than chance.
	burstyAgain  = 0.55
	burstyMargin = 0.2
	// Echoes follow their flush at once when closeLosses have shown that a loss says
	// nothing of the next packet. Each time that proves wrong, it takes four times as many.
	closeLosses     = 24
	mostCloseLosses = 1 << 14
)

// An average is the share of recent events that were hits.
type average struct{ hits, events float64 }

func (a *average) add(hit bool, memory float64) {
	if a.events++; hit {
		a.hits++
	}
	if a.events > memory {
		keep := memory / a.events
		a.hits, a.events = a.hits*keep, memory
		if a.hits < 1e-6 {
			a.hits = 0
		}
	}
}

// addHits is count hits in a row.
func (a *average) addHits(count, memory float64) {
	early := min(count, memory-a.events) // before the memory is full, nothing fades
	misses := (a.events - a.hits) * math.Pow(memory/(memory+1), count-early)
	a.events += early
	a.hits = a.events - misses
}

// retract takes back a recent hit that proved to be none.
func (a *average) retract() { a.hits = max(a.hits-1, 0) }

func (a *average) share() float64 { return a.hits / max(a.events, 1) }

// A lossModel learns from proven losses how often a packet is lost, and how often
// the one after it is lost too (a Gilbert model).
type lossModel struct {
	overall, again average
	run            int // losses in a row
	spacing        spacing
}

// A spacing decides whether echoes wait. Waiting lets a burst of loss pass, but where
// packets are lost one by one it only adds to the tail.
type spacing struct {
	close  bool
	losses int     // since the last change
	needed int     // before echoes may come close; zero means closeLosses
	apart  average // lossModel.again, as it was while they waited
}

// space reconsiders the spacing after a loss.
func (m *lossModel) space() {
	s := &m.spacing
	s.losses++
	needed := max(s.needed, closeLosses)
	loss := m.rate()
	excess := m.again.share() - loss
	// Chance explains three standard deviations.
	chance := 3 * math.Sqrt(loss*(1-loss)/max(m.again.events, 1))
	switch {
	case s.close && excess > chance:
		m.again = s.apart
		*s = spacing{needed: min(4*needed, mostCloseLosses)}
	case !s.close && s.losses >= needed && excess < chance/2:
		*s = spacing{close: true, needed: needed, apart: m.again}
	}
}

// observe takes the fate of each packet, in the order of sending.
func (m *lossModel) observe(lost bool) {
	if m.run < longestBurst || !lost {
		m.overall.add(lost, lossMemory)
		if m.run > 0 {
			m.again.add(lost, burstMemory)
		}
	}
	if !lost {
		m.run = 0
		return
	}
	m.run++
	m.space()
}

// rate returns the share of packets lost. The extra events keep the first few
// from counting for too much.
func (m *lossModel) rate() float64 { return m.overall.hits / (m.overall.events + 8) }

// depth returns the repeats and echoes that the path calls for, given the echoes so far.
func (m *lossModel) depth(had int) (repeats, echoes int) {
	loss := m.rate()
	again := max(loss, (m.again.hits+priorAgain*priorLosses)/(m.again.events+priorLosses))
	if loss > 2*residualLoss {
		repeats = int(min(math.Ceil(math.Log(residualLoss/loss)/math.Log(again)), maxRepeats))
	}
	if m.overall.events < newPathPackets && m.again.events < priorLosses {
		repeats = max(repeats, newPathRepeats)
	}
	switch {
	case again > burstyAgain && again > loss+burstyMargin && m.again.events > priorLosses:
		// An echo would fall into the same burst. Repeats end with the ack, so those
		// beyond a round trip cost nothing except in a burst.
		return min(2*repeats, maxRepeats), 0
	case loss > twoEchoLoss, had >= 2 && loss > keptEchoLoss:
		return repeats, 2
	case loss > oneEchoLoss:
		return repeats, 1
	}
	return repeats, 0
}
