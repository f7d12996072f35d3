package replication

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
)

const (
	// maxShootingEntities is the largest world that is shot at: a history copies all of it on every tick.
	maxShootingEntities = 100_000

	// Targets move along a line, so far apart that a shot hardly ever hits one by chance.
	lineLength = 1 << 28
	hitRadius  = 8
	topSpeed   = 4
	// A target turns or stops about every half second, and blinks or dies about every three.
	turnOdds, blinkOdds, deathOdds = 30, 180, 180

	shotEvery = 3 // ticks
	// A shot follows the random bytes of an input: a trigger, the place aimed at, and the moment seen.
	shotSize = 1 + 4 + 8
)

// A pose is where a target is. Other things have the zero one.
type pose struct {
	at       int32
	isTarget bool
}

func (t *thing) pose() pose { return pose{int32(binary.BigEndian.Uint32(t.motion[:])), t.isTarget} }

func (t *thing) moveBy(step int32) { binary.BigEndian.PutUint32(t.motion[:], uint32(t.pose().at+step)) }

func placeOf(b authority.Blend[pose]) float64 { return b.Mix(float64(b.From.at), float64(b.To.at)) }

// A gallery is the host's side of the shooting stage. Shots destroy nothing, so that every
// client has as many targets.
type gallery struct {
	world   *entity.World[thing]
	past    *entity.History[thing, pose]
	targets []entity.ID
	dice    *rand.Rand
}

// newGallery replaces some things with targets.
func newGallery(world *entity.World[thing], things []entity.ID, dice *rand.Rand) (*gallery, error) {
	g := &gallery{world: world, past: entity.NewHistory(world, (*thing).pose), targets: things, dice: dice}
	for i := range g.targets {
		if err := g.replace(i); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *gallery) replace(i int) (err error) {
	g.world.Remove(g.targets[i])
	var newborn thing
	newborn.moveBy(g.dice.Int32N(lineLength))
	g.targets[i], err = g.world.Spawn(target, newborn)
	return err
}

func (g *gallery) step() error {
	for i, id := range g.targets {
		switch t := g.world.Edit(id); {
		case g.dice.IntN(deathOdds) == 0:
			if err := g.replace(i); err != nil {
				return err
			}
		case g.dice.IntN(blinkOdds) == 0:
			g.world.Teleport(id).moveBy(100 * hitRadius)
		case g.dice.IntN(turnOdds) == 0:
			t.speed = topSpeed * (g.dice.Int32N(3) - 1)
		default:
			t.moveBy(t.speed)
		}
	}
	return nil
}

func fired(input []byte) bool { return len(input) == inputSize && input[noiseSize] != 0 }

// hits judges the shot in an input.
func (g *gallery) hits(input []byte) bool {
	shot := input[noiseSize:]
	aim := float64(int32(binary.BigEndian.Uint32(shot[1:])))
	for _, then := range g.past.Rewind(authority.Moment(binary.BigEndian.Uint64(shot[5:]))) {
		if then.From.isTarget && math.Abs(placeOf(then)-aim) <= hitRadius {
			return true
		}
	}
	return false
}

// aim fills in a shot at one of the targets, exactly where it is drawn.
func aim(shot []byte, scene *entity.Scene[thing, pose], seen authority.Moment, dice *rand.Rand) {
	targets := 0
	for _, drawn := range scene.At(seen) {
		if !drawn.From.isTarget {
			continue
		}
		targets++
		if dice.IntN(targets) == 0 {
			shot[0] = 1
			binary.BigEndian.PutUint32(shot[1:], uint32(int32(placeOf(drawn))))
			binary.BigEndian.PutUint64(shot[5:], uint64(seen))
		}
	}
}
