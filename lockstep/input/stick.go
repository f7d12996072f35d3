package input

import (
	"cmp"
	"fmt"
	"math"

	"github.com/stepwire/stepwire/lockstep/fixed"
)

// maxDivisions keeps a grid's codes within an int on 32-bit machines.
const maxDivisions = 1 << 15

// Grid is the set of places that a stick snaps to: the centre, and evenly
// spaced magnitudes in each of several evenly spaced directions. Using one with
// a count below 0 or above 32,768 panics.
type Grid struct {
	Directions int // zero means 16
	Magnitudes int // besides the centre; zero means 2
}

func (g Grid) withDefaults() Grid {
	if min(g.Directions, g.Magnitudes) < 0 || max(g.Directions, g.Magnitudes) > maxDivisions {
		panic(fmt.Sprintf("input: a stick cannot have %d directions and %d magnitudes", g.Directions, g.Magnitudes))
	}
	return Grid{cmp.Or(g.Directions, 16), cmp.Or(g.Magnitudes, 2)}
}

// confine wraps a tilt's direction round, and clamps its magnitude.
func (g Grid) confine(t Tilt) Tilt {
	return Tilt{(t.Direction%g.Directions + g.Directions) % g.Directions, min(max(t.Magnitude, 0), g.Magnitudes)}
}

// Tilt is a place on a [Grid]. The zero Tilt is the centre.
type Tilt struct {
	Direction int // from 0 along the X axis, turning toward the Y axis
	Magnitude int // from 0 at the centre to the grid's Magnitudes at the rim
}

// Vec returns a tilt as a vector of length 0 to 1. Its direction wraps round, and
// its magnitude is clamped. Tilts that mirror each other in an axis or a diagonal
// give exact mirror images, so neither side of a pitch is favoured.
func (g Grid) Vec(t Tilt) fixed.Vec {
	g = g.withDefaults()
	t = g.confine(t)
	length := fixed.FromInt(t.Magnitude) / fixed.Num(g.Magnitudes)
	// Only angles up to half a quadrant are computed. The rest are made by swapping.
	quadrant, into := 4*t.Direction/g.Directions, 4*t.Direction%g.Directions
	left := g.Directions - into
	v := fixed.Polar(length, fixed.HalfPi*fixed.Num(min(into, left))/fixed.Num(g.Directions))
	if into > left {
		v = fixed.Vec{X: v.Y, Y: v.X}
	}
	for range quadrant {
		v = fixed.Vec{X: -v.Y, Y: v.X}
	}
	return v
}

// Stick is a field that holds a [Tilt].
type Stick struct {
	span span
	grid Grid
}

// Stick declares a stick that snaps to the grid g.
func (l *Layout) Stick(g Grid) Stick {
	g = g.withDefaults()
	return Stick{l.span(int64(g.Directions)*int64(g.Magnitudes) + 1), g}
}

// Grid returns the stick's grid, for its [Snapper].
func (s Stick) Grid() Grid { return s.grid }

// Set stores t. Its direction wraps round, and its magnitude is clamped.
func (s Stick) Set(in []byte, t Tilt) {
	code := 0
	t = s.grid.confine(t)
	if t.Magnitude > 0 {
		code = 1 + (t.Magnitude-1)*s.grid.Directions + t.Direction
	}
	s.span.set(in, code)
}

// Tilt returns the stick's place on its grid.
func (s Stick) Tilt(in []byte) Tilt {
	code := s.span.get(in)
	if code == 0 {
		return Tilt{}
	}
	return Tilt{Direction: (code - 1) % s.grid.Directions, Magnitude: (code-1)/s.grid.Directions + 1}
}

// Get returns the stick as a vector of length 0 to 1.
func (s Stick) Get(in []byte) fixed.Vec { return s.grid.Vec(s.Tilt(in)) }

// Snapper moves a physical stick to the nearest place on a grid. It belongs
// with the device, outside the game's state: keep one for each stick. It is not
// safe for concurrent use.
type Snapper struct {
	Grid Grid

	// DeadZone is the radius, from 0 to 1, within which a stick is always
	// centred. Zero means 0.2, and a negative value means none.
	DeadZone float64

	// Hysteresis is how far past a border, as a fraction of the distance
	// between borders, a stick must move to leave its place. It stops a thumb
	// that rests on a border from changing the input every tick. Zero means
	// 0.25, a negative value means none, and the most is 0.45.
	Hysteresis float64

	last Tilt
}

// Snap returns the place for a stick at (x, y), where the rim has radius 1.
func (s *Snapper) Snap(x, y float64) Tilt {
	grid := s.Grid.withDefaults()
	dead := min(max(cmp.Or(s.DeadZone, 0.2), 0), 0.99)
	margin := min(max(cmp.Or(s.Hysteresis, 0.25), 0), 0.45)

	radius := min(math.Hypot(x, y), 1)
	if radius <= dead || math.IsNaN(x+y) {
		s.last = Tilt{}
		return s.last
	}
	// Both coordinates are scaled so that place k lies within a half of k.
	ring := (radius-dead)/(1-dead)*float64(grid.Magnitudes) + 0.5
	sector := math.Atan2(y, x) / (2 * math.Pi) * float64(grid.Directions)

	next := s.last
	if math.Abs(ring-float64(next.Magnitude)) > 0.5+margin {
		next.Magnitude = min(int(math.Round(ring)), grid.Magnitudes)
	}
	turned := math.Remainder(sector-float64(next.Direction), float64(grid.Directions))
	if s.last.Magnitude == 0 || math.Abs(turned) > 0.5+margin {
		next.Direction = (int(math.Round(sector)) + grid.Directions) % grid.Directions
	}
	if next.Magnitude == 0 {
		next = Tilt{}
	}
	s.last = next
	return next
}
