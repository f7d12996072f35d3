package ack

import (
	"math"
	"time"
)

const (
	// A reading of loss covers a round trip, and at least readingPackets packets.
	readingPackets = 32
	// maxUsualLoss is the most loss that is ever put down to chance, and
	// usualLossError is about how far off the usual loss may be.
	maxUsualLoss   = 0.65
	usualLossError = 0.05
	// Thin traffic tries no loss short of heavyLoss, or a game would give up its copies
	// just as loss sets in.
	heavyLoss = 0.33
	// A run of losses that was sent in less than shortestOutage is one burst.
	shortestOutage = 5 * time.Millisecond
)

// usualLoss is the share of packets that the path loses when it is not overloaded.
// Only loss beyond it is a sign of a queue that overflows.
type usualLoss struct{ average }

func (u *usualLoss) observe(lost bool) {
	u.add(lost, lossMemory)
	u.hits = min(u.hits, u.events*maxUsualLoss)
}

// follow moves towards a reading's loss: slowly, once it rests on enough packets,
// or an overflow that sets in gradually would become usual.
func (u *usualLoss) follow(r *reading) {
	weight := 1.0 / 32
	if u.events < lossMemory {
		weight = 0.5
	}
	u.set(u.share()+weight*(r.loss()-u.share()), min(u.events+float64(r.packets), lossMemory))
}

func (u *usualLoss) set(loss, events float64) {
	u.average = average{hits: min(loss, maxUsualLoss) * events, events: events}
}

// exceeded reports whether losing such a share of so many packets is more than three
// standard deviations above the usual. That is less certain while it rests on few packets.
func (u *usualLoss) exceeded(loss float64, packets int) bool {
	p := max((u.hits+2)/(u.events+8), 0.08)
	variance := p * (1 - p) * (1/float64(packets) + 1/(u.events+16))
	return loss > u.share()+3*math.Sqrt(variance)
}

// likelyExceeded is a looser test, for when a queue is known to be long.
func (u *usualLoss) likelyExceeded(loss float64, packets int) bool {
	p := u.share()
	return loss > p+usualLossError+2*math.Sqrt(p*(1-p)/float64(max(packets, 1)))
}

// passed returns the bytes that went through the bottleneck between two samples.
// Packets lost by chance count, since they may have taken their turn at it.
func (u *usualLoss) passed(from, to sample) float64 {
	if u.exceededBetween(from, to) {
		return u.survivors(from, to)
	}
	return float64(to.sent - from.sent)
}

func (u *usualLoss) exceededBetween(from, to sample) bool {
	return to.number > from.number && u.exceeded(lossBetween(from, to), int(to.number-from.number))
}

// survivors is passed, for a queue that is known to overflow.
func (u *usualLoss) survivors(from, to sample) float64 {
	return min(float64(to.acked-from.acked)/(1-u.share()), float64(to.sent-from.sent))
}

func lossBetween(from, to sample) float64 {
	if to.sent == from.sent {
		return 0
	}
	return 1 - float64(to.acked-from.acked)/float64(to.sent-from.sent)
}

// A reading is the fate of consecutive packets.
type reading struct {
	from, to        instant
	packets, lost   int
	bytes           int
	runs            int
	run, longestRun int // of losses
	runFrom         instant
	longestRunTook  time.Duration // to send
}

func (r *reading) add(s *sending) {
	if r.packets == 0 {
		r.from = s.at
	}
	r.to = s.at
	r.packets++
	r.bytes += s.size
	if !s.lost {
		r.run = 0
		return
	}
	r.lost++
	if r.run == 0 {
		r.runs++
		r.runFrom = s.at
	}
	r.run++
	if r.run > r.longestRun {
		r.longestRun, r.longestRunTook = r.run, s.at-r.runFrom
	}
}

func (r *reading) complete(rtt time.Duration, packets int) bool {
	return r.packets >= packets && r.to-r.from >= max(rtt, leastSpan)
}

// loss counts the longest run as one loss. An outage makes one run, and overflow many.
func (r *reading) loss() float64 {
	outage := max(r.longestRun-1, 0)
	return float64(r.lost-outage) / float64(max(r.packets-outage, readingPackets/4))
}

// chances returns how many independent draws the reading is worth: losses that come
// in runs vary more than those that come alone.
func (r *reading) chances() int {
	if r.lost == 0 {
		return r.packets
	}
	return max(r.packets*r.runs/r.lost, 1)
}

func (r *reading) rate() float64 { return float64(r.bytes) / (r.to - r.from).Seconds() }

// lossOfBursts is loss for traffic that leaves in bursts. The tail of a burst that
// overflows a queue is a long run too, but unlike an outage it takes no time to send.
func (r *reading) lossOfBursts() float64 {
	if r.longestRunTook < shortestOutage {
		return float64(r.lost) / float64(r.packets)
	}
	return r.loss()
}

// An overflowWatch finds the bottlenecks that drop packets without queueing them first.
// Its trial sends a little less than what got through, for one reading. Loss that
// stays is chance after all.
type overflowWatch struct {
	usual  usualLoss
	proven float64 // loss that a trial has shown to be chance
	latest float64 // loss in the last reading
	trial  lossTrial

	reading reading
	from    instant // packets sent before this are not read
}

type lossTrial struct {
	loss    float64 // that began it
	arrival float64 // bytes a second that got through
	thin    bool    // it cuts only copies
}

func (t lossTrial) rate() float64 { return t.arrival * startShare }

// A lossVerdict is what became of the loss during a trial.
type lossVerdict uint8

const (
	lossStayed lossVerdict = iota
	lossEased              // but is still too much, so the rate is too
	lossGone
)

// read takes the fate of a packet, and returns a reading once it is complete. Those of
// thin traffic are longer, as a wrong verdict would cost it its copies.
func (o *overflowWatch) read(s *sending, rtt time.Duration, thin bool) (r reading, complete bool) {
	if s.at < o.from {
		return reading{}, false
	}
	o.reading.add(s)
	packets := readingPackets
	if thin {
		packets *= 2
	}
	if !o.reading.complete(rtt, packets) {
		return reading{}, false
	}
	r = o.reading
	o.reading = reading{}
	o.latest = r.loss()
	return r, true
}

// throughShare returns how much of what is being sent gets through the bottleneck.
func (o *overflowWatch) throughShare() float64 {
	return min((1-o.latest)/(1-o.usual.share()), 1)
}

func (o *overflowWatch) restart(now instant) {
	o.reading = reading{}
	o.from = now
}

func (o *overflowWatch) excessive(r *reading) bool {
	return o.usual.exceeded(r.loss()-usualLossError, r.chances())
}

// heavy reports whether such a loss is to be tried, however usual it has become.
func (o *overflowWatch) heavy(loss float64) bool {
	return loss > max(heavyLoss, o.proven+2*usualLossError)
}

// doubtUsual lowers a usual loss that has followed a heavy one upwards.
func (o *overflowWatch) doubtUsual() { o.usual.set(max(heavyLoss*2/3, o.proven), lossMemory) }

// forgetUnproven takes the usual loss back to what a trial has shown to be chance.
func (o *overflowWatch) forgetUnproven() { o.usual.set(o.proven, lossMemory) }

// startTrial begins a trial of the reading r, of which the share missing did not get through.
func (o *overflowWatch) startTrial(now instant, r *reading, missing float64, thin bool) {
	o.trial = lossTrial{loss: r.loss(), arrival: r.rate() * (1 - missing) / (1 - o.usual.share()), thin: thin}
	o.restart(now)
}

// conclude takes the reading made during a trial, and learns the usual loss from it.
func (o *overflowWatch) conclude(r *reading) lossVerdict {
	loss, usual := r.loss(), o.usual.share()
	switch {
	case loss > (o.trial.loss+usual)/2 && loss < maxUsualLoss:
		o.proven = min(loss, o.trial.loss)
		o.usual.set(o.proven, lossMemory)
		return lossStayed
	case o.excessive(r):
		return lossEased
	}
	o.usual.set(min(usual, (usual+loss)/2), o.usual.events)
	return lossGone
}
