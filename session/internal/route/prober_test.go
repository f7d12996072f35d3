package route

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session/internal/timing"
)

// A probed is a Prober on a path that answers its pings at once, or not at all.
type probed struct {
	Prober
	now      time.Time
	fallback WebSocketState
	pings    int
}

func newProbed() *probed {
	return &probed{Prober: NewProber(start), now: start, fallback: WebSocketWorking}
}

// run goes on for d, or until the health changes, and returns how long it ran.
func (p *probed) run(d time.Duration, answering bool) time.Duration {
	began, health := p.now, p.Health()
	for ; p.now.Sub(began) < d; p.now = p.now.Add(ms) {
		a := timing.Agenda{Now: p.now}
		c := Conditions{CanSendDatagrams: true, FailedSince: p.FailedSince(), WebSocket: p.fallback, Confirmed: p.now}
		if token, due := p.Ping(&a, c); due {
			p.pings++
			if answering {
				p.Ponged(p.now, token)
			}
		}
		p.Judge(&a, c)
		if p.Health() != health {
			break
		}
	}
	return p.now.Sub(began)
}

func TestOneAnswerIsEnoughAtFirstAndSilenceEndsIt(t *testing.T) {
	p := newProbed()
	require.Equal(t, Untried, p.Health())
	assert.Zero(t, p.run(time.Minute, true))
	require.Equal(t, Healthy, p.Health())
	assert.Equal(t, failAfter, p.run(time.Minute, false))
	assert.Equal(t, Failed, p.Health())
	assert.Equal(t, start.Add(failAfter/2), p.FailedSince())
}

func TestAcksSpareThePings(t *testing.T) {
	p := newProbed()
	p.run(time.Minute, true)
	for range 100 {
		p.Answered(p.now)
		p.run(quietAfter-ms, false)
	}
	assert.Equal(t, 1, p.pings)
	assert.Equal(t, Healthy, p.Health())
}

func TestTheTrialDoublesUntilDatagramsHaveBeenStable(t *testing.T) {
	p := newProbed()
	p.run(time.Minute, true)
	trial := func() time.Duration {
		p.run(time.Minute, false)
		return p.run(time.Minute, true)
	}
	for _, want := range []time.Duration{500 * ms, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, maxTrial, maxTrial} {
		assert.InDelta(t, want, trial(), float64(searchPing))
	}
	p.run(stableFor, true)
	assert.InDelta(t, minTrial, trial(), float64(searchPing))

	p.fallback = WebSocketStalled
	assert.LessOrEqual(t, trial(), searchPing, "there is no trial without a fallback")
}

func TestPingsSlowDownOnlyWhileTheWebSocketWorks(t *testing.T) {
	for fallback, want := range map[WebSocketState]int{WebSocketWorking: 20, WebSocketDown: 100} {
		p := newProbed()
		p.fallback = fallback
		p.run(searchFor+time.Second, false)
		p.pings = 0
		p.run(10*time.Second, false)
		assert.Equal(t, want, p.pings)
	}
}

func TestALongPathGetsLongerToAnswer(t *testing.T) {
	p := newProbed()
	p.now = start.Add(time.Second)
	p.Ponged(p.now, 0)
	p.Ponged(p.now, math.MaxUint64/2) // no ping had this token
	require.Equal(t, time.Second, p.RTT())
	p.run(time.Minute, false)
	assert.Equal(t, 1400*ms, p.run(time.Minute, false))
}
