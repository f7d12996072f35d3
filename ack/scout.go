package ack

import (
	"cmp"
	"time"
)

const (
	// A train holds what the rate under test carries in trainTime, within these sizes,
	// and has at least trainPackets packets.
	trainTime                   = 28 * time.Millisecond
	shortestTrain, longestTrain = 2000, 192 << 10
	trainPackets                = 20
	// A train of fewer bytes than soundTrain can be fooled by jitter.
	soundTrain = 24 << 10
	// A train that shows room for roomGain times its rate leads to a faster one, by at
	// most leapGain. Otherwise, agreeingTrains in a row settle on a capacity, or more
	// until their spread is noiseRatio times the noise.
	roomGain, leapGain = 1.4, 4
	agreeingTrains     = 3
	noiseRatio         = 30
	// With no urgent traffic to protect, what a train finds is used at once, up to soloLeapGain times its rate.
	soloLeapGain = 32
)

// A train is bulk packets sent back to back.
type train struct {
	size     int // zero if there is none
	sentAt   instant
	from, to uint64 // its bytes, among all those sent
	solo     bool   // no urgent traffic would wait in a queue

	// Its spread is measured from a third of the way in. By then, jitter has had most
	// of its effect on packets that keep their order.
	early, late sample
}

// spread returns how long the bottleneck took for how many bytes. Those are zero if
// too little of the train was heard of.
func (t *train) spread(usual *usualLoss, noise time.Duration) (bytes float64, took time.Duration) {
	start := max(t.early.sent, t.from)
	if t.early == (sample{}) || t.late.sent < start+uint64(t.size)/3 {
		return 0, 0
	}
	inTrain := float64(t.late.sent-start) / float64(t.late.sent-t.early.sent)
	// Stamps are coarse, so err on the slow side. Jitter widens the spread by itself.
	slack := max(stampUnit-noise/4, stampUnit/2)
	return usual.passed(t.early, t.late) * inTrain, max(t.late.delay-t.early.delay, 0) + slack
}

// A finding is what a train has shown.
type finding uint8

const (
	nothingNew finding = iota
	roomToSpare
	nearCapacity // more trains will measure it better
	atCapacity
)

// A scout finds the bottleneck's rate for bulk, with one train in each round trip.
// The bottleneck spreads a train out, which shows its rate however far above ours that
// is. Its queue is gone in a moment, where doubling the rate would overshoot by a whole
// round trip, and urgent messages would wait in that.
type scout struct {
	train    train
	answered bool // a train has come back since bulk started
	// dropped counts the trains in a row that were lost. Two show a queue too small for them.
	dropped int
	// What was learnt lasts until bulk has paused for bottleneckLife.
	knownUntil instant
	series
}

// A series is what consecutive trains have found.
type series struct {
	// start is the rate before the first train. Trains vary too much to show that it is
	// a little too high, so that is left to a trial.
	start float64
	// rate is what the last train found, and the next one tests. proven is safe to keep
	// up meanwhile: after a short train, it is no more than that one tested.
	rate, proven float64
	// extra lengthens the next train when the last was spread too little to stand out from jitter.
	extra time.Duration

	// The trains in a row that found no room to spare, taken together.
	agreed int
	bytes  float64
	took   time.Duration
}

func (s *scout) out() bool { return s.train.size > 0 }

// trainSize returns the size of the next train, given the rate that is allowed already.
func (s *scout) trainSize(allowed float64) int {
	return int(min(max(max(s.rate, allowed)*(trainTime+s.extra).Seconds(), shortestTrain), longestTrain))
}

func (s *scout) launch(now instant, allowed float64, sent uint64, latest sample) {
	s.train = train{size: s.trainSize(allowed), sentAt: now, from: sent, to: sent, early: latest}
	s.rate = max(s.rate, allowed)
	s.start = cmp.Or(s.start, allowed)
}

// loading reports whether the next bulk packet belongs to the train.
func (s *scout) loading(now instant) bool {
	t := &s.train
	return s.out() && now-t.sentAt < timerSlack && t.to-t.from < uint64(t.size)
}

// disturbs reports whether a packet sent at the given time met the latest train's queue.
func (s *scout) disturbs(sentAt instant) bool {
	t := &s.train
	return t.to > t.from && sentAt >= t.sentAt && sentAt < t.sentAt+trainTime
}

// observe takes every sample while a train is out, and reports whether it is over.
func (s *scout) observe(latest sample) (over bool) {
	t := &s.train
	switch {
	case latest.sent <= t.from+uint64(t.size)/3:
		t.early = latest
	case latest.sent <= t.to:
		t.late = latest
	}
	return latest.sent >= t.to
}

// conclude ends the train, on the sample that showed it to be over.
func (s *scout) conclude(last sample, usual *usualLoss, noise time.Duration) finding {
	bytes, took := s.train.spread(usual, noise)
	sound, leap := s.train.size >= soundTrain, float64(leapGain)
	if s.train.solo {
		sound = true
		leap = soloLeapGain
	}
	s.train.size = 0
	s.answered = true
	if bytes > 0 {
		s.dropped = 0
		return s.add(bytes, took, noise, sound, leap)
	}
	if usual.exceededBetween(s.train.early, last) {
		s.dropped++
	}
	return nothingNew
}

// recall gives up the train that is out, and what earlier ones found.
func (s *scout) recall() {
	s.train.size = 0
	s.series = series{}
}

// add takes the spread of a train.
func (s *series) add(bytes float64, took, noise time.Duration, sound bool, leap float64) finding {
	s.bytes += bytes
	s.took += took
	tested, found := s.rate, nearCapacity
	atLeast := s.bytes / (s.took + stampUnit + noise/2).Seconds() * startShare
	if atLeast > tested*roomGain {
		*s = series{start: s.start, rate: min(atLeast, tested*leap)}
		found = roomToSpare
	} else if s.agree(noise) {
		found = atCapacity
	}
	s.extra = 0
	if took < trainTime*3/5 {
		s.extra = 3 * noise
	}
	s.proven = min(s.rate, tested)
	if sound && found == roomToSpare || found == atCapacity {
		s.proven = s.rate
	}
	return found
}

// agree takes the rate from the trains so far, and reports whether they are enough.
func (s *series) agree(noise time.Duration) bool {
	rate := s.bytes / (s.took + noise/2).Seconds() * startShare
	if rate > s.rate*outgrown {
		// Still rising: the earlier trains were too short to count in full.
		s.bytes /= 2
		s.took /= 2
	} else {
		s.agreed++
	}
	if rate > s.start/2 {
		rate = max(rate, s.start*startShare)
	}
	s.rate = rate
	return s.agreed >= agreeingTrains && s.took >= noiseRatio*noise
}

func (s *series) capacity() float64 { return s.bytes / s.took.Seconds() }
