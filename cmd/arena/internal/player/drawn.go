package player

import (
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/smooth"
)

// snapDistance is further than a wrong guess at the controls takes a body, in pitch units. A
// greater correction comes from a kick-off, which should not be seen as a glide.
const snapDistance = 15

// A smoothedWorld is a world that notes how rollbacks move its bodies.
type smoothedWorld struct {
	*game.World
	ball   smooth.Body
	crafts []smooth.Body
}

func newSmoothedWorld(w *game.World) *smoothedWorld {
	s := &smoothedWorld{World: w, ball: smooth.Body{Snap: snapDistance}}
	for range w.Crafts {
		s.crafts = append(s.crafts, smooth.Body{Snap: snapDistance})
	}
	return s
}

func (s *smoothedWorld) Step(f *lockstep.Frame) {
	s.World.Step(f)
	s.ball.Step(f, pointOf(s.Ball.Position))
	for seat := range s.crafts {
		s.crafts[seat].Step(f, pointOf(s.Crafts[seat].Position))
	}
}

// Drawn is [Player.World] with the ball and the craft where they should be drawn now, so that a
// rollback does not make them jump.
func (p *Player) Drawn(now time.Time) *game.World {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.smoothed == nil {
		return nil
	}
	w := p.smoothed.Clone()
	shift(&w.Ball, p.smoothed.ball.Offset(now))
	for seat := range w.Crafts {
		shift(&w.Crafts[seat].Body, p.smoothed.crafts[seat].Offset(now))
	}
	return w
}

func pointOf(v fixed.Vec) smooth.Point { return smooth.Point{X: v.X.Float(), Y: v.Y.Float()} }

func shift(b *game.Body, by smooth.Point) {
	b.Position = b.Position.Add(fixed.Vec{X: fixed.FromFloat(by.X), Y: fixed.FromFloat(by.Y)})
}
