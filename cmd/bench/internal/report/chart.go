package report

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// A Chart is a [TailChart], a [TradeOffChart] or a [BarChart].
type Chart interface {
	name() string
	draw(c draw.Canvas) error
}

const (
	chartWidth, chartHeight = 620, 300 // points
	legendWidth             = 150
	margin                  = 8
)

func render(chart Chart) ([]byte, error) {
	svg := vgsvg.New(chartWidth, chartHeight)
	canvas := draw.New(svg)
	canvas.SetColor(color.White) // readable on a dark page too
	canvas.Fill(canvas.Path())
	if err := chart.draw(draw.Crop(canvas, margin, -margin, margin, -margin)); err != nil {
		return nil, fmt.Errorf("draw the chart %q: %w", chart.name(), err)
	}
	var out bytes.Buffer
	_, err := svg.WriteTo(&out)
	// Few machines have the font that the text was measured in, but these share its widths.
	return bytes.ReplaceAll(out.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,Helvetica,sans-serif")), err
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = cli.Printable(title), sans(13), margin
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(11), sans(10)
	}
	return p
}

func newLegend() plot.Legend {
	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font = true, true, 4, sans(10)
	return legend
}

func newGrid() *plotter.Grid {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 0xd0}, color.Gray{Y: 0xd0}
	return grid
}

// A Style tells a line or bar from the others. Give a thing the same style in every chart.
type Style struct {
	Ours    bool // Stepwire is drawn in blues, and the others in warm colours and greys
	Variant int  // from 0; ours at 0 is the boldest line
}

var (
	ourColours   = []uint32{0x0b57d0, 0x56b4e9, 0x00897b, 0x7e57c2, 0x1a237e, 0x26c6da, 0x4a90c8}
	theirColours = []uint32{0xd55e00, 0x8d5524, 0xe6a700, 0x5a9e2f, 0xcc5fa0, 0x999999, 0x444444, 0xb3122e, 0x6b6b00, 0xa0785a}
)

func (s Style) colour() color.Color {
	colours := theirColours
	if s.Ours {
		colours = ourColours
	}
	rgb := colours[s.Variant%len(colours)]
	return color.RGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 0xff}
}

func (s Style) line() draw.LineStyle {
	line := draw.LineStyle{Color: s.colour(), Width: 1.5}
	switch {
	case s.Ours && s.Variant == 0:
		line.Width = 3
	case s.Ours:
		line.Width, line.Dashes = 1.1, []vg.Length{4, 2}
	}
	return line
}

// A TailChart shows distributions of time by percentile, with the tail stretched out.
type TailChart struct {
	Name   string // of its file
	Title  string
	YLabel string
	Lines  []Line
}

// A Line is one distribution in a TailChart.
type Line struct {
	Label  string
	Style  Style
	Points []stats.TailPoint
}

func (c TailChart) name() string { return c.Name }

func (c TailChart) draw(canvas draw.Canvas) error {
	p := newPlot(c.Title)
	p.X.Label.Text, p.Y.Label.Text = "percentile", c.YLabel
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.X.Tick.Marker, p.Y.Tick.Marker = percentileTicks, plot.TickerFunc(roundTicks)
	p.Add(newGrid())
	legend := newLegend()

	const shortest = 0.001 // ms; a logarithmic axis has no zero
	for _, l := range c.Lines {
		points := make(plotter.XYs, len(l.Points))
		for i, point := range l.Points {
			points[i] = plotter.XY{X: point.OneIn, Y: max(point.Ms, shortest)}
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return err
		}
		line.LineStyle = l.Style.line()
		p.Add(line)
		legend.Add(cli.Printable(l.Label), line)
	}
	if p.Y.Min > p.Y.Max { // too few samples for any line
		p.Y.Min, p.Y.Max = 1, 10
	}
	p.X.Min, p.X.Max = 1, max(p.X.Max, 10)
	p.Y.Min, p.Y.Max = roundTo(p.Y.Min, -1), roundTo(p.Y.Max*1.01, +1)
	p.Draw(draw.Crop(canvas, 0, -legendWidth, 0, 0))
	legend.Draw(draw.Crop(canvas, canvas.Size().X-legendWidth+2*margin, 0, 0, -3*margin))
	return nil
}

var percentileTicks = plot.ConstantTicks{
	{Value: 2, Label: "50"}, {Value: 10, Label: "90"}, {Value: 100, Label: "99"},
	{Value: 1e3, Label: "99.9"}, {Value: 1e4, Label: "99.99"}, {Value: 1e5, Label: "99.999"},
}

// roundNumber returns the nth of ..., 0.5, 1, 2, 5, 10, 20, ..., of which 1 is the 0th.
func roundNumber(n int) float64 {
	decade := int(math.Floor(float64(n) / 3))
	return []float64{1, 2, 5}[n-3*decade] * math.Pow10(decade)
}

// roundTo returns the nearest round number at or above x if direction is +1, at or below if -1.
func roundTo(x float64, direction int) float64 {
	n := int(3*math.Log10(x)) - 3*direction
	for (roundNumber(n)-x)*float64(direction) < 0 {
		n += direction
	}
	return roundNumber(n)
}

func roundTicks(lowest, highest float64) []plot.Tick {
	var ticks []plot.Tick
	for x := roundTo(lowest, +1); x <= highest; x = roundTo(x*1.5, +1) {
		ticks = append(ticks, plot.Tick{Value: x, Label: strconv.FormatFloat(x, 'f', -1, 32)})
	}
	return ticks
}

// A BarChart compares one figure across several things.
type BarChart struct {
	Name  string // of its file
	Title string
	Bars  []Bar
}

// A Bar is one figure in a BarChart.
type Bar struct {
	Label string
	Style Style
	Value float64
}

func (c BarChart) name() string { return c.Name }

func (c BarChart) draw(canvas draw.Canvas) error {
	p := newPlot(c.Title)
	var names []string
	var figures plotter.XYLabels
	for i := range c.Bars {
		b := c.Bars[len(c.Bars)-1-i] // the axis counts upwards
		bar, err := plotter.NewBarChart(plotter.Values{b.Value}, min(22, 170/vg.Length(len(c.Bars))))
		if err != nil {
			return err
		}
		bar.Horizontal, bar.XMin, bar.Color, bar.LineStyle.Width = true, float64(i), b.Style.colour(), 0
		p.Add(bar)
		names = append(names, b.Label)
		figures.XYs = append(figures.XYs, plotter.XY{X: b.Value, Y: float64(i)})
		figures.Labels = append(figures.Labels, " "+Figure(b.Value))
	}
	labels, err := plotter.NewLabels(figures)
	if err != nil {
		return err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font, labels.TextStyle[i].YAlign = sans(10), draw.YCenter
	}
	p.Add(labels)
	p.NominalY(names...)
	p.Y.Padding, p.X.Max = 3*margin, p.X.Max*1.03 // room for a viewer's wider font
	p.Draw(canvas)
	return nil
}
