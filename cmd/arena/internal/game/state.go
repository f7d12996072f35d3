package game

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep/fixed"
)

// fields passes every part of the state through f, and stores what f returns.
// Saving and loading share this one list, so they cannot disagree.
func (w *World) fields(f func(uint64) uint64) {
	vec := func(v *fixed.Vec) { field(&v.X, f); field(&v.Y, f) }
	flag := func(b *bool) {
		var bit uint64
		if *b {
			bit = 1
		}
		*b = f(bit) != 0
	}
	for i := range w.Crafts {
		c := &w.Crafts[i]
		vec(&c.Position)
		vec(&c.Velocity)
		flag(&c.Present)
		flag(&c.Boosting)
		field(&c.Energy, f)
		field(&c.Reload, f)
	}
	vec(&w.Ball.Position)
	vec(&w.Ball.Velocity)
	field(&w.Score[Blue], f)
	field(&w.Score[Orange], f)
	field(&w.Celebrating, f)
	field(&w.Scorer, f)
	vec(&w.anchor)
	field(&w.pinned, f)
	field(&w.dice, f)
	field(&w.digest, f)
}

func field[T ~uint8 | ~uint32 | ~uint64 | ~int64](v *T, f func(uint64) uint64) {
	*v = T(f(uint64(*v)))
}

// Save appends the state to dst.
func (w *World) Save(dst []byte) []byte {
	w.fields(func(v uint64) uint64 {
		dst = binary.AppendVarint(dst, int64(v))
		return v
	})
	return dst
}

// Load replaces the state with one that [World.Save] wrote for as many seats.
// After an error the world is as it was.
func (w *World) Load(state []byte) error {
	rest, whole := state, true
	w.fields(func(v uint64) uint64 {
		_, n := binary.Varint(rest)
		rest, whole = rest[max(n, 0):], whole && n > 0
		return v
	})
	if !whole || len(rest) > 0 {
		return fmt.Errorf("arena: not the state of a match with %d seats", len(w.Crafts))
	}
	w.fields(func(uint64) uint64 {
		v, n := binary.Varint(state)
		state = state[n:]
		return uint64(v)
	})
	return nil
}

// Clone returns a copy that shares nothing with w.
func (w *World) Clone() *World {
	clone := *w
	clone.Crafts = slices.Clone(w.Crafts)
	return &clone
}
