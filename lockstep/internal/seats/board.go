package seats

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Board holds the seats' profiles, and knows which seats the members have yet
// to hear about. A seat's news is spaced by its size, so that one player cannot
// fill the others' links.
type Board struct {
	entries []entry
	changed wire.Seats
}

type entry struct {
	profile wire.Profile
	nextAt  time.Duration
}

// NewBoard returns a board of that many empty seats.
func NewBoard(seats int) Board { return Board{entries: make([]entry, seats)} }

// Profile returns what a seat's holder has said about it.
func (b *Board) Profile(seat int) wire.Profile { return b.entries[seat].profile }

// SetProfile replaces the profile of each of seats.
func (b *Board) SetProfile(seats wire.Seats, p wire.Profile) {
	for i := range seats.All() {
		b.entries[i].profile = p
	}
	b.Touch(seats)
}

// Touch notes that something about seats has changed.
func (b *Board) Touch(seats wire.Seats) { b.changed |= seats }

// Changed returns the seats that have news.
func (b *Board) Changed() wire.Seats { return b.changed }

// NextAt returns the earliest time for a seat's next news.
func (b *Board) NextAt(seat int) time.Duration { return b.entries[seat].nextAt }

// Announced notes that a seat's news has gone out, in that many bytes.
func (b *Board) Announced(now time.Duration, seat, size int) {
	b.changed &^= 1 << seat
	b.entries[seat].nextAt = now + link.Spacing(size)
}
