package replay

import (
	"errors"
	"fmt"
	"io"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/replay/internal/keyframe"
)

// ErrNoState means that a replay goes on from a tick which the game cannot reach.
var ErrNoState = errors.New("the replay lacks a state to go on from")

// MismatchError means that the game's state after a tick is not the one that
// was recorded: the game has changed since, or is not deterministic. It matches
// lockstep.ErrDesync.
type MismatchError struct {
	Tick             lockstep.Tick
	Recorded, Played uint64
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the state after tick %d has checksum %016x, but %016x was recorded; is this the same version of the game?",
		e.Tick, e.Played, e.Recorded)
}

// Unwrap returns lockstep.ErrDesync.
func (*MismatchError) Unwrap() error { return lockstep.ErrDesync }

var errPanicked = errors.New("replay: the game panicked in its last step; seek to go on")

// Playback runs a game through a replay, and verifies every recorded checksum.
type Playback struct {
	// SeekMemory limits the bytes of the states that are kept for [Playback.Seek], though
	// the first is kept in any case. Zero means 128 MiB. If it is negative from the start,
	// none is kept, and the playback only goes forwards.
	SeekMemory int

	reader   *Reader
	game     lockstep.Stepper
	states   *rollback.States
	next     lockstep.Tick
	verified int
	err      error
	spoiled  bool // a step or a load broke off, so the game is in the state of no tick

	keyframes keyframe.Store[place]
	fresh     lockstep.Tick // the game has stood before no tick from here on, this far into the file
}

// NewPlayback plays r on a game that was newly built from r's header.
func NewPlayback(r *Reader, game lockstep.Stepper) *Playback {
	return &Playback{reader: r, game: game, states: rollback.NewStates(game)}
}

// Step plays the next frame and returns it, with the events that the game
// emitted. The frame is valid until the next call.
//
// A [*MismatchError] comes with its frame, and the caller may play on. Other
// errors last until a [Playback.Seek] goes back: those of [Reader.Next],
// [ErrNoState], and the game's own from Load.
func (p *Playback) Step() (*lockstep.Frame, error) {
	for {
		if f, err := p.advance(lockstep.Timing{}); f != nil || err != nil {
			return f, err
		}
	}
}

// advance takes in one entry of the file, and returns it if it was a frame. Its errors
// are those of Step.
func (p *Playback) advance(timing lockstep.Timing) (*lockstep.Frame, error) {
	if p.err != nil {
		return nil, p.err
	}
	p.keepKeyframe()
	var entry Entry
	entry, p.err = p.reader.Next()
	switch {
	case p.err != nil:
	case entry.State != nil:
		p.err = p.restore(entry.State)
	case entry.Frame.Tick != p.next:
		p.err = fmt.Errorf("%w: it skips from tick %d to %d", ErrNoState, p.next, entry.Frame.Tick)
	default:
		if p.reader.crash == nil { // or else the frame has the timing of the crash
			entry.Frame.Timing = timing
		}
		p.play(entry.Frame)
		return entry.Frame, p.verify(entry.Checksum)
	}
	return nil, p.err
}

func (p *Playback) restore(s *lockstep.Restored) error {
	if !p.states.CanSerialize() {
		return fmt.Errorf("%w: it has one for tick %d, but the game has no Load", ErrNoState, s.Tick)
	}
	if err := p.states.Restore(s.State); err != nil {
		p.spoiled = true
		return fmt.Errorf("loading the replay's state for tick %d: %w", s.Tick, err)
	}
	p.next = s.Tick
	return nil
}

// play leaves the playback spoiled if the game panics.
func (p *Playback) play(f *lockstep.Frame) {
	p.spoiled, p.err = true, errPanicked
	p.game.Step(f)
	p.spoiled, p.err = false, nil
	p.next++
}

func (p *Playback) verify(recorded uint64) error {
	if recorded == 0 || !p.states.CanChecksum() {
		return nil
	}
	if sum := p.Checksum(); sum != recorded {
		return &MismatchError{Tick: p.next - 1, Recorded: recorded, Played: sum}
	}
	p.verified++
	return nil
}

// Run plays to the end, or to the first error. It returns nil only for a whole
// replay whose checksums all agree.
func (p *Playback) Run() error {
	for {
		if _, err := p.Step(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Tick returns the next tick to play.
func (p *Playback) Tick() lockstep.Tick { return p.next }

// Verified returns how many recorded checksums have agreed up to the present tick. It
// stays zero for a replay that a relay recorded without running the game.
func (p *Playback) Verified() int { return p.verified }

// Checksum returns the checksum of the game's state, as a session would take
// it, or zero if the game has none.
func (p *Playback) Checksum() uint64 {
	if !p.states.CanChecksum() {
		return 0
	}
	p.states.Save(0)
	return p.states.Checksum(0)
}
