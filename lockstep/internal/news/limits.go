package news

import "time"

const (
	// News takes one part in linkShares of a link whose limit is known, since a short
	// message may be repeated a few times under loss. The rates are in bytes a second.
	linkShares = 8
	leastRate  = 512
	mostRate   = 32 << 10
	// On any other link, a flood starts at firstRate and grows by one part in growthShares
	// each second. The link then meets its limit with a short queue.
	firstRate    = 8 << 10
	growthShares = 8
	// Each lossStep of loss, in a thousand, costs about one more copy of every message.
	lossStep = 40
	// galleryRate is for all the spectators' chat together: some twenty short lines.
	galleryRate = 2 << 10
	// burstTime is how far ahead of its rate a bucket may be spent.
	burstTime = 50 * time.Millisecond
	// overhead is about what a message takes beside its body, with its part of a packet.
	overhead = 64
	// The largest news that gets copies ahead of loss, on a link that has met no limit
	// and on one that has.
	maxCopied        = 160
	maxCopiedIfTight = 64
)

// A Link is what is known of a member's connection.
type Link struct {
	Capacity int // in bytes a second, or 0 if it has met no limit
	Loss     int // in a thousand
}

// AffordsCopies reports whether news of that size may be repeated ahead of loss. The copies
// of one long line would fill a thin link for most of a second, however rare such lines were.
func (l Link) AffordsCopies(size int) bool {
	return size <= maxCopiedIfTight || l.Capacity == 0 && size <= maxCopied
}

// A share is the part of a link that news may take. The zero value is open.
type share struct {
	bucket
	gained int // by the present flood, beyond firstRate
}

func (s *share) spend(now time.Duration, size int, link Link) {
	if now > s.paidAt { // the flood is over
		s.gained = 0
	}
	s.gained = min(s.gained+size/growthShares, mostRate-firstRate)
	rate := (firstRate + s.gained) * lossStep / (lossStep + link.Loss)
	if link.Capacity != 0 {
		rate = min(rate, link.Capacity/linkShares)
	}
	s.bucket.spend(now, size, max(rate, leastRate))
}

// A bucket spaces messages by their size. The zero value is open.
type bucket struct{ paidAt time.Duration }

func (b *bucket) openAt() time.Duration { return b.paidAt - burstTime }

func (b *bucket) spend(now time.Duration, size, rate int) {
	b.paidAt = max(b.paidAt, now) + time.Duration(size)*time.Second/time.Duration(rate)
}
