package entity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
)

const (
	// restTicks is how long an entity's motion must stay the same to be sent reliably.
	restTicks = 15
	// motionRepeats is how many more publications carry the start or the end of a pause. No later
	// motion makes up for the loss of either.
	motionRepeats = 2
)

// A course is what the publications so far have shown of an entity's motion.
type course struct {
	movedAt  stamp // when it last changed
	jumpedAt stamp // when it last did so by a teleport
	still    uint8 // publications since it changed, below restTicks
	listed   bool  // in World.moving
	born     bool  // the entity is yet to be published
	jumping  bool  // Teleport has been called since the last publication
}

// A change is what one publication found new in a slot.
type change struct {
	parts partSet
	pause pause // that the new motion ends
}

// Publish sends each viewer what it lacks, as far as its budget goes. Call it once a
// tick, or once every few, with ticks that rise. If an entity has outgrown its limits,
// Publish reports it, having sent everything else. Until the entity fits again, the clients
// that hold it keep what they have, and no other hears of it.
func (w *World[E]) Publish(tick lockstep.Tick) error {
	now := stamp(tick) + 1
	if uint64(tick) > maxTick || now <= w.now {
		return fmt.Errorf("entity: %w: cannot publish tick %d, the next must be %d to %d", lockstep.ErrInvalidConfig, tick, w.now, int64(maxTick))
	}
	w.previous = w.now
	w.now = now

	var errs error
	for _, s := range w.edited {
		s.edited = false
		parts, err := w.reencode(s)
		errs = cmp.Or(errs, err)
		found := change{parts: parts, pause: w.track(s, parts&motionPart != 0)}
		for _, v := range w.viewers {
			v.noteChange(s, found)
		}
	}
	w.edited = w.edited[:0]
	w.moving = slices.DeleteFunc(w.moving, w.settle)
	for _, record := range w.recorders {
		record(tick)
	}
	for _, v := range w.viewers {
		v.publish()
	}
	return errs
}

func (w *World[E]) reencode(s *slot[E]) (changed partSet, err error) {
	if !s.alive {
		return 0, nil
	}
	w.scratch, err = w.coder.encode(w.scratch[:0], &s.entity)
	if err != nil {
		s.broken = true
		return 0, fmt.Errorf("entity %v: %w", s.id, err)
	}
	changed = w.coder.layout.differing(s.encoded, w.scratch)
	if s.broken {
		// Viewers have dropped whatever news of it they had yet to send.
		changed = w.coder.all
		s.broken = false
	}
	s.encoded = append(s.encoded[:0], w.scratch...)
	return changed, nil
}

// track brings an edited entity's course up to date, and returns the pause that its move ends.
func (w *World[E]) track(s *slot[E], moved bool) (ended pause) {
	c := &s.course
	switch {
	case c.born:
		c.movedAt = w.now
	case moved && c.jumping:
		c.jumpedAt = w.now
		ended = pause{until: w.now - 1, teleport: true}
	case moved && c.movedAt < w.previous:
		ended = pause{until: w.previous}
	}
	c.born = false
	c.jumping = false
	if !moved {
		return ended
	}
	c.movedAt = w.now
	c.still = 0
	if !c.listed {
		c.listed = true
		w.moving = append(w.moving, s)
	}
	return ended
}

// settle tells the viewers if s has just stopped or has come to rest, and reports the latter.
func (w *World[E]) settle(s *slot[E]) bool {
	c := &s.course
	if c.movedAt == w.now {
		return false
	}
	if w.now-c.movedAt >= restTicks {
		c.listed = false
		for _, v := range w.viewers {
			v.noteRest(s)
		}
		return true
	}
	c.still++
	if c.still <= motionRepeats {
		for _, v := range w.viewers {
			v.noteStop(s)
		}
	}
	return false
}
