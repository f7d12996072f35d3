package rollback

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Watch notices when a change in one seat's input becomes known, by whatever
// path, and whether or not it causes a rollback.
type Watch struct {
	known  *Knowledge
	next   wire.Turn // the first that it has not seen
	last   []byte
	record wire.Record
}

// NewWatch returns a Watch over what k will learn.
func NewWatch(k *Knowledge) Watch {
	return Watch{known: k, last: make([]byte, k.rules.InputSize), record: wire.NewRecord(k.rules)}
}

// Change returns the first turn with a change, among those learned since the last
// call, or NoTurn.
func (w *Watch) Change(seat int) wire.Turn {
	k, first := w.known, wire.NoTurn
	end := max(k.highest, k.inputs[seat].End())
	if direct := k.direct[seat].log; direct != nil {
		end = max(end, direct.End())
	}
	for turn := max(w.next, k.turnsRun); turn < end; turn++ {
		if input, ok := w.input(seat, turn); ok && !bytes.Equal(input, w.last) {
			copy(w.last, input)
			first = min(first, turn)
		}
	}
	w.next = end
	return first
}

func (w *Watch) input(seat int, turn wire.Turn) ([]byte, bool) {
	sealed := w.known.Sealed(turn)
	if sealed == nil {
		return w.known.unconfirmed(seat, turn)
	}
	w.record.Load(sealed, w.known.rules)
	return w.record.Input(seat), true
}
