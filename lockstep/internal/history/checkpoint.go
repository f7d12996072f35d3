package history

import (
	"bytes"
	"crypto/hmac"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A storeMark is how much of a Log a store has been given.
type storeMark struct {
	stale    bool      // the charter or the snapshot has changed
	next     wire.Turn // the first not given
	appended int       // bytes since the last replacement
}

// Checkpoint returns what a store has yet to be given, or everything if full is
// set. See lockstep.Sequencer.Checkpoint.
func (l *Log) Checkpoint(full bool) (data []byte, replace bool) {
	mark := &l.stored
	replace = full || mark.stale || mark.next < l.start || mark.appended > l.maxBytes
	if replace {
		*mark = storeMark{next: l.start}
		data = l.appendEntry([]byte{wire.CheckpointVersion}, wire.EntryCharter, l.sealedCharter)
		if l.snapshot.Turn != wire.NoSnapshot {
			data = l.appendEntry(data, wire.EntrySnapshot, l.snapshot.Append(nil))
		}
	}
	if mark.next < l.Next() {
		run := wire.Run{First: mark.next, Records: l.data[l.offset(mark.next):]}
		data = l.appendEntry(data, wire.EntryRun, run.Append(nil))
		mark.next = l.Next()
	}
	if !replace {
		mark.appended += len(data)
	}
	return data, replace
}

func (l *Log) appendEntry(dst []byte, kind wire.EntryKind, body []byte) []byte {
	return wire.Entry{Kind: kind, Body: body, Seal: l.sealer.entrySeal(kind, body)}.Append(dst)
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
	case wire.EntrySnapshot:
		r.stored.snapshot = wire.ParseSnapshot(&in)
		r.stored.snapshot.Data = bytes.Clone(r.stored.snapshot.Data)
	case wire.EntryRun:
		ok = r.keepRun(r.stored.charter, wire.ParseRun(&in))
	}
	return ok && in.Err() == nil
}
