package replay

import (
	"errors"
	"fmt"
	"io"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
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

// Playback runs a game through a replay, and verifies every recorded checksum.
type Playback struct {
	reader   *Reader
	game     lockstep.Stepper
	states   *rollback.States
	next     lockstep.Tick
	verified int
	err      error
}

// NewPlayback plays r on a game that was newly built from r's header. A replay has
// no index: to seek, step to the tick, on a new Playback if it lies behind.
func NewPlayback(r *Reader, game lockstep.Stepper) *Playback {
	return &Playback{reader: r, game: game, states: rollback.NewStates(game)}
}

// Step plays the next frame and returns it, with the events that the game
// emitted. The frame is valid until the next call.
//
// A [*MismatchError] comes with its frame, and the caller may play on. Other
// errors are final: those of [Reader.Next], [ErrNoState], and the game's own
// from Load.
func (p *Playback) Step() (*lockstep.Frame, error) {
	for p.err == nil {
		var entry Entry
		entry, p.err = p.reader.Next()
		switch {
		case p.err != nil:
		case entry.State != nil:
			p.err = p.restore(entry.State)
		case entry.Frame.Tick != p.next:
			p.err = fmt.Errorf("%w: it skips from tick %d to %d", ErrNoState, p.next, entry.Frame.Tick)
		default:
			return entry.Frame, p.play(entry)
		}
	}
	return nil, p.err
}

func (p *Playback) restore(s *lockstep.Restored) error {
	if !p.states.CanSerialize() {
		return fmt.Errorf("%w: it has one for tick %d, but the game has no Load", ErrNoState, s.Tick)
	}
	if err := p.states.Restore(s.State); err != nil {
		return fmt.Errorf("loading the replay's state for tick %d: %w", s.Tick, err)
	}
	p.next = s.Tick
	return nil
}

func (p *Playback) play(entry Entry) error {
	p.game.Step(entry.Frame)
	p.next++
	if entry.Checksum == 0 || !p.states.CanChecksum() {
		return nil
	}
	if sum := p.Checksum(); sum != entry.Checksum {
		return &MismatchError{Tick: p.next - 1, Recorded: entry.Checksum, Played: sum}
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

// Tick returns the next tick to play, which is the match's length so far.
func (p *Playback) Tick() lockstep.Tick { return p.next }

// Verified returns how many recorded checksums have agreed. It stays zero for a
// replay that a relay recorded without running the game.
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
