package lockstep

import (
	"bytes"
	"crypto/hmac"
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const checkpointVersion = 1

// Kinds of entry. A checkpoint is a charter, then perhaps a snapshot, then runs
// of records. Other kinds are skipped.
const (
	entryCharter = iota + 1
	entrySnapshot
	entryRecords
)

// A storeMark is how much of the room a store has been given.
type storeMark struct {
	stale    bool  // the charter or the snapshot has changed
	next     int64 // the first turn not given
	appended int   // bytes since the last replacement
}

// Checkpoint returns what a store needs to keep, so that another Sequencer can
// take the room over; call it a few times a second. If replace is set, data
// supersedes all that came before, and otherwise it is to be appended. Nil data
// means that nothing is new. Pass full after a failed write, to start afresh.
//
// The concatenation is a SequencerConfig.Checkpoint. The caller owns data.
func (q *Sequencer) Checkpoint(full bool) (data []byte, replace bool) {
	mark := &q.stored
	if q.rebuild != nil {
		return nil, false
	}
	if replace = full || mark.stale || mark.next < q.log.start || mark.appended > q.cfg.MaxLog; replace {
		*mark = storeMark{next: q.log.start}
		data = q.appendEntry([]byte{checkpointVersion}, entryCharter, q.sealedCharter)
		if snap := q.snapshots.latest; snap.turn != 0 {
			data = q.appendEntry(data, entrySnapshot, append(codec.AppendInt(nil, snap.turn), snap.data...))
		}
	}
	if end := q.log.next(); mark.next < end {
		data = q.appendEntry(data, entryRecords, append(codec.AppendInt(nil, mark.next), q.log.span(mark.next, end)...))
		mark.next = end
	}
	if !replace {
		mark.appended += len(data)
	}
	return data, replace
}

func (q *Sequencer) appendEntry(dst []byte, entry byte, body []byte) []byte {
	dst = codec.AppendBytes(append(dst, entry), body)
	return append(dst, q.sealer.tag(sealsCheckpoint, body, uint64(entry))[:shortSeal]...)
}

// readCheckpoint takes a checkpoint into the rebuild.
func (q *Sequencer) readCheckpoint(data []byte) error {
	in := codec.NewReader(data)
	if version := in.Byte(); version != checkpointVersion {
		return fmt.Errorf("%w: its version is %d, not %d", ErrBadCheckpoint, version, checkpointVersion)
	}
	for in.Len() > 0 {
		at := len(data) - in.Len()
		entry, body, tag := in.Byte(), in.Bytes(in.Len()), in.Take(shortSeal)
		if !hmac.Equal(tag, q.sealer.tag(sealsCheckpoint, body, uint64(entry))[:shortSeal]) || !q.readEntry(entry, body) {
			return fmt.Errorf("%w: see the entry at byte %d", ErrBadCheckpoint, at)
		}
	}
	stored := q.rebuild.stored
	if stored == nil {
		return fmt.Errorf("%w: it has no entries", ErrBadCheckpoint)
	}
	if diff := stored.Rules.Diff(*q.rules); diff != "" {
		return fmt.Errorf("%w: %s", ErrBadCheckpoint, diff)
	}
	q.rebuild.offer(stored)
	return nil
}

func (q *Sequencer) readEntry(entry byte, body []byte) (ok bool) {
	r, in := q.rebuild, codec.NewReader(body)
	switch {
	case (entry == entryCharter) != (r.stored == nil):
		return false
	case entry == entryCharter:
		r.stored, ok = q.sealer.openCharter(body)
		return ok
	case entry == entrySnapshot:
		r.snapshot = snapshot{in.Index(), bytes.Clone(in.Rest())}
	case entry == entryRecords:
		return q.keepRecords(r.stored, &in)
	}
	return in.Err() == nil
}
