package main

import (
	"fmt"
	"io"
	"math"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/internal/inputs"
	"github.com/stepwire/stepwire/lockstep/input"
)

type snapCommand struct {
	File  string       `arg:"" help:"Recorded inputs: one line a tick, one hex field a seat."`
	Ahead int          `default:"4" placeholder:"TICKS" help:"How far ahead inputs are predicted (default: 4)."`
	JSON  cli.JSONFlag `help:"Print the result as JSON."`
}

func (*snapCommand) Help() string {
	return "A player's input is predicted to stay as it was, so each change costs the others a rollback. " +
		"For several grids, this prints the share of ticks on which an input changes, the share that a prediction gets wrong, " +
		"and how far on average snapping moves a tilted stick.\n\n" +
		cli.Examples("arena snap duel.txt")
}

func (c *snapCommand) Validate() error {
	if c.Ahead < 1 {
		return fmt.Errorf("--ahead must be at least 1, not %d", c.Ahead)
	}
	return nil
}

// snapping is what one way of treating the sticks does to a recording.
type snapping struct {
	Sticks       string  `json:"sticks"`
	Changes      float64 `json:"changes"`
	Mispredicted float64 `json:"mispredicted"`
	Error        float64 `json:"stick_error"` // as a share of full tilt
}

func (c *snapCommand) Run(con *cli.Console) error {
	table, err := inputs.Load(c.File)
	if err != nil {
		return err
	}
	if table.Ticks() <= c.Ahead {
		return fmt.Errorf("%s has %s, too few to predict %d ahead", c.File, count(table.Ticks(), "tick"), c.Ahead)
	}
	results := []snapping{c.measure(table, "raw", func() stickFilter { return func(v point) point { return v } })}
	for _, grid := range []input.Grid{{Directions: 32, Magnitudes: 4}, {Directions: 16, Magnitudes: 2}, {Directions: 8, Magnitudes: 1}} {
		name := fmt.Sprintf("%d x %d", grid.Directions, grid.Magnitudes)
		results = append(results,
			c.measure(table, name+", no hysteresis", snapper(input.Snapper{Grid: grid, Hysteresis: -1})),
			c.measure(table, name, snapper(input.Snapper{Grid: grid})))
	}
	results = append(results, c.measure(table, "none: buttons only", func() stickFilter { return func(point) point { return point{} } }))
	return con.Report(map[string][]snapping{"results": results}, func(w io.Writer) {
		fmt.Fprintf(w, "%-22s %8s %13s %12s\n", "sticks", "changes", "mispredicted", "stick error")
		for _, r := range results {
			fmt.Fprintf(w, "%-22s %7.1f%% %12.1f%% %11.1f%%\n", r.Sticks, 100*r.Changes, 100*r.Mispredicted, 100*r.Error)
		}
	})
}

type point struct{ x, y float64 }

// stickFilter follows one stick from tick to tick.
type stickFilter func(point) point

func snapper(template input.Snapper) func() stickFilter {
	return func() stickFilter {
		s := template
		return func(p point) point {
			v := s.Grid.Vec(s.Snap(p.x, p.y))
			return point{v.X.Float(), v.Y.Float()}
		}
	}
}

func (c *snapCommand) measure(table *inputs.Table, name string, newFilter func() stickFilter) snapping {
	type sent struct {
		buttons game.Buttons
		sticks  [2]point
	}
	var changes, mispredicted, tilted, moved float64
	history := make([]sent, table.Ticks())
	for seat := range table.Fields() {
		filters := [2]stickFilter{newFilter(), newFilter()}
		for tick := range history {
			pad := game.DecodePad(table.At(tick, seat))
			history[tick].buttons = pad.Buttons
			for i, stick := range []game.Stick{pad.Move, pad.Aim} {
				raw := point{float64(stick.X) / game.FullTilt, float64(stick.Y) / game.FullTilt}
				snapped := filters[i](raw)
				history[tick].sticks[i] = snapped
				if raw != (point{}) {
					tilted, moved = tilted+1, moved+math.Hypot(snapped.x-raw.x, snapped.y-raw.y)
				}
			}
		}
		changes += differing(history, 1)
		mispredicted += differing(history, c.Ahead)
	}
	seats := float64(table.Fields())
	return snapping{name, changes / seats, mispredicted / seats, moved / max(tilted, 1)}
}

// differing returns the share of items that differ from the one lag before.
func differing[T comparable](items []T, lag int) float64 {
	n := 0
	for i, item := range items[lag:] {
		if item != items[i] {
			n++
		}
	}
	return float64(n) / float64(len(items)-lag)
}
