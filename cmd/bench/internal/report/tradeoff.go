package report

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// A TradeOffChart sets a time against what it costs. Lower and further left is better.
type TradeOffChart struct {
	Name           string // of its file
	Title          string
	XLabel, YLabel string
	Points         []Point

	// Curve is the settings of one thing. A line joins those that no other setting beats on both axes.
	Curve      []Point
	CurveLabel string

	// Floor is a time to compare all others with, drawn as a level line.
	Floor      float64
	FloorLabel string
}

// A Point is one labelled measurement in a TradeOffChart.
type Point struct {
	Label string
	Style Style
	X, Y  float64
}

func (p Point) xy() plotter.XY {
	const least = 0.001 // a logarithmic axis has no zero
	return plotter.XY{X: max(p.X, least), Y: max(p.Y, least)}
}

const keyHeight = 26 // points, below the plot

func (c TradeOffChart) name() string { return c.Name }

func (c TradeOffChart) draw(canvas draw.Canvas) error {
	p := newPlot(c.Title)
	p.X.Label.Text, p.Y.Label.Text = c.XLabel, c.YLabel
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(closeTicks), plot.TickerFunc(closeTicks)
	legend := newLegend()
	p.Add(newGrid())

	all := marks{points: slices.Concat(c.Points, c.Curve)}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = all.span(c.Floor)
	if c.Floor > 0 {
		floor := &plotter.Line{
			XYs:       plotter.XYs{{X: p.X.Min, Y: c.Floor}, {X: p.X.Max, Y: c.Floor}},
			LineStyle: draw.LineStyle{Color: color.Gray{Y: 0x60}, Width: 0.8, Dashes: []vg.Length{4, 3}},
		}
		p.Add(floor)
		all.lines = append(all.lines, floor.XYs)
		legend.Add(c.FloorLabel, floor)
	}
	if len(c.Curve) > 0 {
		curve := &plotter.Line{XYs: frontier(c.Curve), LineStyle: draw.LineStyle{Color: c.Curve[0].Style.colour(), Width: 1.5}}
		p.Add(curve)
		all.lines = append(all.lines, curve.XYs)
		legend.Add(c.CurveLabel, curve)
	}
	p.Add(all)
	p.Draw(draw.Crop(canvas, 0, 0, keyHeight, 0))
	legend.Draw(draw.Crop(canvas, 5*margin, 0, 0, keyHeight-canvas.Size().Y))
	return nil
}

// frontier returns, from left to right, the points that are lower than all to their left.
func frontier(points []Point) plotter.XYs {
	var best plotter.XYs
	for _, p := range slices.SortedFunc(slices.Values(points), func(a, b Point) int { return cmp.Compare(a.X, b.X) }) {
		if len(best) == 0 || p.Y < best[len(best)-1].Y {
			best = append(best, p.xy())
		}
	}
	return best
}

// closeTicks marks more of a logarithmic axis than roundTicks, if it is short enough to have room.
func closeTicks(lowest, highest float64) []plot.Tick {
	if highest > 30*lowest {
		return roundTicks(lowest, highest)
	}
	var ticks []plot.Tick
	for decade := math.Pow10(int(math.Floor(math.Log10(lowest)))); decade <= highest; decade *= 10 {
		for _, step := range []float64{1, 1.5, 2, 3, 4, 5, 7} {
			if x := step * decade; x >= lowest && x <= highest {
				ticks = append(ticks, plot.Tick{Value: x, Label: strconv.FormatFloat(x, 'f', -1, 32)})
			}
		}
	}
	return ticks
}

// marks plots points with their labels. Earlier points get the better places for theirs.
type marks struct {
	points []Point
	lines  []plotter.XYs // which no label may cover
}

// span returns the ends of axes that hold the points and the floor, with room for labels.
func (m marks) span(floor float64) (left, right, bottom, top float64) {
	if len(m.points) == 0 {
		return 1, 10, 1, 10
	}
	left, bottom = math.Inf(1), cmp.Or(floor, math.Inf(1))
	for _, p := range m.points {
		at := p.xy()
		left, right = min(left, at.X), max(right, at.X)
		bottom, top = min(bottom, at.Y), max(top, at.Y)
	}
	room := math.Pow(max(top/bottom, 2), 0.15)
	return left / 1.3, right * 1.5, bottom / room, max(top, floor) * room * room
}

const markRadius = 3

// Plot implements [plot.Plotter].
func (m marks) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	centres := make([]vg.Point, len(m.points))
	var taken []vg.Rectangle
	for _, line := range m.lines {
		for i := 1; i < len(line); i++ {
			from, to := vg.Point{X: x(line[i-1].X), Y: y(line[i-1].Y)}, vg.Point{X: x(line[i].X), Y: y(line[i].Y)}
			taken = append(taken, along(from, to)...)
		}
	}
	for i, point := range m.points {
		centres[i] = vg.Point{X: x(point.xy().X), Y: y(point.xy().Y)}
		taken = append(taken, around(centres[i], vg.Point{X: 2 * markRadius, Y: 2 * markRadius}))
	}
	for i, point := range m.points {
		style := text.Style{Color: point.Style.colour(), Font: sans(9.5), XAlign: draw.XCenter, YAlign: draw.YCenter, Handler: p.TextHandler}
		label := cli.Printable(point.Label)
		size := vg.Point{X: style.Width(label) + 2, Y: style.Height(label)}
		at, far := place(centres[i], size, c.Rectangle, taken)
		box := around(at, size)
		if far {
			edge := vg.Point{X: min(max(centres[i].X, box.Min.X), box.Max.X), Y: min(max(centres[i].Y, box.Min.Y), box.Max.Y)}
			c.StrokeLine2(draw.LineStyle{Color: point.Style.colour(), Width: 0.5}, centres[i].X, centres[i].Y, edge.X, edge.Y)
		}
		c.FillText(style, at, label)
		taken = append(taken, box)
	}
	for i, point := range slices.Backward(m.points) {
		glyph := draw.GlyphStyle{Color: point.Style.colour(), Radius: markRadius, Shape: draw.CircleGlyph{}}
		if point.Style == (Style{Ours: true}) {
			glyph.Radius *= 1.5
		}
		c.DrawGlyph(glyph, centres[i])
	}
}

// place returns the centre of the nearest free place for a mark's label, and whether that is so far
// from the mark that it needs a line to it.
func place(mark, size vg.Point, frame vg.Rectangle, taken []vg.Rectangle) (centre vg.Point, far bool) {
	const near, step, farthest = 2 * markRadius, 4, 120
	directions := []vg.Point{{X: 1}, {Y: 1}, {Y: -1}, {X: -1}, {X: 1, Y: 1}, {X: 1, Y: -1}, {X: -1, Y: 1}, {X: -1, Y: -1}}
	for gap := vg.Length(near); gap < farthest; gap += step {
		for _, d := range directions {
			centre = vg.Point{X: mark.X + d.X*(gap+size.X/2), Y: mark.Y + d.Y*(gap+size.Y/2)}
			box := around(centre, size)
			if within(box, frame) && !slices.ContainsFunc(taken, func(other vg.Rectangle) bool { return overlap(box, other) }) {
				return centre, gap > near
			}
		}
	}
	return vg.Point{X: mark.X + near + size.X/2, Y: mark.Y}, false
}

// along covers a line with dots that are closer together than any label is wide.
func along(from, to vg.Point) []vg.Rectangle {
	dots := make([]vg.Rectangle, 64)
	for i := range dots {
		centre := from.Add(to.Sub(from).Scale(vg.Length(i) / vg.Length(len(dots))))
		dots[i] = around(centre, vg.Point{X: 1, Y: 1})
	}
	return dots
}

func around(centre, size vg.Point) vg.Rectangle {
	half := size.Scale(0.5)
	return vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

func within(a, frame vg.Rectangle) bool {
	return a.Min.X >= frame.Min.X && a.Max.X <= frame.Max.X && a.Min.Y >= frame.Min.Y && a.Max.Y <= frame.Max.Y
}
