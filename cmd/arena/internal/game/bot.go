package game

import (
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/input"
)

// botGrid is coarse, so that a bot's input changes about as often as a person's.
var botGrid = input.Grid{Directions: 16, Magnitudes: 1}

// Bot chooses the controls of a seat. Of each team, the craft nearest the ball
// attacks, the one nearest its own goal covers it, and the rest hold a formation
// that follows play. It has no memory, so a rollback cannot confuse it.
func Bot(w *World, seat int) Pad {
	me, team := &w.Crafts[seat], TeamOf(seat)
	if !me.Present || w.Celebrating > 0 {
		return Pad{}
	}
	goal := fixed.Vec{X: team.forward() * w.Pitch.Half.X}
	ownGoal := goal.Scale(-fixed.One)
	lead := min(w.Ball.Position.Sub(me.Position).Len(), 20*fixed.One) // in ticks
	ball := w.Ball.Position.Add(w.Ball.Velocity.Scale(lead))

	var target fixed.Vec
	var pad Pad
	switch attacker := w.nearest(team, w.Ball.Position, -1); seat {
	case attacker:
		target = approach(me.Position, ball, goal)
		if far := target.Sub(me.Position).Len() > 8*fixed.One; far && (me.Boosting || me.Energy > fixed.Half) {
			pad.Buttons |= Boost
		}
	case w.nearest(team, ownGoal, attacker):
		target = ownGoal.Add(ball.Sub(ownGoal).Scale(fixed.Half))
	default:
		target = w.home(seat).Add(goal.Scale(fixed.One / 4)).Add(fixed.Vec{X: ball.X / 2, Y: ball.Y / 4})
	}

	// Steering for where the craft will be stops it from circling its target.
	if course := target.Sub(me.Position.Add(me.Velocity.Scale(6 * fixed.One))); course.Len() > fixed.Half {
		pad.Move = snap(course)
	}
	toBall, shot := w.Ball.Position.Sub(me.Position), goal.Sub(w.Ball.Position)
	if toBall.Len() < kickReach+2*fixed.One && toBall.Dot(shot) > toBall.Len().Mul(shot.Len())/3 {
		pad.Buttons |= Kick
		pad.Aim = snap(shot)
	}
	return pad
}

// approach returns where to go to hit the ball toward the goal: at it from
// behind, or else round it.
func approach(from, ball, goal fixed.Vec) fixed.Vec {
	line, offset := goal.Sub(ball).WithLen(fixed.One), from.Sub(ball)
	if offset.Dot(line) < -offset.Len()/3 {
		return ball.Sub(line)
	}
	side := fixed.Vec{X: -line.Y, Y: line.X}.Scale(sign(line.Cross(offset)) * 3 * fixed.One)
	return ball.Sub(line.Scale(4 * fixed.One)).Add(side)
}

// nearest returns the seat of the team's craft that is nearest to a point,
// leaving out one seat, or -1 if there is none.
func (w *World) nearest(team Team, to fixed.Vec, except int) int {
	best, least := -1, fixed.Max
	for seat := int(team); seat < len(w.Crafts); seat += 2 {
		offset := w.Crafts[seat].Position.Sub(to)
		if d := offset.Dot(offset); d < least && w.Crafts[seat].Present && seat != except {
			best, least = seat, d
		}
	}
	return best
}

func snap(v fixed.Vec) Stick {
	direction := (v.Angle() * fixed.Num(botGrid.Directions)).Div(fixed.TwoPi).Round().Int()
	return StickToward(botGrid.Vec(input.Tilt{Direction: int(direction), Magnitude: 1}))
}
