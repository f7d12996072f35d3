// Package smooth hides the jump that a body makes when a wrong prediction is corrected. The body
// is drawn where it would have been, and glides from there to its true place. One that was
// predicted rightly is drawn exactly where it is, with no lag.
//
// Smoothing is for the screen alone. It uses floating point and the local clock, so keep it out
// of the saved state, and never let it affect the game.
package smooth

import (
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

const defaultHalfLife = 50 * time.Millisecond

// A Point is a position or an offset, in the game's own units. A flat game leaves Z zero.
type Point struct{ X, Y, Z float64 }

// A Body holds how far from its true place one body is drawn. The zero value is ready to use.
// It is not safe for concurrent use.
type Body struct {
	// HalfLife is the time in which half of an offset fades. Zero means 50 ms.
	HalfLife time.Duration
	// Snap is the longest offset. A body that would be drawn further from its true place, say
	// after a mispredicted respawn, jumps there at once. Zero means that there is no limit.
	Snap float64

	next    lockstep.Tick // the tick after the newest that has been run
	at      Point         // where the newest tick left the body
	offset  Point
	drawnAt time.Time
}

// Step notes where a frame has left the body. Call it at the end of the game's Step, also
// during a rollback. When the newest tick is run again, any difference is a correction.
func (b *Body) Step(f *lockstep.Frame, at Point) {
	if f.Timing.Rollback && f.Tick+1 < b.next {
		return
	}
	if f.Timing.Rollback && f.Tick+1 == b.next {
		b.Correct(b.at, at)
	}
	b.next = f.Tick + 1
	b.at = at
}

// Correct notes that a correction has moved the body. In authority mode, call it from
// ClientConfig.OnCorrection, in place of Step.
func (b *Body) Correct(from, to Point) {
	o := Point{b.offset.X + from.X - to.X, b.offset.Y + from.Y - to.Y, b.offset.Z + from.Z - to.Z}
	length := math.Sqrt(o.X*o.X + o.Y*o.Y + o.Z*o.Z)
	tooFar := b.Snap > 0 && length > b.Snap
	if tooFar || math.IsNaN(length) || math.IsInf(length, 0) {
		o = Point{}
	}
	b.offset = o
}

// Offset returns what to add to the body's position when drawing it now. Call it for each
// drawn frame, since the offset fades by the time between calls.
func (b *Body) Offset(now time.Time) Point {
	halfLife := b.HalfLife
	if halfLife <= 0 {
		halfLife = defaultHalfLife
	}
	if !b.drawnAt.IsZero() && now.After(b.drawnAt) {
		left := math.Exp2(-now.Sub(b.drawnAt).Seconds() / halfLife.Seconds())
		b.offset = Point{b.offset.X * left, b.offset.Y * left, b.offset.Z * left}
	}
	b.drawnAt = now
	return b.offset
}
