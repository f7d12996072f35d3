// Package history keeps what a match has confirmed, and brings it back when its
// Sequencer is lost. A Log holds the sealed charter, the sealed records and the
// latest snapshot, and writes them as checkpoints. A Rebuild takes in players'
// reports and a checkpoint, and gives a Plan for the new Log. A Recall brings older
// records back from a player's Archive.
//
// Only a Checkpoint is safe for concurrent use.
package history

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// retention is how far back records are kept although a snapshot covers them, so
// that a player who was cut off misses none.
const retention = 30 * time.Second

// shrunkBytes is a few minutes of an ordinary match.
const shrunkBytes = 256 << 10

// A Log is a match's charter and an unbroken run of its confirmed turns. Its
// snapshot, if it has one, comes before one of those turns or right after them.
type Log struct {
	sealer   *Sealer
	maxBytes int

	charter       *wire.Charter
	sealedCharter []byte
	snapshot      link.Parcel
	shelf         // whose Next is the number of turns confirmed

	stored storeMark
}

// NewLog returns an empty log that begins at start. When its records exceed
// maxBytes, the older half goes. The charter must not change afterwards.
func NewLog(sealer *Sealer, charter *wire.Charter, start wire.Turn, maxBytes int) Log {
	return Log{
		sealer: sealer, maxBytes: maxBytes, charter: charter, sealedCharter: sealer.sealCharter(charter),
		shelf: shelf{start: start}, stored: storeMark{stale: true},
	}
}

// Charter returns the match's charter.
func (l *Log) Charter() *wire.Charter { return l.charter }

// SealedCharter returns the charter as players are given it.
func (l *Log) SealedCharter() []byte { return l.sealedCharter }

// Snapshot returns the latest snapshot. Its Turn is NoSnapshot if there is none.
func (l *Log) Snapshot() link.Parcel { return l.snapshot }

// Seal appends r as the next turn, decided in the charter's epoch.
func (l *Log) Seal(r *wire.Record) {
	epoch, from := l.charter.Epoch(), len(l.data)
	l.data = r.AppendUnsealed(l.data, epoch.Number, &l.charter.Rules)
	l.data = append(l.data, l.sealer.recordSeal(l.charter, epoch, l.Next(), l.data[from:])...)
	l.endRecord()
}

// Inherit appends a record that an earlier epoch decided as the next turn.
func (l *Log) Inherit(sealed wire.Sealed) {
	l.data = append(l.data, sealed...)
	l.endRecord()
}

func (l *Log) endRecord() {
	l.ends = append(l.ends, len(l.data))
	if len(l.data) > l.maxBytes {
		l.trim(l.middle())
	}
}

// Keep makes snapshot the latest, and forgets the records that it makes needless,
// but none from the turn needed on. It reports false if the turns after the
// snapshot are already gone.
func (l *Log) Keep(snapshot link.Parcel, needed wire.Turn) bool {
	if snapshot.Turn < l.start {
		return false
	}
	l.snapshot = snapshot
	l.stored.stale = true
	l.trim(min(snapshot.Turn, needed, l.Next()-l.charter.Rules.Timebase().Turns(retention)))
	return true
}

// DropSnapshot forgets the snapshot. A store keeps its copy until the next replacement.
func (l *Log) DropSnapshot() { l.snapshot = link.Parcel{} }

// Shrink forgets all but the latest shrunkBytes of records, and frees their memory.
func (l *Log) Shrink() {
	older, _ := slices.BinarySearch(l.ends, l.Bytes()-shrunkBytes+1)
	l.trim(l.start + wire.Turn(older))
	l.data = slices.Clone(l.data)
	l.ends = slices.Clone(l.ends)
}

// trim forgets the turns below start, and a snapshot that needs them.
func (l *Log) trim(start wire.Turn) {
	l.forgetBelow(start)
	if l.snapshot.Turn < l.start {
		l.snapshot = link.Parcel{}
	}
}

// prepend puts older, which ends at Start, before the records.
func (l *Log) prepend(older shelf) {
	older.extend(&l.shelf)
	l.shelf = older
	l.stored.stale = true
}
