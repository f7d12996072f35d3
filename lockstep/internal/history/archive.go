package history

import "github.com/stepwire/stepwire/lockstep/internal/wire"

const (
	// maxArchive is the size of a Sequencer's log by default.
	maxArchive = 16 << 20
	// recallBytes bounds an answer, and so the seals that a room checks at one go.
	recallBytes = 16 << 10
)

// An Archive is the records that a Session has run, from the first. A Session keeps
// one if its game cannot serialise: a newcomer then needs every record, and a
// rebuilt room has only the latest. When it is full, the older half goes. The zero
// value is ready for turn 0.
type Archive struct{ shelf }

// Add appends the record of a turn. If that is not Next, the older ones are of no
// more use.
func (a *Archive) Add(turn wire.Turn, sealed wire.Sealed) {
	if turn != a.Next() {
		a.shelf = shelf{start: turn}
	}
	a.add(sealed)
	if a.Bytes() > maxArchive {
		a.forgetBelow(a.middle())
	}
}

// Answer returns the first of the records that a room asks for. The run is empty
// if the archive lacks them, and is valid until the next Add.
func (a *Archive) Answer(ask wire.Recall) wire.Run {
	to := min(ask.To, a.Next())
	if ask.From < a.start || ask.From >= to {
		return wire.Run{First: ask.From}
	}
	run, _ := a.Run(ask.From, to, recallBytes)
	return run
}
