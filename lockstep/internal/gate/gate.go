// Package gate decides when a match may start: when the lobby closes, and what
// follows loading. No match starts with a player who is cut off.
package gate

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Patience is how long a lobby that has enough players waits for others who are cut off.
// It needs a limit, since the connection of a game that has stopped may never end.
const Patience = 30 * time.Second

// A Census says how a room's seats stand.
type Census struct {
	Attached wire.Seats // their holders have a connection
	Released wire.Seats // their holders have given them up

	// These are among the attached.
	CutOff wire.Seats
	Ready  wire.Seats
	Loaded wire.Seats
}

// Playable returns the seats that a match could start with.
func (c Census) Playable() wire.Seats { return c.Attached &^ c.CutOff }

// EnoughAreReady reports whether the lobby could close without a host's order, and without
// those who are cut off.
func (c Census) EnoughAreReady(minPlayers int) bool {
	return c.Playable()&^c.Ready == 0 && c.Playable().Len() >= minPlayers
}

// A Verdict is what becomes of a match that is loading.
type Verdict uint8

// The verdicts.
const (
	Wait   Verdict = iota
	Start          // with the playable seats that have loaded
	Reopen         // the lobby, because too few players are left
)

// AfterLoading decides for a match that was set up for the chosen seats. It waits for
// everybody until the timeout. After that it starts without those who are slow or cut
// off, unless too few are connected.
func (c Census) AfterLoading(chosen wire.Seats, minPlayers int, timedOut bool) Verdict {
	needed := minPlayers
	if chosen.Len() < minPlayers { // a host has started it, though not in order to play alone
		needed = min(chosen.Len(), 2)
	}
	playable := c.Playable()
	possible := c.Attached | chosen&^c.Released
	awaited := playable&^c.Loaded | c.CutOff&chosen
	switch {
	case c.Attached == 0 || possible.Len() < needed:
		return Reopen
	case playable.Len() >= needed && awaited == 0:
		return Start
	case !timedOut:
		return Wait
	case playable.Len() < needed:
		return Reopen
	case playable&c.Loaded == 0:
		return Wait
	}
	return Start
}
