package pace

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// lagInterval is how often a Session that is behind checks whether it is gaining.
const lagInterval = time.Second

// A LagMeter notices a game that steps too slowly to catch up. The zero value is ready.
type LagMeter struct {
	lag     wire.Tick // at the last check, if frames were waiting then
	checkAt time.Duration
	losing  bool
}

// Check notes how many ticks the game is behind, and whether frames are waiting
// to be run. It looks once in each interval, and reports whether it did.
func (m *LagMeter) Check(now time.Duration, lag wire.Tick, backlog bool) bool {
	if now < m.checkAt {
		return false
	}
	m.checkAt = now + lagInterval
	m.losing = backlog && m.lag > 0 && lag >= m.lag
	m.lag = 0
	if backlog {
		m.lag = lag
	}
	return true
}

// Losing reports whether the game gained nothing between the last two checks.
func (m *LagMeter) Losing() bool { return m.losing }

// Jumped forgets the last check, after a snapshot has moved the game.
func (m *LagMeter) Jumped() { m.lag = 0 }
