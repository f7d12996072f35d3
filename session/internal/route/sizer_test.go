package route

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// probeSizes runs a sizer whose probes get no answer, and counts them.
func probeSizes(s *Sizer, from time.Time, d time.Duration, smallOnesPass bool) (probes, shrinks int) {
	small := Prober{health: Healthy}
	for now := from; now.Sub(from) < d; now = now.Add(ms) {
		if smallOnesPass {
			small.Answered(now)
		}
		probe, shrank := s.Advance(&timing.Agenda{Now: now}, &small)
		if probe {
			probes++
		}
		if shrank {
			shrinks++
		}
	}
	return probes, shrinks
}

func TestASizerShrinksOnceAndGrowsAgain(t *testing.T) {
	s := NewSizer(1000)
	probes, _ := probeSizes(&s, start, time.Minute, true)
	assert.Zero(t, probes, "nothing large has been sent")

	assert.True(t, s.SentLarge())
	assert.False(t, s.SentLarge())
	probes, shrinks := probeSizes(&s, start, 25*time.Second, true)
	assert.Equal(t, sizeMisses+3, probes)
	assert.Equal(t, 1, shrinks)
	assert.Equal(t, wire.MinDatagram, s.Size())

	now := start.Add(time.Minute)
	assert.True(t, s.Confirmed(now))
	assert.Equal(t, 1000, s.Size())
	s.SentLarge()
	probes, _ = probeSizes(&s, now, sizeTrust, true)
	assert.Zero(t, probes, "the answer holds for a while")
}

func TestAnOutageIsNotTakenForASizeLimit(t *testing.T) {
	s := NewSizer(1000)
	s.SentLarge()
	probes, shrinks := probeSizes(&s, start, 10*time.Second, false)
	assert.Greater(t, probes, sizeMisses)
	assert.Zero(t, shrinks)
}
