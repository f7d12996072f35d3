package history

import (
	"cmp"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Fork returns the first turn in which the histories under two charters of one
// match may differ, or NoTurn.
func Fork(a, b *wire.Charter) wire.Turn {
	for i, era := range slices.Backward(a.Eras) {
		if j := slices.Index(b.Eras, era); j >= 0 {
			return min(firstFork(a.Eras[i+1:]), firstFork(b.Eras[j+1:]))
		}
	}
	return 0
}

func firstFork(eras []wire.Era) wire.Turn {
	fork := wire.NoTurn
	for _, era := range eras {
		fork = min(fork, era.Fork)
	}
	return fork
}

// supersedes reports whether c was issued after other.
func supersedes(c, other *wire.Charter) bool {
	order := cmp.Or(c.Epoch().Compare(other.Epoch()), cmp.Compare(c.Match, other.Match))
	return order > 0 || order == 0 && c.Frozen && !other.Frozen
}

// admits reports whether a record that epoch made for turn can be part of the
// history under c. It cannot if a later era did not inherit that turn.
func admits(c *wire.Charter, epoch wire.Epoch, turn wire.Turn) bool {
	for _, era := range slices.Backward(c.Eras) {
		if era.Epoch == epoch {
			return true
		}
		if turn >= era.End {
			return false
		}
	}
	return false
}

// withEra returns a copy of c with one more era, less the oldest if it is full.
func withEra(c *wire.Charter, era wire.Era) *wire.Charter {
	next := *c
	kept := c.Eras[max(len(c.Eras)-wire.MaxEras+1, 0):]
	next.Eras = append(slices.Clone(kept), era)
	return &next
}
