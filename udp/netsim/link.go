package netsim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Direction is one way of a link, or a set of them.
type Direction uint8

// Up leads away from a player, Down towards one.
const (
	Up Direction = 1 << iota
	Down
	Both = Up | Down
)

// How long a reordered packet is held back: enough, mostly, for the next packet
// of a 60 Hz stream to pass it.
const (
	minHold = 5 * time.Millisecond
	maxHold = 40 * time.Millisecond
)

// Fate is what a link does with one packet.
type Fate struct {
	// Copies is how many times the packet arrives: 0, 1 or 2.
	Copies int
	// At holds the time at which each copy arrives.
	At [2]time.Duration
	// Queued is how long the packet waited for its turn at the bottleneck. It
	// is also set for a packet that was lost afterwards.
	Queued time.Duration
	// Overflow reports that the packet was dropped because the queue was full.
	Overflow bool
}

// A Link applies a Profile to one direction of traffic. It does no I/O and
// reads no clock: times are offsets from the link's start.
type Link struct {
	profile Profile
	dir     Direction
	seed    uint64
	chance  *rand.Rand
	outages outages
	wander  wander
	last    time.Duration // the latest in-order arrival

	// The bottleneck: when it next falls idle and, under a trace, how many
	// bytes of the whole repeated trace are used or gone by.
	idle   time.Duration
	offset int64
}

// NewLink returns the Up or the Down direction of a link. The two directions of
// one seed are independent, except that they play the same recorded Delays.
func NewLink(p Profile, dir Direction, seed uint64) *Link {
	l := &Link{dir: dir, seed: seed, chance: newRand(seed, uint64(dir)), wander: wander(mix(seed) ^ uint64(dir))}
	l.setProfile(p)
	return l
}

// setProfile changes the link under traffic; later packets stay behind those in
// flight.
func (l *Link) setProfile(p Profile) {
	if err := p.checkRanges(); err != nil {
		panic(fmt.Errorf("netsim: %w", err))
	}
	if p.Trace != l.profile.Trace {
		l.offset = 0
	}
	l.profile = p
	l.outages = outages{share: p.Outage, mean: max(cmp.Or(p.OutageMean, defaultOutageMean), minOutageMean)}
	if p.Outage > 0 {
		l.outages.chance = newRand(l.seed, uint64(l.dir)<<8)
	}
}

// Send decides the fate of an IP packet of size bytes that enters the link at
// now, which must not be earlier than in the call before.
func (l *Link) Send(now time.Duration, size int) Fate {
	p := &l.profile
	queued, leaves, ok := l.bottleneck(now, int64(size))
	if !ok {
		return Fate{Overflow: true}
	}
	if l.outages.dark(leaves) || l.happens(p.Loss) {
		return Fate{Queued: queued}
	}
	at := leaves + l.delay(leaves)
	if p.Jitter > 0 {
		at += l.between(-p.Jitter, p.Jitter)
	}
	at = max(at, leaves, l.last)
	if l.happens(p.Reorder) {
		at += l.between(minHold, maxHold)
	} else {
		l.last = at
	}
	if l.happens(p.Duplicate) {
		return Fate{Copies: 2, At: [2]time.Duration{at, at}, Queued: queued}
	}
	return Fate{Copies: 1, At: [2]time.Duration{at}, Queued: queued}
}

// delay returns the delay, before jitter, of a packet that sets out at t.
func (l *Link) delay(t time.Duration) time.Duration {
	p := &l.profile
	delay := p.Delay
	if p.Delays != nil {
		delay = p.Delays.oneWay(t, l.seed)
	}
	if p.Wander > 0 {
		delay += l.wander.at(t, p.Wander)
	}
	return delay
}

// bottleneck queues a packet, and returns its wait and when its last byte leaves.
func (l *Link) bottleneck(now time.Duration, size int64) (queued, leaves time.Duration, ok bool) {
	switch p := &l.profile; {
	case p.Trace != nil:
		s := p.Trace.up
		if l.dir == Down {
			s = p.Trace.down
		}
		end := max(l.offset, s.first(now)*slotBytes) + max(size, 1)
		leaves = s.at((end - 1) / slotBytes)
		if p.Queue > 0 && leaves-now > p.Queue {
			return 0, 0, false
		}
		l.offset = end
		return leaves - now, leaves, true
	case p.Rate > 0:
		queued = max(l.idle-now, 0)
		if queued > cmp.Or(p.Queue, defaultQueue) {
			return 0, 0, false
		}
		l.idle = now + queued + time.Duration(size*8*int64(time.Second)/p.Rate)
		return queued, l.idle, true
	default:
		return 0, now, true
	}
}

func (l *Link) happens(probability float64) bool {
	return probability > 0 && l.chance.Float64() < probability
}

func (l *Link) between(low, high time.Duration) time.Duration {
	return low + time.Duration(l.chance.Int64N(int64(high-low)+1))
}

// minOutageMean bounds the spells that a link has to draw for each second.
const minOutageMean = 100 * time.Microsecond

// outages alternates bright and dark spells. It has a generator of its own, so
// every sender meets the same spells however much it sends.
type outages struct {
	share      float64
	mean       time.Duration
	chance     *rand.Rand
	start, end float64 // the current or next dark spell, in nanoseconds
}

func (o *outages) dark(t time.Duration) bool {
	if o.share <= 0 || o.share >= 1 {
		return o.share >= 1
	}
	// The conversions forbid fused multiply-adds, which differ between CPUs.
	for mean := float64(o.mean); o.end <= float64(t); {
		o.start = o.end + float64(o.chance.ExpFloat64()*mean*(1-o.share)/o.share)
		o.end = o.start + float64(o.chance.ExpFloat64()*mean)
	}
	return float64(t) >= o.start
}

// newRand returns one of a seed's independent generators.
func newRand(seed, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(mix(seed), mix(mix(seed)^stream)))
}

// mix is SplitMix64's step. It spreads the neighbouring seeds that tests use.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// duplex is both directions of a link.
type duplex struct{ up, down *Link }

func newDuplex(p Profile, seed uint64) duplex {
	return duplex{NewLink(p, Up, seed), NewLink(p, Down, seed)}
}

func (d duplex) setProfile(p Profile) {
	d.up.setProfile(p)
	d.down.setProfile(p)
}
