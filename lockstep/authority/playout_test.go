package authority_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
)

var hitchPacings = []pacing{
	{link: "clean"}, {link: "clean", catchUp: 1}, {link: "clean", catchUp: 200}, {link: "loss5", frames: 60},
	{link: "loss5,delay=100ms", drift: 0.005, frames: 30}, {link: "clean", tickRate: 30}, {link: "clean", tickRate: 128},
}

// hitch stops one side for a while, and checks drawn time from half a second after that.
func (p *paced) hitch(wakes *time.Duration, d time.Duration) {
	usual := p.behind
	*wakes = p.Elapsed() + d
	p.Run(d + time.Second/2)
	for range 100 {
		require.InDelta(p.t, usual, p.behind, 3, "after a hitch of %v", d)
		p.Run(20 * time.Millisecond)
	}
}

func TestDrawnTimeIsRightHalfASecondAfterAHostsHitch(t *testing.T) {
	eachPacing(t, hitchPacings, func(t *testing.T, p *paced) {
		for _, ms := range []int{80, 200, 300, 350} {
			p.hitch(&p.hostWakes, time.Duration(ms)*time.Millisecond)
		}
		assert.Zero(t, p.back)
		for _, ms := range []int{420, 500, 600, 1000, 3000} {
			p.hitch(&p.hostWakes, time.Duration(ms)*time.Millisecond)
		}
	})
}

func TestDrawnTimeIsRightHalfASecondAfterAClientsHitch(t *testing.T) {
	eachPacing(t, hitchPacings, func(t *testing.T, p *paced) {
		for _, ms := range []int{80, 200, 350, 500, 1000, 3000} {
			p.hitch(&p.clientWakes, time.Duration(ms)*time.Millisecond)
		}
		assert.Zero(t, p.back)
	})
}

func TestAHostThatLostTimeIsNeverDrawnRetracingItsWay(t *testing.T) {
	for lost := range lockstep.Tick(100) {
		w := &watched{tick: 200}
		w.run(30, w.late(0))
		w.run(int(lost), w.late())
		var shown authority.Moment
		for range 60 {
			w.run(1, w.late(lost))
			picture := min(w.drawn, authority.MomentOf(w.tick-lost)) // nothing is extrapolated
			require.GreaterOrEqual(t, picture, shown, "%d ticks lost", lost)
			shown = picture
		}
		assert.InDelta(t, float64(8+lost), w.behind(), 0.2, "%d ticks lost", lost)
	}
}

func TestDrawnTimeLeapsToTheHostAfterASleepThatOurClockMissed(t *testing.T) {
	const slept = 60 * 3600
	w := &watched{tick: 200}
	w.run(30, w.late(0))
	w.run(1, w.late(-slept))
	assert.InDelta(t, 8-slept, w.behind(), 0.1)
}

func TestDrawnTimeRunsEvenlyOverUnevenLinks(t *testing.T) {
	eachPacing(t, []pacing{
		{link: "loss5", frames: 60}, {link: "loss20", frames: 60}, {link: "wander", frames: 60}, {link: "delay=80ms,jitter=40ms", frames: 60},
	}, func(t *testing.T, p *paced) {
		const frames = 1800
		uneven := 0
		for range frames {
			before := p.drawn
			p.Run(period)
			if speed := float64(p.drawn-before) / float64(authority.MomentOf(1)); speed < 0.89 || speed > 1.11 {
				uneven++
			}
		}
		assert.Less(t, uneven, frames/100)
	})
}
