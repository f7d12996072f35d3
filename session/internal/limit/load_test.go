package limit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALoadMeterFollowsAChangeAndIgnoresAStall(t *testing.T) {
	const ms = time.Millisecond
	var m LoadMeter
	now := time.Unix(1, 0)
	run := func(span, period, work, late time.Duration) Load {
		for end := now.Add(span); now.Before(end); {
			now = now.Add(period)
			m.Woke(now.Add(-late), now)
			m.Worked(now.Add(-work), now)
		}
		return m.Load(now)
	}
	light := Load{Busy: 0.1, Lateness: ms}
	require.Equal(t, light, run(time.Second, 10*ms, ms, ms))
	require.Equal(t, light, run(500*ms, 500*ms, 500*ms, 500*ms))
	require.Equal(t, light, run(time.Second, 10*ms, ms, ms))
	require.Equal(t, Load{Busy: 0.9, Lateness: 20 * ms}, run(600*ms, 10*ms, 9*ms, 20*ms))
	require.Zero(t, m.Load(now.Add(2*idleAfter)))
}
