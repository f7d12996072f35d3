package main

import (
	"cmp"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
)

// A view is what the script needs to draw one player's side of a match.
type view struct {
	player.Report
	Notice   string        `json:"notice"`
	Done     bool          `json:"done"`
	Lag      lockstep.Tick `json:"lag"`        // ticks predicted beyond the confirmed ones
	Rollback int           `json:"rollback"`   // ticks replayed in this update
	Confirm  int64         `json:"confirm_ms"` // from sending an input to getting its frame
	World    scene         `json:"world"`
}

// A scene is a world in the script's floating point.
type scene struct {
	Length      float64   `json:"length"` // from the centre, as are the next two
	Width       float64   `json:"width"`
	Goal        float64   `json:"goal"`
	Corner      float64   `json:"corner"`
	Score       [2]uint32 `json:"score"`
	Celebrating bool      `json:"celebrating"`
	Ball        disc      `json:"ball"`
	Crafts      []craft   `json:"crafts"`
}

type disc struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	DX     float64 `json:"dx"`
	DY     float64 `json:"dy"`
	Radius float64 `json:"radius"`
}

type craft struct {
	disc
	Seat     int     `json:"seat"`
	Energy   float64 `json:"energy"`
	Boosting bool    `json:"boosting"`
	Kicking  bool    `json:"kicking"`
}

// emptyPitch is shown until a match is set up.
var emptyPitch = &game.World{Pitch: game.New(2, 0).Pitch}

func viewOf(now time.Time, p *player.Player) view {
	report, status := p.Report(), p.Status()
	return view{
		Report: report, Notice: report.Notice, Done: status.Done,
		Lag: status.Tick - status.Confirmed, Rollback: status.LastRollback, Confirm: status.ConfirmTime.Milliseconds(),
		World: sceneOf(cmp.Or(p.Drawn(now), emptyPitch)),
	}
}

func sceneOf(w *game.World) scene {
	s := scene{
		Length: w.Pitch.Half.X.Float(), Width: w.Pitch.Half.Y.Float(), Goal: w.Pitch.Goal.Float(), Corner: w.Pitch.Corner.Float(),
		Score: w.Score, Celebrating: w.Celebrating > 0, Ball: discOf(w.Ball, game.BallRadius.Float()), Crafts: []craft{},
	}
	for seat, c := range w.Crafts {
		if c.Present {
			s.Crafts = append(s.Crafts, craft{
				disc: discOf(c.Body, game.CraftRadius.Float()), Seat: seat,
				Energy: c.Energy.Float(), Boosting: c.Boosting, Kicking: c.Reload > game.Reload-5,
			})
		}
	}
	return s
}

func discOf(b game.Body, radius float64) disc {
	return disc{b.Position.X.Float(), b.Position.Y.Float(), b.Velocity.X.Float(), b.Velocity.Y.Float(), radius}
}
