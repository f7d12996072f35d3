// Package swarm is the example game of authority mode: craft hunt creatures, in a wind that
// only the host knows about.
//
// The host owns the world. Each player predicts its own craft, interpolates everything
// else, and holds a replica of the creatures within its sight. A [Match] runs them all.
package swarm

import (
	"encoding/binary"
	"fmt"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

const (
	publishEvery = 3
	sight        = 32 * fixed.One
	zapReach     = 4 * fixed.One
)

// An input is a pad, and then the moment that the player saw if it is zapping.
const inputSize = game.InputSize + 8

func encodeInput(dst []byte, pad game.Pad, seen authority.Moment) {
	if pad.Buttons&game.Kick == 0 {
		seen = 0 // an input that stays the same costs one bit
	}
	pad.Encode(dst)
	binary.BigEndian.PutUint64(dst[game.InputSize:], uint64(seen))
}

func decodeInput(input []byte) (game.Pad, authority.Moment) {
	return game.DecodePad(input), authority.Moment(binary.BigEndian.Uint64(input[game.InputSize:]))
}

// A state is the score and every craft.
func appendState(dst []byte, w *game.World) []byte {
	dst, _ = binary.Append(dst, binary.BigEndian, w.Score) // fixed-size values cannot fail
	dst, _ = binary.Append(dst, binary.BigEndian, w.Crafts)
	return dst
}

func loadState(w *game.World, state []byte) error {
	if want := binary.Size(w.Score) + binary.Size(w.Crafts); len(state) != want {
		return fmt.Errorf("a state of %d bytes, but %d seats need %d", len(state), len(w.Crafts), want)
	}
	n, _ := binary.Decode(state, binary.BigEndian, &w.Score)
	_, err := binary.Decode(state[n:], binary.BigEndian, w.Crafts)
	return err
}

// homeAction is the one action: it asks for a respawn.
const homeAction = "home"

const (
	creature entity.Template = iota
	lure
)

// A being is a creature, or a lure that draws creatures.
type being struct {
	position fixed.Vec
	grown    bool
	seat     uint8 // of a lure's owner

	// The rest is local. Templates fill it in.
	kind    entity.Template
	heading fixed.Num // host
	life    int       // host: ticks left
}

// A pose is what is drawn of a being, and aimed at.
type pose struct {
	position fixed.Vec
	kind     entity.Template
	grown    bool
}

func (b *being) pose() pose { return pose{b.position, b.kind, b.grown} }

func placeOf(b authority.Blend[pose]) fixed.Vec {
	return between(b.From.position, b.To.position, b.Fraction)
}

// grain is the precision of a being's position on the wire.
const grain = fixed.One / 128

// schema returns what both sides agree on, with one side's hooks.
func schema(prepare func(*being), removed func(entity.ID, *being, entity.Reason)) entity.Schema[being] {
	template := func(kind entity.Template) func(entity.ID, *being) {
		return func(_ entity.ID, b *being) {
			b.kind = kind
			prepare(b)
		}
	}
	return entity.Schema[being]{
		Motion:     entity.Component[being]{Size: 4, Append: appendPosition, Decode: decodePosition},
		Components: []entity.Component[being]{{Size: 2, Append: appendLooks, Decode: decodeLooks}},
		Templates:  map[entity.Template]func(entity.ID, *being){creature: template(creature), lure: template(lure)},
		OnRemove:   removed,
	}
}

func appendPosition(dst []byte, b *being) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(b.position.X/grain))
	return binary.BigEndian.AppendUint16(dst, uint16(b.position.Y/grain))
}

func decodePosition(b *being, src []byte) error {
	b.position.X = fixed.Num(int16(binary.BigEndian.Uint16(src))) * grain
	b.position.Y = fixed.Num(int16(binary.BigEndian.Uint16(src[2:]))) * grain
	return nil
}

func appendLooks(dst []byte, b *being) []byte {
	if b.grown {
		return append(dst, b.seat, 1)
	}
	return append(dst, b.seat, 0)
}

func decodeLooks(b *being, src []byte) error {
	b.seat, b.grown = src[0], src[1] != 0
	return nil
}

func between(from, to fixed.Vec, fraction float64) fixed.Vec {
	return from.Add(to.Sub(from).Scale(fixed.FromFloat(fraction)))
}
