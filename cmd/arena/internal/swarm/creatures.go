package swarm

import (
	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

const (
	crawl      = fixed.One / 9 // pitch units a tick
	fidget     = fixed.One / 6 // radians a tick
	scent      = 14 * fixed.One
	lifetime   = 14 * game.TickRate // at most
	adulthood  = 7 * game.TickRate  // the last part of a life
	lureTicks  = 5 * game.TickRate
	hatchEvery = 4 // ticks, while there is room
)

// population is the most beings at which creatures still hatch.
func (h *host) population() int { return int(h.world.Pitch.Half.X.Int()) * 3 / 2 }

func (h *host) hatch() error {
	half := h.world.Pitch.Half.Scale(fixed.One * 4 / 5)
	at := fixed.Vec{X: h.dice.Between(-half.X, half.X), Y: h.dice.Between(-half.Y, half.Y)}
	_, err := h.beings.Spawn(creature, being{position: at})
	return err
}

// giveLife is the host's template hook.
func (h *host) giveLife(b *being) {
	b.life = lureTicks
	if b.kind == creature {
		b.life = adulthood + h.dice.IntN(lifetime-adulthood)
		b.heading = h.dice.Between(0, fixed.TwoPi)
	}
}

// live ages and moves every being by a tick.
func (h *host) live() error {
	var lures []fixed.Vec
	for _, b := range h.beings.All() {
		if b.kind == lure {
			lures = append(lures, b.position)
		}
	}
	for id, b := range h.beings.All() {
		if b.life--; b.life == 0 {
			h.beings.Remove(id)
		} else if b.kind == creature {
			h.wander(h.beings.Edit(id), lures)
		}
	}
	if h.tick%hatchEvery == 0 && h.beings.Len() < h.population() {
		return h.hatch()
	}
	return nil
}

func (h *host) wander(b *being, lures []fixed.Vec) {
	b.grown = b.life < adulthood
	for _, at := range lures {
		if offset := at.Sub(b.position); offset.Len() < scent && offset.Len() > zapReach {
			b.heading = offset.Angle()
		}
	}
	pitch, x, y := h.world.Pitch, b.position.X.Abs(), b.position.Y.Abs()
	if margin := 2 * fixed.One; min(pitch.Half.X-x, pitch.Half.Y-y, pitch.Half.X+pitch.Half.Y-pitch.Corner-x-y) < margin {
		b.heading = b.position.Angle() + fixed.Pi
	}
	b.heading += h.dice.Between(-fidget, fidget)
	b.position = b.position.Add(fixed.Polar(crawl, b.heading))
}
