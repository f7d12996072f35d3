package locksteptest

import "github.com/stepwire/stepwire/lockstep"

// script makes up the frames of a match, each from its tick alone.
type script struct{ Options }

func (s script) setup() lockstep.Setup {
	setup := lockstep.Setup{Match: 1, Rules: s.Rules, Seed: s.Seed, Choices: make([][]byte, s.Rules.Seats)}
	copy(setup.Choices, s.Choices)
	for seat := range s.Rules.Seats {
		setup.Seats |= 1 << seat
	}
	return setup
}

// present has the last seat away for a tenth of the match, in its second half.
func (s script) present(tick lockstep.Tick, seat int) bool {
	away := seat > 0 && seat == s.Rules.Seats-1 && tick > 0 && tick*10/s.Ticks == 6
	return tick >= 0 && !away
}

// frame returns the confirmed frame of a tick.
func (s script) frame(tick lockstep.Tick) *lockstep.Frame {
	f := s.build(tick, tick)
	f.Last = tick == s.Ticks-1
	return f
}

// guess returns a wrong prediction of a tick: it has another tick's inputs.
func (s script) guess(tick lockstep.Tick) *lockstep.Frame {
	dice := s.dice(tick, 0)
	f := s.build(tick, lockstep.Tick(dice.Uint64()%uint64(s.Ticks)))
	f.Timing.Predicted = true
	return f
}

func (s script) build(tick, inputsOf lockstep.Tick) *lockstep.Frame {
	f := &lockstep.Frame{Tick: tick, Seed: s.Seed, Inputs: make([]lockstep.Input, s.Rules.Seats)}
	for seat := range f.Inputs {
		now, before := s.present(tick, seat), s.present(tick-1, seat)
		in := &f.Inputs[seat]
		*in = lockstep.Input{Data: make([]byte, s.Rules.InputSize), Joined: now && !before, Left: before && !now}
		if !now {
			continue
		}
		in.Status = lockstep.Present
		if dice := s.dice(inputsOf, seat); dice.IntN(32) == 0 {
			in.Status = lockstep.Forced
		}
		s.Input(inputsOf, seat, in.Data)
		if command := s.Command(inputsOf, seat); command != nil {
			f.Commands = append(f.Commands, lockstep.Command{Seat: seat, Data: command})
		}
	}
	return f
}
