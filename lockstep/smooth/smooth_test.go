package smooth_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/smooth"
)

var epoch = time.Unix(1000, 0)

// run steps the ticks from first to last, with a body that has gone at one speed since tick 0.
func run(b *smooth.Body, first, last lockstep.Tick, speed float64, rollback bool) {
	for tick := first; tick <= last; tick++ {
		b.Step(&lockstep.Frame{Tick: tick, Timing: lockstep.Timing{Rollback: rollback}}, smooth.Point{Y: speed * float64(tick)})
	}
}

func TestOnlyWhatARollbackChangesIsSmoothed(t *testing.T) {
	var b smooth.Body
	run(&b, 0, 10, 5, false)
	run(&b, 4, 10, 5, true)
	run(&b, 11, 20, 5, false)
	assert.Zero(t, b.Offset(epoch), "the guess was right")

	run(&b, 15, 20, 4, true)
	run(&b, 21, 22, 4, false)
	assert.Equal(t, smooth.Point{Y: 20}, b.Offset(epoch))

	run(&b, 15, 22, 5, true)
	assert.Equal(t, smooth.Point{Y: -2}, b.Offset(epoch), "corrections add up")
}

func TestANewMatchAndABodyThatARollbackCreatesAreNoCorrections(t *testing.T) {
	var b smooth.Body
	run(&b, 50, 60, 1, true)
	run(&b, 0, 3, 9, false)
	assert.Zero(t, b.Offset(epoch))
	run(&b, 2, 3, 8, true)
	assert.Equal(t, smooth.Point{Y: 3}, b.Offset(epoch))
}

func TestAnOffsetFadesAlikeAtAnyFrameRate(t *testing.T) {
	for _, frames := range []int{1, 6, 50} {
		b := smooth.Body{HalfLife: 100 * time.Millisecond}
		b.Correct(smooth.Point{X: 8, Z: -16}, smooth.Point{})
		var offset smooth.Point
		for frame := range frames + 1 {
			offset = b.Offset(epoch.Add(time.Duration(300*frame/frames) * time.Millisecond))
		}
		assert.InDelta(t, 1, offset.X, 1e-9)
		assert.InDelta(t, -2, offset.Z, 1e-9)
		assert.Equal(t, offset, b.Offset(epoch), "a clock that goes back")
	}
}

func TestABodySnapsWhenItIsTooFarOffOrNowhere(t *testing.T) {
	b := smooth.Body{Snap: 5}
	b.Correct(smooth.Point{X: 3, Y: 4}, smooth.Point{})
	assert.Equal(t, smooth.Point{X: 3, Y: 4}, b.Offset(epoch))
	b.Correct(smooth.Point{Z: 1}, smooth.Point{})
	assert.Zero(t, b.Offset(epoch))

	for _, nowhere := range []float64{math.NaN(), math.Inf(1)} {
		var unlimited smooth.Body
		unlimited.Correct(smooth.Point{}, smooth.Point{X: nowhere})
		assert.Zero(t, unlimited.Offset(epoch))
	}
}
