package lockstep

import "github.com/stepwire/stepwire/lockstep/internal/wire"

// A Phase is a stage in a room's life.
type Phase uint8

const (
	// Connecting lasts until the room has answered.
	Connecting Phase = iota
	// Lobby is when players choose and get ready.
	Lobby
	// Loading is when the Setup is frozen and the games are built.
	Loading
	// Running is when frames are confirmed.
	Running
	// Paused is when the match clock stands still.
	Paused
	// Ended lasts until a rematch opens the lobby again.
	Ended
)

func (p Phase) String() string {
	return nameOf([]string{"connecting", "lobby", "loading", "running", "paused", "ended"}, p)
}

// A Setup is everything that a match starts from. Whoever is given one may
// keep it.
type Setup struct {
	// Match counts the room's matches from 1.
	Match uint64
	// Rules has its defaults filled in.
	Rules Rules
	// Seed is random, and the same for everybody.
	Seed uint64
	// Seats were occupied when the lobby closed.
	Seats SeatSet
	// Choices has an entry for each seat; see Session.Choose.
	Choices [][]byte
}

// setupOf returns a copy of a charter's set-up, for the application to keep.
func setupOf(c *wire.Charter) Setup {
	s := Setup{Match: c.Match, Rules: rulesOf(&c.Rules), Seed: c.Seed, Seats: SeatSet(c.Seats)}
	for seat := range c.Rules.Seats {
		s.Choices = append(s.Choices, c.Choice(seat))
	}
	return s
}

// An Epoch names one Sequencer in a room's life. Each rebuild of the room has
// a higher one, and once its first match has started a Session never goes back to
// a lower. The zero Epoch precedes all others.
type Epoch struct {
	Number uint64 `json:"number"`
	Relay  uint64 `json:"relay,string"` // breaks a tie between relays that took over at once
}

// Compare returns -1, 0 or +1 as e is older than, equal to or newer than other.
func (e Epoch) Compare(other Epoch) int { return wire.Epoch(e).Compare(wire.Epoch(other)) }
