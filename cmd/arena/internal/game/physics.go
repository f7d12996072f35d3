package game

import "github.com/stepwire/stepwire/lockstep/fixed"

// Speeds are in pitch units a tick, and a glide is the share of speed that
// survives one tick.
const (
	thrust       = fixed.One * 22 / 1000
	boostThrust  = 2 * thrust
	craftGlide   = fixed.One * 94 / 100
	brakeGlide   = fixed.One * 80 / 100
	ballGlide    = fixed.One * 985 / 1000
	ballTopSpeed = fixed.One * 3 / 2
	kickSpeed    = fixed.One * 11 / 10
	bounce       = fixed.One * 8 / 10

	boostCost = fixed.One / TickRate
	recharge  = boostCost / 3

	kickReach = CraftRadius + BallRadius + fixed.One

	// Reload is how many ticks pass between a craft's kicks.
	Reload = TickRate / 3
)

func (b *Body) move() { b.Position = b.Position.Add(b.Velocity) }

func (c *Craft) drive(pad Pad) {
	push, glide := thrust, craftGlide
	c.Boosting = pad.Buttons&Boost != 0 && c.Energy >= boostCost
	switch {
	case c.Boosting:
		push, c.Energy = boostThrust, c.Energy-boostCost
	case pad.Buttons&Boost == 0:
		c.Energy = min(c.Energy+recharge, fixed.One)
	}
	if pad.Buttons&Brake != 0 {
		glide = brakeGlide
	}
	c.Velocity = c.Velocity.Add(pad.Move.vec().Scale(push)).Scale(glide)
	c.move()
}

// kick sends a ball within reach away from the craft, bent toward its aim.
func (w *World) kick(c *Craft, pad Pad) {
	if c.Reload > 0 {
		c.Reload--
		return
	}
	offset := w.Ball.Position.Sub(c.Position)
	if pad.Buttons&Kick == 0 || w.Celebrating > 0 || offset.Len() > kickReach {
		return
	}
	direction := offset.WithLen(fixed.One).Add(pad.Aim.vec().Scale(fixed.Half))
	w.Ball.Velocity = w.Ball.Velocity.Scale(fixed.Half).Add(direction.WithLen(kickSpeed))
	c.Reload = Reload
}

func (w *World) collide() {
	for i := range w.Crafts {
		c := &w.Crafts[i]
		if !c.Present {
			continue
		}
		for j := range w.Crafts[:i] {
			if other := &w.Crafts[j]; other.Present {
				rebound(&c.Body, &other.Body, 2*CraftRadius, fixed.Half)
			}
		}
		if w.Celebrating == 0 {
			rebound(&c.Body, &w.Ball, CraftRadius+BallRadius, fixed.One/5)
		}
	}
	for i := range w.Crafts {
		w.Pitch.confine(&w.Crafts[i].Body, CraftRadius, false)
	}
	w.Pitch.confine(&w.Ball, BallRadius, w.Ball.Position.Y.Abs() < w.Pitch.Goal)
}

// rebound parts two bodies that are nearer than touching. Body a takes the
// given share of the effect, so a smaller share makes it the heavier.
func rebound(a, b *Body, touching, share fixed.Num) {
	offset := b.Position.Sub(a.Position)
	if offset.X.Abs() >= touching || offset.Y.Abs() >= touching {
		return
	}
	overlap := touching - offset.Len()
	if overlap <= 0 {
		return
	}
	normal := fixed.Vec{X: fixed.One}
	if offset != (fixed.Vec{}) {
		normal = offset.WithLen(fixed.One)
	}
	impulse := max(a.Velocity.Sub(b.Velocity).Dot(normal), 0).Mul(fixed.One + bounce)
	a.shove(normal.Scale(-share), overlap, impulse)
	b.shove(normal.Scale(fixed.One-share), overlap, impulse)
}

func (b *Body) shove(direction fixed.Vec, distance, speed fixed.Num) {
	b.Position = b.Position.Add(direction.Scale(distance))
	b.Velocity = b.Velocity.Add(direction.Scale(speed))
}

// confine bounces a body off the nearest side, end and corner. In a goal's
// mouth it may go on until its centre is on the line.
func (p Pitch) confine(b *Body, radius fixed.Num, inMouth bool) {
	const diagonal = fixed.One * 70711 / 100000
	wall := func(outward fixed.Vec, distance fixed.Num) {
		if overlap := b.Position.Dot(outward) - distance; overlap > 0 {
			b.shove(outward, -overlap, -max(b.Velocity.Dot(outward), 0).Mul(fixed.One+bounce))
		}
	}
	x, y := sign(b.Position.X), sign(b.Position.Y)
	wall(fixed.Vec{X: x * diagonal, Y: y * diagonal}, (p.Half.X+p.Half.Y-p.Corner).Mul(diagonal)-radius)
	wall(fixed.Vec{Y: y * fixed.One}, p.Half.Y-radius)
	if inMouth {
		radius = 0
	}
	wall(fixed.Vec{X: x * fixed.One}, p.Half.X-radius)
}

// sign returns the plain integer 1 or -1.
func sign(x fixed.Num) fixed.Num {
	if x < 0 {
		return -1
	}
	return 1
}
