package timing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnAgendaKeepsTheFirstDeadlineThatHasNotCome(t *testing.T) {
	now := time.Unix(1000, 0)
	a := Agenda{Now: now}
	assert.True(t, a.Await(now))
	assert.True(t, a.Await(time.Time{}))
	assert.Zero(t, a.Next)

	for _, wait := range []time.Duration{3, 1, 2} {
		assert.False(t, a.Await(now.Add(wait)))
	}
	a.WakeAt(time.Time{})
	assert.Equal(t, now.Add(1), a.Next)
}

func TestAnAverageStartsAtItsFirstSample(t *testing.T) {
	assert.EqualValues(t, 100, Smooth(0, 100))
	assert.EqualValues(t, 125, Smooth(100, 200))
}
