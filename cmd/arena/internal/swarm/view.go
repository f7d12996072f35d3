package swarm

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

// A Report is how one seat has fared.
type Report struct {
	Seat          int    `json:"seat"`
	Corrections   uint64 `json:"corrections"`
	Entities      int    `json:"entities"` // in its replica
	ReplayedTicks uint64 `json:"replayed_ticks"`
	Pending       int    `json:"pending"` // inputs ahead of the newest state
	Forced        uint64 `json:"forced"`  // repeated by the host, for want of the next input
	Skipped       uint64 `json:"skipped"`
}

// Standing is how a match stands.
type Standing struct {
	Ticks  lockstep.Tick
	Score  [2]uint32
	Agreed bool // after the last tick, the players came to match the host
	Seats  []Report
}

// Standing returns how the match stands now.
func (m *Match) Standing() Standing {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Standing{Ticks: m.host.tick, Score: m.host.world.Score, Agreed: m.agreed}
	if m.frozen() {
		s.Ticks = m.config.Ticks
	}
	for seat, p := range m.players {
		client, inbox := p.client.Stats(), m.host.guests[seat].seat.Stats()
		s.Seats = append(s.Seats, Report{
			Seat: seat, Corrections: client.Corrections, Entities: p.beings.Len(), ReplayedTicks: client.ReplayedTicks,
			Pending: client.Pending, Forced: inbox.Forced, Skipped: inbox.Skipped,
		})
	}
	return s
}

// KeyHelp lists the keys of a [screen.Keyboard] whose keys also go to [Match.Press].
const KeyHelp = "arrows steer  space zap  L lure  H home  P prediction  R reconciliation  Q quit"

// Press acts on a key, for seat 0.
func (m *Match) Press(letter rune) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.attended = true
	switch p := m.players[0]; letter {
	case 'p':
		p.client.NoPrediction = !p.client.NoPrediction
	case 'r':
		p.client.NoReconciliation = !p.client.NoReconciliation
	case 'l':
		m.fault = cmp.Or(m.fault, p.dropLure())
	case 'h':
		m.fault = cmp.Or(m.fault, p.goHome())
	}
}

// Scene returns what seat 0 sees. Only its title, which tells of the wind, peeks at the host.
func (m *Match) Scene() screen.Scene {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.players[0]
	scene := screen.Scene{World: p.picture(), Sprites: p.sprites(), Help: KeyHelp}
	scene.Title = fmt.Sprintf("prediction %s · reconciliation %s · host's wind %s",
		onUnless(p.client.NoPrediction), onUnless(p.client.NoReconciliation), compass(m.host.wind))
	if p.refusal != "" && p.now.Sub(p.refusedAt) < refusalTime && m.attended {
		scene.Notice = "refused: " + p.refusal
	}
	return scene
}

func onUnless(off bool) string {
	if off {
		return "OFF"
	}
	return "on "
}

func compass(wind fixed.Vec) string {
	if wind == (fixed.Vec{}) {
		return "calm"
	}
	eighth := int(math.Round(wind.Angle().Float()/(math.Pi/4))) + 8
	return [...]string{"→→→→", "↗↗↗↗", "↑↑↑↑", "↖↖↖↖", "←←←←", "↙↙↙↙", "↓↓↓↓", "↘↘↘↘"}[eighth%8]
}

// picture has the player's own craft in the future, and the others in the past.
func (p *player) picture() *game.World {
	w := p.own.truth.Clone()
	w.Ball = game.Body{Position: w.Pitch.Half.Scale(10 * fixed.One)} // out of sight: this game has none
	if blend, ok := p.crafts.At(p.playout.Moment(p.now)); ok {
		for seat, from := range *blend.From {
			w.Crafts[seat] = from
			w.Crafts[seat].Position = between(from.Position, (*blend.To)[seat].Position, blend.Fraction)
		}
	}
	w.Crafts[p.own.seat] = p.own.craft
	return w
}

func (p *player) sprites() []screen.Sprite {
	var sprites []screen.Sprite
	for id, b := range p.drawn() {
		s := screen.Sprite{At: placeOf(b), Glyph: "·", Ink: tcell.Color120}
		switch {
		case id.Provisional():
			s.Glyph, s.Ink = "?", tcell.Color213
		case b.From.kind == lure:
			s.Glyph, s.Ink = "@", tcell.Color213
		case b.From.grown:
			s.Glyph, s.Ink = "o", tcell.Color46
		}
		sprites = append(sprites, s)
	}
	for _, spark := range p.sparks {
		sprites = append(sprites, screen.Sprite{At: spark.at, Glyph: "*", Ink: tcell.Color226})
	}
	if from := p.corrected; p.now.Sub(from.when) < sparkTime {
		sprites = append(sprites, screen.Sprite{At: from.at, Glyph: "x", Ink: tcell.Color196})
	}
	return sprites
}
