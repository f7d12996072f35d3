package ack

import "time"

const (
	// The ratio of redundant to fresh bytes starts at initialRatio and rises by
	// ratioGrowth a second while the path shows no queue.
	initialRatio = 1.0
	maxRatio     = 8.0
	ratioGrowth  = 1.5
	// Once it has built a queue it creeps, and regains its pace over cautionTime.
	creepGrowth = 0.03
	cautionTime = 20 * time.Second
	// shedQueue is the queueing delay at which redundancy is cut.
	shedQueue = 10 * time.Millisecond
	// maxEarning caps the size for which a packet earns, so that heavy traffic is
	// not multiplied as light traffic is.
	maxEarning = 256
)

// An allowance keeps redundancy from building a queue. Each fresh packet earns
// bytes for copies. Its repeats have the first call on them, so when the ratio
// falls, echoes go before repeats do.
type allowance struct {
	ratio         float64
	funds         int
	fresh, copied float64 // recent bytes, for the ratio really in use
	updatedAt     instant
	cutAt         instant // zero before the first cut
}

func newAllowance() allowance { return allowance{ratio: initialRatio} }

func (a *allowance) earn(size int) {
	size = min(size, maxEarning)
	earned := int(a.ratio * float64(size))
	a.funds = min(a.funds, max(earned, size)) + earned
	a.fresh, a.copied = a.fresh*7/8+float64(size), a.copied*7/8
}

func (a *allowance) spend(size int) {
	a.funds = max(a.funds-size, 0)
	a.copied += float64(size)
}

// update adjusts the ratio on the ack of a packet sent at sentAt.
func (a *allowance) update(now, sentAt instant, queue time.Duration) {
	elapsed := min(now-a.updatedAt, 100*time.Millisecond)
	a.updatedAt = now
	switch {
	case queue <= shedQueue/2:
		growth := ratioGrowth
		if a.cutAt > 0 {
			calm := min(float64(now-a.cutAt)/float64(cautionTime), 1)
			growth = creepGrowth + calm*calm*calm*ratioGrowth
		}
		a.ratio = min(a.ratio+growth*elapsed.Seconds(), maxRatio)
	case queue > shedQueue && sentAt > a.cutAt && a.copied > a.fresh/16:
		used := min(a.ratio, a.copied/a.fresh)
		a.ratio, a.funds, a.cutAt = max((1+used)*0.75-1, 0), 0, now
	}
}
