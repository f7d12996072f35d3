package screen

import (
	"image"
	"math"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

const (
	netDepth = 3 // pitch units

	// Colours are of the 256-colour palette, which nearly every terminal has.
	turf       = tcell.Color234
	turfStripe = tcell.Color235
	chalk      = tcell.Color239
	wall       = tcell.Color244
	ballTrail  = tcell.Color246
	white      = tcell.Color231
	gold       = tcell.Color226
)

// kit returns a team's colours.
func kit(t game.Team) (bright, dim tcell.Color) {
	if t == game.Blue {
		return tcell.Color39, tcell.Color25
	}
	return tcell.Color208, tcell.Color130
}

// drawPitch draws the world in area, and marks the craft of the seat own.
func drawPitch(s tcell.Screen, area image.Rectangle, w *game.World, own int, sprites []Sprite) {
	c := newCanvas(area, w.Pitch.Half.X.Float()+netDepth, w.Pitch.Half.Y.Float()+2)
	c.fill(func(x, y float64) tcell.Color { return ground(w, x, y, 1/c.scale) })
	trail := func(b game.Body, radius fixed.Num, colour tcell.Color) {
		for back := 2 * fixed.One; back <= 6*fixed.One; back += fixed.One {
			c.disc(b.Position.Sub(b.Velocity.Scale(back)), radius, colour)
		}
	}
	trail(w.Ball, 0, ballTrail)
	for seat, craft := range w.Crafts {
		if _, dim := kit(game.TeamOf(seat)); craft.Present && craft.Boosting {
			trail(craft.Body, game.CraftRadius/2, dim)
		}
	}
	for seat, craft := range w.Crafts {
		bright, _ := kit(game.TeamOf(seat))
		if craft.Reload > game.Reload-4 {
			bright = gold
		}
		if craft.Present {
			c.disc(craft.Position, game.CraftRadius+fixed.One/8, bright)
		}
	}
	c.disc(w.Ball.Position, game.BallRadius, white)
	c.show(s)
	for _, sprite := range sprites {
		c.mark(s, sprite.At, sprite.Glyph, sprite.Ink)
	}
	for seat, craft := range w.Crafts {
		switch {
		case craft.Present && s.Colors() == 0:
			c.mark(s, craft.Position, [...]string{"B", "O"}[game.TeamOf(seat)], tcell.ColorDefault)
		case craft.Present && seat == own:
			c.mark(s, craft.Position, "+", tcell.Color16)
		}
	}
	if s.Colors() == 0 {
		c.mark(s, w.Ball.Position, "o", tcell.ColorDefault)
	}
}

// ground returns the colour of the empty pitch at a point, with lines of the
// given width.
func ground(w *game.World, x, y, line float64) tcell.Color {
	length, width := w.Pitch.Half.X.Float(), w.Pitch.Half.Y.Float()
	ax, ay := math.Abs(x), math.Abs(y)
	outside := max(ax-length, ay-width, (ax+ay-length-width+w.Pitch.Corner.Float())/math.Sqrt2)
	switch {
	case ax > length && ay < w.Pitch.Goal.Float():
		defender := game.Blue
		if x > 0 {
			defender = game.Orange
		}
		if w.Celebrating/8%2 == 1 && w.Scorer != defender {
			return gold
		}
		_, dim := kit(defender)
		return dim
	case outside > line:
		return tcell.ColorDefault
	case outside > 0:
		return wall
	case x >= -line/4 && x < 3*line/4, math.Abs(math.Hypot(x, y)-width/3) < line/2:
		return chalk
	case int(ax/length*5)%2 == 1:
		return turfStripe
	}
	return turf
}
