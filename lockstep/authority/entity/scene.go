package entity

import (
	"iter"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
)

const (
	// ghostTicks is how far behind the newest removal a scene can still be drawn whole.
	ghostTicks = 128
	// maxGhosts bounds the removed entities that a scene keeps. The oldest makes way.
	maxGhosts = 1 << 16
)

// A watcher follows a replica's entities in time.
type watcher[E any] interface {
	// appear comes before the first move. An entity that was provisional is on show already.
	appear(id ID, tick lockstep.Tick, wasProvisional bool)
	move(id ID, e *E, tick lockstep.Tick)
	teleport(id ID, tick lockstep.Tick)
	vanish(id ID, tick lockstep.Tick)
	clear()
}

// A Scene is a replica's recent past, from which to draw it. P is an entity's pose: whatever is
// drawn and aimed at. An entity appears, rests, jumps and vanishes in a scene at the moment at
// which it did on the host, and not when the news came.
type Scene[E, P any] struct {
	// States is how many poses to keep of each entity, which must span the Playout's delay. Zero
	// means 16. Set it before any entity arrives.
	States int

	replica *Replica[E]
	pose    func(*E) P
	trails  []*trail[P] // by slot; nil where the replica holds nothing
	ghosts  []*trail[P] // of removed entities, in the order of their removal
	spare   []*trail[P]
	guessed P
}

type trail[P any] struct {
	authority.Interpolator[P]
	id       ID
	vanished lockstep.Tick
}

// NewScene returns a scene that follows replica from now on. It calls pose whenever an entity's
// motion is set, and keeps the result.
func NewScene[E, P any](replica *Replica[E], pose func(e *E) P) *Scene[E, P] {
	s := &Scene[E, P]{replica: replica, pose: pose}
	replica.watchers = append(replica.watchers, s)
	for _, c := range replica.cells {
		if c.held != nil {
			s.appear(c.id, c.since.tick(), true)
			s.move(c.id, &c.held.entity, c.held.stamps[0].tick())
		}
	}
	return s
}

// At yields each entity that existed at a moment, such as an authority.Playout gives, with its
// poses on either side. The replica may since have removed it. Provisional entities come last,
// as they are now. A blend is valid until the next is yielded. The loop must not call Receive.
func (s *Scene[E, P]) At(moment authority.Moment) iter.Seq2[ID, authority.Blend[P]] {
	return func(yield func(ID, authority.Blend[P]) bool) {
		for _, trails := range [...][]*trail[P]{s.trails, s.ghosts} {
			for _, t := range trails {
				if t == nil {
					continue
				}
				if blend, exists := t.At(moment); exists && !yield(t.id, blend) {
					return
				}
			}
		}
		for i := range s.replica.guesses {
			g := &s.replica.guesses[i]
			if g.held == nil {
				continue
			}
			s.guessed = s.pose(&g.held.entity)
			if !yield(g.id(), authority.Blend[P]{From: &s.guessed, To: &s.guessed, Clamped: true}) {
				return
			}
		}
	}
}

func (s *Scene[E, P]) appear(id ID, tick lockstep.Tick, wasProvisional bool) {
	var t *trail[P]
	if last := len(s.spare) - 1; last >= 0 {
		t = s.spare[last]
		s.spare = s.spare[:last]
		t.Reset()
	} else {
		t = new(trail[P])
	}
	t.id = id
	t.States = s.States
	if !wasProvisional {
		t.Appear(tick)
	}
	if missing := int(id.index()) + 1 - len(s.trails); missing > 0 {
		s.trails = append(s.trails, make([]*trail[P], missing)...)
	}
	s.trails[id.index()] = t
}

func (s *Scene[E, P]) move(id ID, e *E, tick lockstep.Tick) {
	if t := s.trailOf(id); t != nil {
		t.Add(tick, s.pose(e))
	}
}

func (s *Scene[E, P]) teleport(id ID, tick lockstep.Tick) {
	if t := s.trailOf(id); t != nil {
		t.Teleport(tick)
	}
}

func (s *Scene[E, P]) vanish(id ID, tick lockstep.Tick) {
	t := s.trailOf(id)
	if t == nil {
		return
	}
	s.trails[id.index()] = nil
	t.Vanish(tick)
	t.vanished = tick
	s.ghosts = append(s.ghosts, t)

	// Making way for many at once keeps the cost of a removal constant.
	if len(s.ghosts) < maxGhosts && s.ghosts[len(s.ghosts)/4].vanished >= tick-ghostTicks {
		return
	}
	expired := len(s.ghosts)/4 + 1
	s.spare = append(s.spare, s.ghosts[:expired]...)
	s.ghosts = slices.Delete(s.ghosts, 0, expired)
}

// trailOf returns nil for an entity that a hook's new scene has missed.
func (s *Scene[E, P]) trailOf(id ID) *trail[P] {
	if i := id.index(); i < uint32(len(s.trails)) {
		return s.trails[i]
	}
	return nil
}

func (s *Scene[E, P]) clear() {
	s.trails = nil
	s.ghosts = nil
	s.spare = nil
}
