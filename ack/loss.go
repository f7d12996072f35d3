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
	// trialPackets is how many packets a new path must carry to count as clean.
	trialPackets = 128
	// residualLoss is the share of messages that may be left to resends.
	residualLoss = 2e-4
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

// retract takes back a recent hit that proved to be none.
func (a *average) retract() { a.hits = max(a.hits-1, 0) }

func (a *average) share() float64 { return a.hits / max(a.events, 1) }

// A lossModel learns from proven losses how often a packet is lost, and how often
// the one after it is lost too (a Gilbert model).
type lossModel struct {
	overall, again average
	run            int // losses in a row
}

// observe takes the fate of each packet, in the order of sending.
func (m *lossModel) observe(lost bool) {
	if m.run < longestBurst || !lost {
		m.overall.add(lost, lossMemory)
		if m.run > 0 {
			m.again.add(lost, burstMemory)
		}
	}
	if m.run++; !lost {
		m.run = 0
	}
}

// depth returns the repeats and echoes that the path calls for.
func (m *lossModel) depth() (repeats, echoes int) {
	// The extra events keep the first few packets from counting for too much.
	loss := m.overall.hits / (m.overall.events + 8)
	again := max(loss, (m.again.hits+2*loss)/(m.again.events+2))
	if loss > 2*residualLoss {
		repeats = int(min(math.Ceil(math.Log(residualLoss/loss)/math.Log(again)), maxRepeats))
	}
	if m.overall.events < trialPackets {
		repeats = max(repeats, 2)
	}
	switch {
	case again > 0.5 && again > loss+0.2:
		return repeats, 0 // an echo would fall into the same burst
	case loss > 0.1:
		return repeats, 2
	case loss > 0.012:
		return repeats, 1
	}
	return repeats, 0
}
