// Package gallery shows a match to spectators with a delay. The delay is in the match's
// own time, so a pause stops everybody at once. Spectators need not know of it: they are
// told of a match whose clock is behind, and sent nothing from beyond that clock.
//
// Nothing is safe for concurrent use.
package gallery

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Gallery is what delayed spectators may see of one match.
type Gallery struct {
	base  wire.Timebase
	turns wire.Turn // of delay

	// A spectator who joins late needs a snapshot that is no longer a secret. So one is
	// kept until it is old enough, and then takes the place of the one before.
	aged, ageing link.Parcel
}

// New returns the gallery of a match that has yet to start.
func New(base wire.Timebase, delay time.Duration) Gallery {
	g := Gallery{base: base, turns: base.Turns(delay)}
	if g.Delay() < delay {
		g.turns++
	}
	return g
}

// Delay returns how far the spectators' clock is behind.
func (g *Gallery) Delay() time.Duration {
	return g.base.Duration(g.base.FirstTick(g.turns+1) - g.base.FirstTick(1))
}

// Visible returns how many of the confirmed turns the spectators may have.
func (g *Gallery) Visible(confirmed wire.Turn) wire.Turn { return max(confirmed-g.turns, 0) }

// Advance takes in the room's latest snapshot, and the turns that its log spans.
func (g *Gallery) Advance(latest link.Parcel, logStart, confirmed wire.Turn) {
	if g.ageing.Turn == wire.NoSnapshot && latest.Turn > g.aged.Turn {
		g.ageing = latest
	}
	if g.ageing.Turn != wire.NoSnapshot && g.ageing.Turn <= g.Visible(confirmed) {
		g.aged = g.ageing
		g.ageing = link.Parcel{}
	}
	if g.aged.Turn < logStart {
		g.aged = link.Parcel{}
	}
}

// Snapshot returns the latest snapshot that spectators may have, if there is one. The log
// must be kept from its turn on, or from the start if there is none.
func (g *Gallery) Snapshot() link.Parcel { return g.aged }

// Coming returns the turn of the next such snapshot, or NoSnapshot.
func (g *Gallery) Coming() wire.Turn { return g.ageing.Turn }

// Held returns the snapshots that it holds, of which either may be none, or the room's latest.
func (g *Gallery) Held() [2]link.Parcel { return [...]link.Parcel{g.aged, g.ageing} }

// DropSnapshots forgets them.
func (g *Gallery) DropSnapshots() {
	g.aged = link.Parcel{}
	g.ageing = link.Parcel{}
}
