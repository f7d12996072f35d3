package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A Tick numbers one step of the game, from 0.
type Tick int64

// A Turn numbers one or more ticks that share an input, from 0. The network
// deals in turns, and the game in ticks.
type Turn int64

// These come after every real tick, turn and time.
const (
	NoTick Tick          = math.MaxInt64
	NoTurn Turn          = math.MaxInt64
	Never  time.Duration = math.MaxInt64
)

// An InputLog holds one seat's inputs by turn.
type InputLog = codec.InputLog[Turn]

// A Timebase converts between ticks, turns and time.
type Timebase struct {
	rate   int64
	offset Tick
	scale  uint
}

// Timebase returns the conversions under these rules.
func (r *Rules) Timebase() Timebase {
	return Timebase{int64(r.TickRate), Tick(r.InputOffset), uint(r.InputScale)}
}

// TurnOf returns the turn that tick belongs to.
func (b Timebase) TurnOf(tick Tick) Turn { return Turn(max(tick-b.offset, 0) >> b.scale) }

// FirstTick returns the first tick of turn, which is also the number of ticks
// in all the turns before it.
func (b Timebase) FirstTick(turn Turn) Tick {
	if turn == 0 {
		return 0
	}
	return b.offset + Tick(turn)<<b.scale
}

// TurnsIn returns how many turns the ticks below n touch.
func (b Timebase) TurnsIn(n Tick) Turn {
	if n <= 0 {
		return 0
	}
	return b.TurnOf(n-1) + 1
}

// Duration returns how long that many ticks last.
func (b Timebase) Duration(ticks Tick) time.Duration {
	return time.Duration(ticks) * time.Second / time.Duration(b.rate)
}

// Ticks returns how many ticks last d.
func (b Timebase) Ticks(d time.Duration) float64 { return d.Seconds() * float64(b.rate) }

// Span is the inverse of Ticks.
func (b Timebase) Span(ticks float64) time.Duration {
	return time.Duration(ticks / float64(b.rate) * float64(time.Second))
}

// Turns returns how many turns last d, and at least one.
func (b Timebase) Turns(d time.Duration) Turn { return max(Turn(b.Ticks(d))>>b.scale, 1) }

// From60Hz converts a number of ticks at 60 Hz to another rate, rounding up.
func From60Hz(ticks Tick, rate int) Tick { return (ticks*Tick(rate) + 59) / 60 }

func parseTurn(in *codec.Reader) Turn { return Turn(in.Index()) }

func appendTime(dst []byte, d time.Duration) []byte {
	return binary.AppendVarint(dst, d.Microseconds())
}

func parseTime(in *codec.Reader) time.Duration {
	return time.Duration(in.Varint()) * time.Microsecond
}
