package screen

import (
	"image"
	"math"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/lockstep/fixed"
)

// canvas is a picture of part of the plane, centred on the origin. A terminal
// cell holds two of its pixels, one above the other, which makes them square.
type canvas struct {
	cells  image.Rectangle // on the screen
	scale  float64         // pixels to a pitch unit
	pixels []tcell.Color
}

// newCanvas fits the plane up to the corner (x, y) in the middle of area.
func newCanvas(area image.Rectangle, x, y float64) *canvas {
	scale := max(min(float64(area.Dx())/(2*x), float64(area.Dy())/y), 0)
	size := image.Pt(int(2*x*scale), int(y*scale))
	corner := area.Min.Add(area.Size().Sub(size).Div(2))
	return &canvas{image.Rectangle{corner, corner.Add(size)}, scale, make([]tcell.Color, 2*size.X*size.Y)}
}

// pixel returns the pixel under a point of the plane.
func (c *canvas) pixel(at fixed.Vec) image.Point {
	return image.Pt(
		int(math.Floor(float64(c.cells.Dx())/2+at.X.Float()*c.scale)),
		int(math.Floor(float64(c.cells.Dy())-at.Y.Float()*c.scale)))
}

// point returns the point of the plane at a pixel's centre.
func (c *canvas) point(p image.Point) (x, y float64) {
	return (float64(p.X) + 0.5 - float64(c.cells.Dx())/2) / c.scale, (float64(c.cells.Dy()) - float64(p.Y) - 0.5) / c.scale
}

func (c *canvas) set(p image.Point, colour tcell.Color) {
	if p.In(image.Rect(0, 0, c.cells.Dx(), 2*c.cells.Dy())) {
		c.pixels[p.Y*c.cells.Dx()+p.X] = colour
	}
}

// fill colours every pixel by its point.
func (c *canvas) fill(colour func(x, y float64) tcell.Color) {
	for i := range c.pixels {
		c.pixels[i] = colour(c.point(image.Pt(i%c.cells.Dx(), i/c.cells.Dx())))
	}
}

// disc is centred on a pixel, so that it keeps its shape as it moves.
func (c *canvas) disc(at fixed.Vec, radius fixed.Num, colour tcell.Color) {
	centre, r := c.pixel(at), radius.Float()*c.scale
	for dy := -int(r); dy <= int(r); dy++ {
		for dx := -int(r); dx <= int(r); dx++ {
			if math.Hypot(float64(dx), float64(dy)) <= r {
				c.set(centre.Add(image.Pt(dx, dy)), colour)
			}
		}
	}
}

func (c *canvas) show(s tcell.Screen) {
	width := c.cells.Dx()
	for y := range c.cells.Dy() {
		for x := range width {
			top, bottom := c.pixels[2*y*width+x], c.pixels[(2*y+1)*width+x]
			glyph, style := "▀", tcell.StyleDefault.Foreground(top).Background(bottom)
			switch top {
			case bottom:
				glyph = " "
			case tcell.ColorDefault: // the terminal's background is no foreground
				glyph, style = "▄", tcell.StyleDefault.Foreground(bottom)
			}
			s.Put(c.cells.Min.X+x, c.cells.Min.Y+y, glyph, style)
		}
	}
}

// mark writes a character on the cell under a point, over that pixel's colour.
func (c *canvas) mark(s tcell.Screen, at fixed.Vec, glyph string, ink tcell.Color) {
	p := c.pixel(at)
	if cell := c.cells.Min.Add(image.Pt(p.X, p.Y/2)); p.Y >= 0 && cell.In(c.cells) {
		s.Put(cell.X, cell.Y, glyph, tcell.StyleDefault.Foreground(ink).Background(c.pixels[p.Y*c.cells.Dx()+p.X]).Bold(true))
	}
}
