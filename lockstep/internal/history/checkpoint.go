package history

import (
	"crypto/hmac"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A storeMark is how much of a Log a store has been given.
type storeMark struct {
	stale    bool      // the charter or the snapshot has changed
	next     wire.Turn // the first not given
	appended int       // bytes since the last replacement
}

// A Checkpoint is what a store has yet to be given, not yet written out. It shares
// nothing that its Log will change.
type Checkpoint struct {
	Replace bool

	key      []byte
	charter  []byte
	snapshot link.Parcel
	run      []byte // nil if no record is new
}

// entryOverhead is the most that an entry, or a snapshot's head, adds to its content.
const entryOverhead = 16

// Checkpoint returns what a store has yet to be given, or everything if full is
// set. Its time does not depend on the snapshot. See lockstep.Sequencer.Checkpoint.
func (l *Log) Checkpoint(full bool) Checkpoint {
	mark := &l.stored
	c := Checkpoint{Replace: full || mark.stale || mark.next < l.start || mark.appended > l.maxBytes, key: l.sealer.key}
	if c.Replace {
		*mark = storeMark{next: l.start}
		c.charter = l.sealedCharter
		c.snapshot = l.snapshot
	}
	if mark.next < l.Next() {
		c.run = wire.Run{First: mark.next, Records: l.data[l.offset(mark.next):]}.Append(nil)
		mark.next = l.Next()
	}
	if !c.Replace {
		mark.appended += c.Size()
	}
	return c
}

// Size returns a little more than the length of Bytes, or 0 if nothing is new.
func (c Checkpoint) Size() (size int) {
	if c.Replace {
		size += len(c.charter) + c.snapshot.Memory() + 3*entryOverhead
	}
	if c.run != nil {
		size += len(c.run) + entryOverhead
	}
	return size
}

// Bytes writes and seals the checkpoint. It returns nil if nothing is new.
func (c Checkpoint) Bytes() []byte {
	if c.Size() == 0 {
		return nil
	}
	sealer, data := NewSealer(c.key), make([]byte, 0, c.Size())
	if c.Replace {
		data = append(data, wire.CheckpointVersion)
		data = sealer.appendEntry(data, wire.EntryCharter, c.charter)
	}
	if c.snapshot.Turn != wire.NoSnapshot {
		// The body is written a little ahead in the same memory, and moves down into place.
		body := c.snapshot.Append(data[len(data):cap(data)][entryOverhead:entryOverhead])
		data = sealer.appendEntry(data, c.snapshot.EntryKind(), body)
	}
	if c.run != nil {
		data = sealer.appendEntry(data, wire.EntryRun, c.run)
	}
	return data
}

func (s *Sealer) appendEntry(dst []byte, kind wire.EntryKind, body []byte) []byte {
	return wire.Entry{Kind: kind, Body: body, Seal: s.entrySeal(kind, body)}.Append(dst)
}

// ReadCheckpoint takes in a checkpoint as one more report, and returns the rules
// that it was made under. It does not keep data.
func (r *Rebuild) ReadCheckpoint(data []byte) (*wire.Rules, error) {
	in := codec.NewReader(data)
	if version := in.Byte(); version != wire.CheckpointVersion {
		return nil, fmt.Errorf("its version is %d, not %d", version, wire.CheckpointVersion)
	}
	for in.Len() > 0 {
		at := len(data) - in.Len()
		e := wire.ParseEntry(&in)
		if !hmac.Equal(e.Seal, r.sealer.entrySeal(e.Kind, e.Body)) || !r.readEntry(e) {
			return nil, fmt.Errorf("see the entry at byte %d", at)
		}
	}
	if r.stored.charter == nil {
		return nil, errors.New("it has no entries")
	}
	r.offer(r.stored.charter)
	return &r.stored.charter.Rules, nil
}

func (r *Rebuild) readEntry(e wire.Entry) bool {
	if first := r.stored.charter == nil; first != (e.Kind == wire.EntryCharter) {
		return false
	}
	in, ok := codec.NewReader(e.Body), true
	switch e.Kind {
	case wire.EntryCharter:
		r.stored.charter, ok = r.sealer.openCharter(e.Body)
	case wire.EntrySnapshot, wire.EntryDeflated:
		r.stored.snapshot = link.ParseParcel(&in, e.Kind)
	case wire.EntryRun:
		ok = r.keepRun(r.stored.charter, wire.ParseRun(&in))
	}
	return ok && in.Err() == nil
}
