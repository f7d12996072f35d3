// Package snapshot saves a game's state without an encoder of your own, and keeps
// saves cheap when the world is big.
//
// A game whose state is one plain struct embeds the [Part] that [Value] returns,
// which makes it a lockstep.SlotGame with checksums and serialisation. A bigger one
// embeds a [Group] of parts: an [Array] for each big table, a Value for the small
// rest, and [Serialized] for whatever has Save and Load already.
//
// Nothing here is safe for concurrent use. A slot must be saved before it is
// loaded, summed or appended. No method keeps a slice that it is given. The bytes
// and the checksum of a state will never change, since replays hold them.
package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrMismatch means that Load was given the state of a differently built world.
var ErrMismatch = errors.New("snapshot: the state does not fit this world")

// Rewinder is state that can be kept in numbered slots, and taken back.
type Rewinder interface {
	SaveSlot(slot int)
	LoadSlot(slot int)
}

// Part is a [Rewinder] whose slots can be compared and sent to other players.
type Part interface {
	Rewinder
	ChecksumSlot(slot int) uint64
	AppendSlot(dst []byte, slot int) []byte
	Load(state []byte) error // replaces the live state with what AppendSlot wrote
}

// Rewinders is several Rewinders as one. Use it in place of a [Group] when some
// state, such as a physics engine's, can be copied but not serialised.
type Rewinders []Rewinder

// SaveSlot saves every member.
func (rs Rewinders) SaveSlot(slot int) {
	for _, r := range rs {
		r.SaveSlot(slot)
	}
}

// LoadSlot loads every member.
func (rs Rewinders) LoadSlot(slot int) {
	for _, r := range rs {
		r.LoadSlot(slot)
	}
}

// Group is several Parts as one. Every player must list them in the same order.
type Group []Part

// SaveSlot saves every part.
func (g Group) SaveSlot(slot int) {
	for _, p := range g {
		p.SaveSlot(slot)
	}
}

// LoadSlot loads every part.
func (g Group) LoadSlot(slot int) {
	for _, p := range g {
		p.LoadSlot(slot)
	}
}

// ChecksumSlot combines the parts' checksums.
func (g Group) ChecksumSlot(slot int) uint64 {
	var sum uint64
	for _, p := range g {
		sum = chain(sum, p.ChecksumSlot(slot))
	}
	return sum
}

// AppendSlot appends each part's state, after its length.
func (g Group) AppendSlot(dst []byte, slot int) []byte {
	for _, p := range g {
		start := len(dst)
		dst = p.AppendSlot(append(dst, 0, 0, 0, 0), slot)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

// Load loads every part. If one refuses its state, those before it stay loaded.
func (g Group) Load(state []byte) error {
	var states [][]byte
	for len(state) >= 4 {
		size := binary.LittleEndian.Uint32(state)
		if uint64(size) > uint64(len(state)-4) {
			break
		}
		states, state = append(states, state[4:4+size]), state[4+size:]
		if len(states) > len(g) {
			break
		}
	}
	if len(states) != len(g) || len(state) > 0 {
		return fmt.Errorf("%w: it is not in %d parts", ErrMismatch, len(g))
	}
	for i, p := range g {
		if err := p.Load(states[i]); err != nil {
			return fmt.Errorf("part %d: %w", i, err)
		}
	}
	return nil
}

// chain folds one more checksum into a running one, so that order matters.
func chain(sum, next uint64) uint64 {
	sum = (sum ^ next) * 0x9e3779b97f4a7c15
	return sum ^ sum>>32 + 1
}

// slotOf returns a slot's place in slots, which grows to hold it.
func slotOf[T any](slots *[]T, slot int) *T {
	if missing := slot + 1 - len(*slots); missing > 0 {
		*slots = append(*slots, make([]T, missing)...)
	}
	return &(*slots)[slot]
}
