package pace

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// maxIdleSamples bounds the samples taken for ticks that pass while no input
// can be sent.
const maxIdleSamples = 64

// Controls is the Session as a Sampler sees it. Slices are valid during the call.
type Controls interface {
	// Read writes a seat's controls to dst, which comes zeroed.
	Read(tick wire.Tick, seat int, dst []byte)
	// Finished takes the local seats' inputs for a turn.
	Finished(turn wire.Turn, inputs *wire.Record)
	// Lost hears of button presses that no turn will carry.
	Lost(tick wire.Tick, seat int, input []byte)
}

// A Sampler turns samples of the local controls into one input for each turn.
// The last sample wins, except that buttons accumulate. A turn's input is
// finished on its first tick.
type Sampler struct {
	controls Controls
	buttons  []byte
	base     wire.Timebase

	first   wire.Turn // the first that it sampled for; NoTurn until Start
	tick    wire.Tick // the next to sample
	pending wire.Record
	sample  []byte
}

// NewSampler returns a Sampler that has not started.
func NewSampler(rules *wire.Rules, controls Controls) Sampler {
	return Sampler{
		controls: controls, buttons: rules.Buttons, base: rules.Timebase(),
		first: wire.NoTurn, pending: wire.NewRecord(rules), sample: make([]byte, rules.InputSize),
	}
}

// Start begins with turn, once the player can see the match. Turn 0 is always neutral.
func (s *Sampler) Start(turn wire.Turn) {
	s.first = max(turn, 1)
	s.skipTo(s.first)
}

// Started reports whether Start has been called.
func (s *Sampler) Started() bool { return s.first != wire.NoTurn }

// First returns the turn that it started with, or NoTurn.
func (s *Sampler) First() wire.Turn { return s.first }

// Rewind goes back to turn, if that has been finished, because its input is
// needed again.
func (s *Sampler) Rewind(turn wire.Turn) {
	turn = max(turn, 1)
	if s.Started() && s.base.FirstTick(turn) < s.tick {
		s.skipTo(turn)
	}
}

// Discard forgets the presses that have gathered for the next turn.
func (s *Sampler) Discard() { s.pending.ClearInputs() }

// Run samples each tick up to until, and finishes the turns that fall due. The
// turns below confirmed need no input. If fewer ticks are due than have elapsed,
// it samples as often anyway, so that no short press is missed.
func (s *Sampler) Run(local wire.Seats, elapsed time.Duration, until wire.Tick, confirmed wire.Turn) {
	idle := min(max(int(s.base.Ticks(elapsed)), 1), maxIdleSamples)
	for s.tick <= until {
		if confirmed > 0 && s.tick <= s.base.FirstTick(confirmed-1) {
			s.reportPresses(local)
			s.skipTo(confirmed)
		}
		s.read(local)
		if turn := s.base.TurnOf(s.tick); s.tick == s.base.FirstTick(turn) {
			s.controls.Finished(turn, &s.pending)
			s.Discard()
		}
		s.tick++
		idle--
	}
	for range idle {
		s.read(local)
	}
}

// skipTo makes the next sample the first of those that fill turn.
func (s *Sampler) skipTo(turn wire.Turn) {
	s.tick = s.base.FirstTick(turn-1) + 1
	s.Discard()
}

func (s *Sampler) read(local wire.Seats) {
	for seat := range local.All() {
		clear(s.sample)
		s.controls.Read(s.tick, seat, s.sample)
		pending := s.pending.Input(seat)
		for i, mask := range s.buttons {
			s.sample[i] |= pending[i] & mask
		}
		copy(pending, s.sample)
	}
}

func (s *Sampler) reportPresses(local wire.Seats) {
	for seat := range local.All() {
		input := s.pending.Input(seat)
		for i, mask := range s.buttons {
			if input[i]&mask != 0 {
				s.controls.Lost(s.tick, seat, input)
				break
			}
		}
	}
}
