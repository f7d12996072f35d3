package lockstep

import (
	"bytes"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Stepper is a deterministic simulation. Stepping alone is enough with
// Config.NoPrediction; rollback needs a Game or a SlotGame.
type Stepper interface {
	// Step runs one tick. The same state and frame must give the same result
	// on every machine, whatever is in f.Timing.
	Step(f *Frame)
}

// A Game can save its state as bytes, which gives it rollback, checksums, late
// joining and repair.
type Game interface {
	Stepper
	// Save appends the whole state to dst, which it must not keep. Equal states
	// must give equal bytes.
	Save(dst []byte) []byte
	// Load replaces the state, and must not keep the slice. The bytes may come
	// from another player, so it returns an error for any that it cannot use.
	Load(state []byte) error
}

// A Checksummer is a Stepper or a Game that sums its own live state, in place
// of Checksum over the saved bytes.
type Checksummer interface {
	Checksum() uint64
}

// A SlotGame keeps its own saved states, which suits a big world with
// copy-on-write parts. Slots are numbered from 0 and stay below Config.Window
// plus Config.ExtraRollback plus 2. A slot may be loaded many times.
type SlotGame interface {
	Stepper
	SaveSlot(slot int)
	LoadSlot(slot int)
}

// A SlotChecksummer is a SlotGame that sums a saved state without serialising.
type SlotChecksummer interface {
	ChecksumSlot(slot int) uint64
}

// A SlotSerializer is a SlotGame that can be joined late and repaired. Its
// methods have the duties of Game's Save and Load.
type SlotSerializer interface {
	AppendSlot(dst []byte, slot int) []byte
	Load(state []byte) error
}

// Checksum is the sum that a Session takes of a saved state. It finds
// accidents; it is not a cryptographic hash.
func Checksum(state []byte) uint64 { return rollback.Checksum(state) }

// A Frame is everything that happens on one tick. A Frame passed to a callback
// is valid during the call, with all its slices, and only its Events may be
// changed. Use Clone to keep it.
type Frame struct {
	Tick Tick
	// Seed is the match's Setup.Seed.
	Seed uint64
	// Inputs has an entry for each seat.
	Inputs []Input
	// Commands are ordered by seat, then as they were given. They come on the
	// first tick of a turn, and are never predicted.
	Commands []Command
	// Paused and Last say that the match pauses, or ends, after this tick.
	Paused, Last bool

	// Events collects what Step emits.
	Events []Event
	// Timing differs between participants, and must never affect the state.
	Timing Timing

	over bool // Step has called End
}

// An Input is what one seat does on one tick.
type Input struct {
	// Data has Rules.InputSize bytes, all zero if the seat is Absent.
	Data   []byte
	Status InputStatus
	// Joined and Left mark the tick on which the seat stops or starts being
	// Absent. The seats that start a match join on tick 0.
	Joined, Left bool
}

// An InputStatus says where an input came from.
type InputStatus uint8

const (
	// Absent means that nobody is playing the seat.
	Absent InputStatus = iota
	// Present means that the input is the player's own.
	Present
	// Forced means that the player's input was late, so its previous one
	// stands, with Rules.Buttons cleared.
	Forced
)

func (s InputStatus) String() string { return nameOf([]string{"absent", "present", "forced"}, s) }

// A Command is a reliable order from a seat; see Session.Command.
type Command struct {
	Seat int
	Data []byte
}

// Timing says why a step is being run. Use it to keep sounds and effects
// quiet, or to skip work that only the screen needs.
type Timing struct {
	Predicted bool // it rests on a guess, and may be undone
	Rollback  bool // the tick has been run before
	CatchUp   bool // the session is far behind the match
}

// Emit reports something that happened in this step, such as a hit. However
// often the tick is run, Config.OnEvent hears of it once, and then of its fate.
func (f *Frame) Emit(e Event) { f.Events = append(f.Events, e) }

// End says that the game is over. If that still holds once the tick is confirmed,
// the Session calls its own End. A few more ticks are run while the room agrees,
// and Step should call End on those too, for the sake of a player who joins then.
func (f *Frame) End() { f.over = true }

// Clone returns a copy that shares no memory with f.
func (f *Frame) Clone() *Frame {
	c := *f
	c.Inputs = slices.Clone(f.Inputs)
	c.Commands = nil
	c.Events = nil
	for i := range c.Inputs {
		c.Inputs[i].Data = bytes.Clone(c.Inputs[i].Data)
	}
	for _, command := range f.Commands {
		c.Commands = append(c.Commands, Command{command.Seat, bytes.Clone(command.Data)})
	}
	c.Events = append(c.Events, f.Events...)
	return &c
}

// fill makes f the frame of one tick of r's turn, keeping f's Seed and memory.
// The seats in before were present in the previous turn.
func (f *Frame) fill(base wire.Timebase, tick wire.Tick, r *wire.Record, before wire.Seats) {
	turn := base.TurnOf(tick)
	first, last := tick == base.FirstTick(turn), tick+1 == base.FirstTick(turn+1)
	f.Tick = Tick(tick)
	f.Paused = last && r.Flags.Has(wire.FlagPause)
	f.Last = last && r.Flags.Has(wire.FlagEnd)
	f.Commands = f.Commands[:0]
	f.forgetStep()
	var joined, left wire.Seats
	if first {
		joined = r.Present &^ before
		left = before &^ r.Present
		for _, c := range r.Commands {
			f.Commands = append(f.Commands, Command{c.Seat, c.Data})
		}
	}
	for seat := range f.Inputs {
		input := &f.Inputs[seat]
		input.Data = r.Input(seat)
		input.Joined = joined.Has(seat)
		input.Left = left.Has(seat)
		switch {
		case r.Forced.Has(seat):
			input.Status = Forced
		case r.Present.Has(seat):
			input.Status = Present
		default:
			input.Status = Absent
		}
	}
}

// forgetStep clears what belongs to one run of the tick.
func (f *Frame) forgetStep() {
	f.Events = f.Events[:0]
	f.Timing = Timing{}
	f.over = false
}
