package replication

import (
	"fmt"
	"math/rand/v2"

	"github.com/stepwire/stepwire/lockstep/authority/entity"
)

const (
	tickRate  = 60
	noiseSize = 6 // random bytes in an input
	inputSize = noiseSize + shotSize
	stateSize = 32

	few, many = 10, 100 // entities that move on every tick
)

// A thing is an entity of 32 random bytes.
type thing struct {
	motion [12]byte
	traits [20]byte

	isTarget bool
	speed    int32 // on the host
}

// The templates.
const (
	scenery entity.Template = iota
	target
)

func schema(entities int) entity.Schema[thing] {
	return entity.Schema[thing]{
		Motion:      bytesAt(func(t *thing) []byte { return t.motion[:] }),
		Components:  []entity.Component[thing]{bytesAt(func(t *thing) []byte { return t.traits[:] })},
		Templates:   map[entity.Template]func(entity.ID, *thing){scenery: nil, target: func(_ entity.ID, t *thing) { t.isTarget = true }},
		MaxEntities: entities,
	}
}

func bytesAt(field func(*thing) []byte) entity.Component[thing] {
	return entity.Component[thing]{
		Size:   len(field(new(thing))),
		Append: func(dst []byte, t *thing) []byte { return append(dst, field(t)...) },
		Decode: func(t *thing, src []byte) error { return fill(field(t), src) },
	}
}

func fill(dst, src []byte) error {
	if len(src) != len(dst) {
		return fmt.Errorf("%d bytes where %d belong", len(src), len(dst))
	}
	copy(dst, src)
	return nil
}

// A body is what a player predicts. Every input leaves its mark on it.
type body [stateSize]byte

func (b *body) Step(input []byte, _ bool) {
	for i := range b {
		b[i] = 31*b[i] + input[i%noiseSize]
	}
}

func (b *body) Load(state []byte) error { return fill(b[:], state) }
func (b *body) Save(dst []byte) []byte  { return append(dst, b[:]...) }

func scramble(r *rand.Rand, b []byte) {
	for i := range b {
		b[i] = byte(r.Uint32())
	}
}
