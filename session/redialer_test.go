package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session/internal/timing"
)

func TestTheWaitToResumeDoublesUpToASecond(t *testing.T) {
	now := time.Unix(1000, 0)
	var r redialer
	for _, want := range []int64{0, 50, 100, 200, 400, 800, 1000, 1000} {
		r.failed(now, 0)
		assert.Equal(t, want, r.next.Sub(now).Milliseconds())
	}
	r.failed(now, 128)
	assert.Equal(t, 750*time.Millisecond, r.next.Sub(now))

	a := timing.Agenda{Now: now}
	assert.False(t, r.begin(&a))
	r.hurry(&a)
	assert.True(t, r.begin(&a))
}

func TestAnAttemptThatHadItsTimeIsRepeatedAtOnce(t *testing.T) {
	r := redialer{rtt: 500 * time.Millisecond, backOff: maxBackOff}
	a := timing.Agenda{Now: time.Unix(1000, 0)}
	require.True(t, r.begin(&a))
	assert.False(t, r.giveUp(&a))
	require.Equal(t, 6*time.Second, a.Next.Sub(a.Now))

	a = timing.Agenda{Now: a.Next}
	assert.True(t, r.giveUp(&a))
	r.failed(a.Now, 0)
	assert.True(t, r.begin(&a))
}
