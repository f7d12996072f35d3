package pace

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// repeatTicks is how often inputs are repeated while the input position stands still.
const repeatTicks = 2

// A Sender says when a Session sends its unacknowledged inputs: as soon as one is
// finished, and again on each tick.
type Sender struct {
	base       wire.Timebase
	finishedAt [wire.InputTurns]time.Duration
	unsent     bool // an input was finished since the last send
	needed     wire.Turn
	sentTick   wire.Tick
	sentAt     time.Duration
}

// NewSender returns a Sender that has sent nothing.
func NewSender(base wire.Timebase) Sender { return Sender{base: base} }

// Finished notes that a turn's input is ready.
func (s *Sender) Finished(now time.Duration, turn wire.Turn) {
	s.finishedAt[turn%wire.InputTurns] = now
	s.unsent = true
}

// Age returns how long ago an unconfirmed turn's input was finished.
func (s *Sender) Age(now time.Duration, turn wire.Turn) time.Duration {
	return now - s.finishedAt[turn%wire.InputTurns]
}

// Due reports whether inputs should be sent, at that input position.
func (s *Sender) Due(now time.Duration, tick wire.Tick) bool {
	return s.unsent || tick != s.sentTick || now-s.sentAt >= s.base.Duration(repeatTicks)
}

// Sent notes a send.
func (s *Sender) Sent(now time.Duration, tick wire.Tick) {
	s.unsent = false
	s.sentTick = tick
	s.sentAt = now
}

// Needed returns the first turn whose input the Sequencer may still need.
func (s *Sender) Needed() wire.Turn { return s.needed }

// Acknowledge notes that the Sequencer needs no input below turn.
func (s *Sender) Acknowledge(turn wire.Turn) { s.needed = max(s.needed, turn) }

// Disconnect forgets the acknowledgements, which the next Sequencer has not given.
func (s *Sender) Disconnect() { s.needed = 0 }
