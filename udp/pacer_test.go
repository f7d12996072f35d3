package udp

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// offer gives a pacer a second of evenly spaced packets, from senders who take turns. It returns the
// reads that they needed and the longest that one waited.
func offer(p *pacer, start time.Time, perSecond, senders int) (reads int, longest time.Duration) {
	arrival := func(i int) time.Time { return start.Add(time.Second * time.Duration(i) / time.Duration(perSecond)) }
	for i := 0; i < perSecond; reads++ {
		now := p.next
		if !p.gathering && arrival(i).After(now) {
			now = arrival(i)
		}
		var batch []Packet
		for ; i < perSecond && !arrival(i).After(now) && len(batch) < mostGathered; i++ {
			batch = append(batch, Packet{Remote: netip.AddrPortFrom(netip.IPv6Loopback(), uint16(i%senders))})
			longest = max(longest, now.Sub(arrival(i)))
		}
		p.took(now, batch, len(batch) == mostGathered)
	}
	return reads, longest
}

var epoch = time.Unix(1000, 0)

func TestOnlyACrowdIsMadeToWait(t *testing.T) {
	for name, c := range map[string]struct{ perSecond, senders int }{
		"a room of 16":                  {16 * 60, 16},
		"one fast conversation":         {30_000, 1},
		"a flood fills its own batches": {100_000, 200},
	} {
		_, longest := offer(&pacer{interval: time.Millisecond}, epoch, c.perSecond, c.senders)
		assert.Zero(t, longest, name)
	}
}

func TestACrowdIsReadOnceAnIntervalUntilItLeaves(t *testing.T) {
	p := &pacer{interval: time.Millisecond}
	offer(p, epoch, 12_000, 200)
	reads, longest := offer(p, epoch.Add(time.Second), 12_000, 200)
	assert.InDelta(t, 1000, reads, 1)
	assert.LessOrEqual(t, longest, time.Millisecond)

	offer(p, epoch.Add(2*time.Second), 120, 2)
	reads, longest = offer(p, epoch.Add(3*time.Second), 120, 2)
	assert.Equal(t, 120, reads)
	assert.Zero(t, longest)
}

func TestABacklogIsReadAtOnce(t *testing.T) {
	p := &pacer{interval: time.Millisecond, gathering: true, since: epoch}
	p.took(epoch, make([]Packet, 64), true)
	assert.Equal(t, epoch, p.next)
}
