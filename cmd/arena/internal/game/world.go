// Package game is the example game: two teams of craft, a ball and a score.
//
// [World] is the simulation. It is all fixed point, so it gives the same bits
// everywhere, and it knows nothing of terminals, so it also runs in a browser.
// [Bot] plays it.
package game

import (
	"github.com/stepwire/stepwire/lockstep/fixed"
)

// The match that the game is tuned for.
const (
	MaxSeats = 64
	TickRate = 60
)

// Sizes, in pitch units.
const (
	CraftRadius = fixed.One * 3 / 2
	BallRadius  = fixed.One
)

const (
	celebration = 3 * TickRate / 2 // ticks from a goal to the kick-off
	patience    = 3 * TickRate     // ticks that a pinned ball may stay in one place
)

// Team is one of the two sides. Even seats are [Blue], and odd seats [Orange].
type Team uint8

// Blue defends the left goal, and Orange the right.
const (
	Blue Team = iota
	Orange
)

// TeamOf returns the team that a seat plays for.
func TeamOf(seat int) Team { return Team(seat % 2) }

func (t Team) String() string {
	if t == Blue {
		return "blue"
	}
	return "orange"
}

// forward is the sign of the X direction in which the team attacks.
func (t Team) forward() fixed.Num { return 1 - 2*fixed.Num(t) }

// Pitch is centred on the origin, with Y pointing up.
type Pitch struct {
	Half   fixed.Vec // half the length and half the width
	Goal   fixed.Num // half the width of a goal's mouth
	Corner fixed.Num // how much of each side the slanted corners cut off
}

// pitchFor gives each craft about the same room in a big match as in a small one.
func pitchFor(seats int) Pitch {
	scale := max(fixed.One, (fixed.FromInt(seats) / 10).Sqrt())
	return Pitch{Half: fixed.Vec{X: 40 * scale, Y: 20 * scale}, Goal: 8 * scale, Corner: 6 * scale}
}

// Body is a disc in motion. Velocity is in pitch units a tick.
type Body struct{ Position, Velocity fixed.Vec }

// Craft is what one seat controls.
type Craft struct {
	Body
	Present  bool      // an absent seat's craft is off the pitch
	Boosting bool      // this tick
	Energy   fixed.Num // for boosting, from 0 to 1
	Reload   uint8     // ticks until it can kick again
}

// World is the whole state of a match. It is not safe for concurrent use.
type World struct {
	Pitch  Pitch // follows from the number of seats
	Crafts []Craft
	Ball   Body
	Score  [2]uint32 // by Team

	Celebrating uint8 // ticks until the kick-off; zero while the ball is in play
	Scorer      Team  // who scored last

	anchor fixed.Vec // where the ball was when it last got anywhere
	pinned uint8     // ticks since then
	dice   fixed.Rand
	digest uint64 // of every input so far, so that unused bits count in the hash too
}

// New returns a world at kick-off, for 1 to [MaxSeats] seats.
func New(seats int, seed uint64) *World {
	w := &World{Pitch: pitchFor(seats), Crafts: make([]Craft, seats), dice: fixed.Rand(seed)}
	w.kickOff()
	return w
}

// Advance plays one tick. It takes each seat's input, or nil for an absent seat.
func (w *World) Advance(inputs [][]byte) {
	for seat := range w.Crafts {
		w.absorb(inputs[seat])
		c := &w.Crafts[seat]
		if present := inputs[seat] != nil; present != c.Present {
			*c = w.freshCraft(seat)
			c.Present = present
		}
		if c.Present {
			pad := DecodePad(inputs[seat])
			c.drive(pad)
			w.kick(c, pad)
		}
	}
	w.Ball.Velocity = w.Ball.Velocity.Scale(ballGlide).Limit(ballTopSpeed)
	w.Ball.move()
	w.collide()
	w.referee()
}

func (w *World) absorb(in []byte) {
	word := uint64(len(in))
	for _, b := range in {
		word = word<<8 | uint64(b)
	}
	mixer := fixed.Rand(w.digest ^ word)
	w.digest = mixer.Uint64()
}

// referee counts goals, restarts play, and frees a ball that is pinned.
func (w *World) referee() {
	switch {
	case w.Celebrating > 0:
		if w.Celebrating--; w.Celebrating == 0 {
			w.kickOff()
		}
	case w.Ball.Position.X.Abs() >= w.Pitch.Half.X:
		w.Scorer = Blue
		if w.Ball.Position.X < 0 {
			w.Scorer = Orange
		}
		w.Score[w.Scorer]++
		w.Celebrating, w.Ball.Velocity = celebration, fixed.Vec{}
	case w.Ball.Position.Sub(w.anchor).Len() > 4*BallRadius:
		w.anchor, w.pinned = w.Ball.Position, 0
	case w.pinned < patience:
		w.pinned++
	default:
		w.Ball.Velocity, w.pinned = fixed.Polar(kickSpeed, w.dice.Between(0, fixed.TwoPi)), 0
	}
}

func (w *World) kickOff() {
	for seat := range w.Crafts {
		present := w.Crafts[seat].Present
		w.Crafts[seat] = w.freshCraft(seat)
		w.Crafts[seat].Present = present
	}
	// The ball drifts, so that no two kick-offs play out alike.
	w.Ball = Body{Velocity: fixed.Polar(fixed.One/5, w.dice.Between(0, fixed.TwoPi))}
	w.anchor, w.pinned = fixed.Vec{}, 0
}

func (w *World) freshCraft(seat int) Craft {
	return Craft{Body: Body{Position: w.home(seat)}, Energy: fixed.One}
}

// home is a seat's place in its team's formation: columns of up to six, spread
// over its own half.
func (w *World) home(seat int) fixed.Vec {
	const perColumn = 6
	team, place := TeamOf(seat), seat/2
	size := (len(w.Crafts) + 1 - int(team)) / 2
	column, columns := place/perColumn, (size+perColumn-1)/perColumn
	row, rows := place%perColumn, min(perColumn, size-column*perColumn)
	return fixed.Vec{
		X: -team.forward() * w.Pitch.Half.X * fixed.Num(column+1) / fixed.Num(columns+1),
		Y: w.Pitch.Half.Y * fixed.Num(2*row+1-rows) / fixed.Num(rows+1),
	}
}
