package game

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
)

// Name is the game's name and version, in replays. It must change
// with any change to the simulation.
const Name = "arena/1"

// Rules returns the rules of a match.
func Rules(seats int, late lockstep.LatePolicy) lockstep.Rules {
	return lockstep.Rules{Seats: seats, InputSize: InputSize, TickRate: TickRate, Buttons: []byte{0xff, 0xff}, Late: late}
}

// ForMatch returns the world in which a match starts.
func ForMatch(setup lockstep.Setup) (*World, error) {
	if size := setup.Rules.InputSize; size != InputSize {
		return nil, fmt.Errorf("this is a match of another game: its inputs have %d bytes, and arena's have %d", size, InputSize)
	}
	return New(setup.Rules.Seats, setup.Seed), nil
}

// Step plays one frame.
func (w *World) Step(f *lockstep.Frame) {
	var inputs [MaxSeats][]byte
	for seat, in := range f.Inputs {
		if in.Status != lockstep.Absent {
			inputs[seat] = in.Data
		}
	}
	w.Advance(inputs[:len(f.Inputs)])
}

// Hash returns the state's checksum, as a session takes it. Every bit of every
// input so far has a part in it.
func (w *World) Hash() uint64 { return lockstep.Checksum(w.Save(nil)) }
