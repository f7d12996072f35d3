package pace

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// A frame is uneven if the ticks that fell due differ by this much from those that passed.
	unevenTicks = 0.9
	restTime    = 10 * time.Second
)

// A seesaw notices a tick that is given back and then taken again, which costs two
// uneven frames for nothing. A link that wavers does that, and so does a correction
// against a screen's drift. The Pacer then keeps its lead for restTime, since early
// inputs are harmless. Its numbers are in ticks.
type seesaw struct {
	restTicks float64
	gaveBack  bool // the latest uneven frame was a tick short
	rest      float64
}

func newSeesaw(base wire.Timebase) seesaw { return seesaw{restTicks: base.Ticks(restTime)} }

// note takes in a frame.
func (s *seesaw) note(passed float64, fellDue wire.Tick) {
	s.rest = max(s.rest-passed, 0)
	switch extra := float64(fellDue) - passed; {
	case extra < -unevenTicks:
		s.gaveBack = true
	case extra > unevenTicks && s.gaveBack:
		s.gaveBack = false
		s.rest = s.restTicks
	}
}

func (s *seesaw) resting() bool { return s.rest > 0 }
