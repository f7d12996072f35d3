package seats

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Forwarder passes on inputs whose turn is not confirmed yet, so that players
// predict better. Players guess that an input stays the same, so only a change
// is worth a message.
type Forwarder struct {
	changedBy   [wire.MaxSeats]wire.Turn // one more than the turn of each seat's latest change
	unsent      wire.Seats               // have changes that have not been sent
	unsentSince time.Duration
	sentAt      time.Duration
	framesLeave bool // in this Advance, so inputs can share their packets

	// The batch that this Advance sends.
	news   wire.Seats // have changed since the last batch
	seats  wire.Seats // have a field in it
	fields []byte
	spans  [wire.MaxSeats]struct{ start, end int }
}

func (f *Forwarder) noteChange(now time.Duration, seat int, turn wire.Turn) {
	if f.unsent == 0 {
		f.unsentSince = now
	}
	f.unsent |= 1 << seat
	f.changedBy[seat] = max(f.changedBy[seat], turn+1)
}

// Forward makes the Forwarder's batch for this Advance, with that many seats
// present. It returns when a batch that it has held back is due, or Never.
//
// A duel's inputs go at once. A bigger room's go with frames, or else wait a
// little for each other and go at most once a tick, so that the packet rate does
// not grow with the room.
func (t *Table) Forward(now time.Duration, present int) (next time.Duration) {
	f := &t.Forwarder
	withFrames := f.framesLeave
	f.framesLeave = false
	f.news = 0
	for i := range f.unsent.All() {
		if f.changedBy[i] <= t.next {
			f.unsent &^= 1 << i // a frame has carried it
		}
	}
	if f.unsent == 0 {
		return wire.Never
	}
	if !withFrames && present > 2 {
		tick := t.base.Duration(1)
		if due := max(f.unsentSince+tick/4, f.sentAt+tick); now < due {
			return due
		}
		f.sentAt = now
	}
	t.encodeBatch()
	return wire.Never
}

// encodeBatch writes a field for each seat with an unconfirmed change, sent or
// not, so that one lost message costs little.
func (t *Table) encodeBatch() {
	f := &t.Forwarder
	f.news = f.unsent
	f.unsent = 0
	f.seats = 0
	f.fields = f.fields[:0]
	for i := range t.seats {
		log := t.seats[i].inputs
		if f.changedBy[i] <= t.next || log.End() <= t.next {
			continue
		}
		f.spans[i].start = len(f.fields)
		f.fields, _ = wire.AppendBundle(f.fields, i, log, log.Tail(t.next, wire.MaxBundle), wire.MaxBundle)
		f.spans[i].end = len(f.fields)
		f.seats |= 1 << i
	}
}

// HasNews reports whether the batch is worth sending to the holder of own.
func (f *Forwarder) HasNews(own wire.Seats) bool { return f.news&^own != 0 }

// Seats returns the seats that have a field in the batch.
func (f *Forwarder) Seats() wire.Seats { return f.seats }

// Field returns a seat's field, which is valid until the next Forward.
func (f *Forwarder) Field(seat int) []byte { return f.fields[f.spans[seat].start:f.spans[seat].end] }
