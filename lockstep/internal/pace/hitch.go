package pace

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Hitch judges whether the match stood still while a Session was not being
// updated. It does when nobody else plays on, as in a local game, but the Session
// is told only a round trip later. To leap ahead meanwhile would mean freezing
// afterwards. The zero value believes what it is told.
type Hitch struct {
	guessing bool
	at       time.Duration
	origin   time.Duration
}

// Judge guesses, after a hitch, whether the match has stood still. origin is the
// one that the Sequencer last told of, and the frames go up to confirmed.
func (h *Hitch) Judge(now time.Duration, c *Clock, rules *wire.Rules, origin time.Duration, confirmed wire.Tick) {
	// Schedule.Hold moves the origin so that the next turn's grace is just ending.
	held := c.Arrival(now) - rules.Timebase().Duration(confirmed+wire.Tick(rules.Grace))
	if held-origin > c.RTT()+holdSlack {
		*h = Hitch{guessing: true, at: now, origin: held}
	}
}

// Origin returns the origin to play by. A guess stands until the Sequencer has
// answered, or until frames show that the match went on.
func (h *Hitch) Origin(now time.Duration, c *Clock, base wire.Timebase, told time.Duration, confirmed wire.Tick) time.Duration {
	wentOn := h.origin+base.Duration(confirmed) > c.Arrival(now)+earlyTime+holdSlack
	if wentOn || c.AnsweredSince(h.at) {
		h.guessing = false
	}
	if h.guessing {
		return max(told, h.origin)
	}
	return told
}
