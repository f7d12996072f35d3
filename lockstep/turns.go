package lockstep

import (
	"cmp"
	"time"
)

// TickDuration returns the length of a tick, rounded down to a nanosecond.
func (r Rules) TickDuration() time.Duration {
	return time.Second / time.Duration(cmp.Or(r.TickRate, 60))
}

// timebase converts between ticks, turns and time under rules whose defaults
// are filled in. Inside the package, ticks and turns are plain int64.
type timebase struct {
	rate, offset int64
	scale        uint
}

func (r Rules) timebase() timebase {
	return timebase{int64(r.TickRate), int64(r.InputOffset), uint(r.InputScale)}
}

// scaled converts a number of ticks at 60 Hz to the rules' rate, rounding up.
func (r Rules) scaled(ticks int) int { return (ticks*r.TickRate + 59) / 60 }

func (b timebase) turnOf(tick int64) int64 { return max(tick-b.offset, 0) >> b.scale }

// firstTick returns the first tick of turn, which is also the number of ticks
// in all the turns before it.
func (b timebase) firstTick(turn int64) int64 {
	if turn == 0 {
		return 0
	}
	return b.offset + turn<<b.scale
}

// turnsIn returns how many turns the ticks below n touch.
func (b timebase) turnsIn(n int64) int64 {
	if n <= 0 {
		return 0
	}
	return b.turnOf(n-1) + 1
}

func (b timebase) duration(ticks int64) time.Duration {
	return time.Duration(ticks) * time.Second / time.Duration(b.rate)
}

func (b timebase) ticks(d time.Duration) float64 { return d.Seconds() * float64(b.rate) }

// turns returns how many turns last d, and at least one.
func (b timebase) turns(d time.Duration) int64 { return max(int64(b.ticks(d))>>b.scale, 1) }
