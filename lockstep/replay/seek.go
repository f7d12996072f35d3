package replay

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
)

const (
	// keyframeTicks is how far apart keyframes are while memory lasts, and so the most
	// steps that a seek takes in a part that has been played.
	keyframeTicks = 120

	defaultSeekMemory = 128 << 20

	// openingSlot holds the first state of a game that has slots but cannot serialise.
	// Every SlotGame has slots 0 and 1, and checksums are taken in slot 0.
	openingSlot = 1
)

// ErrNoRewind means that a [Playback] cannot go back: its input is not a file that can
// seek, or its game cannot save.
var ErrNoRewind = errors.New("the playback cannot go back")

// A place is all of a Playback's position but the game's state.
type place struct {
	mark     mark
	verified int
}

// Seek moves the game to its state before tick, forwards or back. It goes on from the
// nearest state that it has kept, and the frames from there have Timing.CatchUp set.
// Every checksum on the way is verified: Seek goes on past any that differ, and returns
// the first [*MismatchError].
//
// If the replay ends before tick, Seek stops at the end with the error that Step gives
// there, such as io.EOF. If it skips the tick, as a latecomer's does, Seek stops at the
// first tick after it, with [ErrNoState]. One can seek back after any error, and after
// a panic in the game. [ErrNoRewind] leaves the playback as it was.
func (p *Playback) Seek(tick lockstep.Tick) error {
	if tick < 0 {
		return fmt.Errorf("replay: cannot seek to tick %d", tick)
	}
	if err := p.approach(tick); err != nil {
		return err
	}
	var firstMismatch error
	for p.next < tick {
		from := p.next
		f, err := p.advance(lockstep.Timing{CatchUp: true})
		switch {
		case f != nil:
			firstMismatch = cmp.Or(firstMismatch, err)
		case err != nil && firstMismatch != nil:
			return errors.Join(firstMismatch, err)
		case err != nil:
			return err
		case p.next > tick:
			return errors.Join(firstMismatch, fmt.Errorf("%w: tick %d is not in it, since it skips from %d to %d", ErrNoState, tick, from, p.next))
		}
	}
	return firstMismatch
}

// approach loads the best keyframe to reach tick from, unless the game is nearer.
func (p *Playback) approach(tick lockstep.Tick) error {
	// Stopping short leaves a step whose checksum shows whether the game loaded well.
	nearest, ok := p.keyframes.Latest(int64(max(tick-1, 0)))
	mustLoad := tick < p.next || p.spoiled
	switch {
	case ok && (mustLoad || lockstep.Tick(nearest) > p.next):
		return p.loadKeyframe(nearest)
	case mustLoad:
		return p.whyNoRewind()
	}
	return nil
}

func (p *Playback) whyNoRewind() error {
	switch {
	case p.reader.seeker == nil:
		return fmt.Errorf("%w: give NewReader an io.Seeker, such as a file or a bytes.Reader", ErrNoRewind)
	case !p.states.CanRewind():
		return fmt.Errorf("%w: %T has neither Save and Load nor slots, so start a new Playback on a new game", ErrNoRewind, p.game)
	}
	return fmt.Errorf("%w: SeekMemory was negative", ErrNoRewind)
}

// keepKeyframe keeps the present state, if there is none close behind it.
func (p *Playback) keepKeyframe() {
	// A repair takes the file back to ticks that it has had. Keyframes are of their first
	// playing alone, so that their order by tick is their order in the file.
	if p.next < p.fresh {
		return
	}
	p.fresh = p.next + 1
	if !p.keyframeDue() {
		return
	}
	if !p.states.CanSerialize() {
		p.states.Save(openingSlot)
	}
	here := place{p.reader.mark(), p.verified}
	p.keyframes.Add(int64(p.next), here, here.mark.size(), p.states.Serialize(), cmp.Or(p.SeekMemory, defaultSeekMemory))
}

func (p *Playback) keyframeDue() bool {
	if p.reader.seeker == nil || !p.states.CanRewind() || p.SeekMemory < 0 {
		return false
	}
	latest, ok := p.keyframes.Latest(int64(p.next))
	return !ok || p.states.CanSerialize() && p.next-lockstep.Tick(latest) >= keyframeTicks
}

func (p *Playback) loadKeyframe(tick int64) error {
	there, state := p.keyframes.Get(tick)
	p.spoiled = true
	p.err = p.reader.returnTo(there.mark)
	if p.err != nil {
		return p.err
	}
	if p.states.CanSerialize() {
		p.err = p.states.Restore(state)
	} else {
		p.err = p.states.Load(openingSlot)
	}
	if p.err != nil {
		p.err = fmt.Errorf("the game cannot load what it saved before tick %d: %w", tick, p.err)
		return p.err
	}
	p.spoiled = false
	p.next = lockstep.Tick(tick)
	p.fresh = p.next + 1
	p.verified = there.verified
	return nil
}
