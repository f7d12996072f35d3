// Package history keeps what a match has confirmed, and brings it back when its
// Sequencer is lost. A Log holds the sealed charter, the sealed records and the
// latest snapshot, and writes them as checkpoints. A Rebuild takes in players'
// reports and a checkpoint, and gives a Plan for the new Log.
//
// Nothing is safe for concurrent use.
package history

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// retention is how far back records are kept although a snapshot covers them, so
// that a player who was cut off misses none.
const retention = 30 * time.Second

// A Log is a match's charter and an unbroken run of its confirmed turns. Its
// snapshot, if it has one, comes before one of those turns or right after them.
type Log struct {
	sealer   *Sealer
	maxBytes int

	charter       *wire.Charter
	sealedCharter []byte
	snapshot      wire.Snapshot

	start wire.Turn // the first held
	data  []byte    // the records, end to end
	ends  []int     // of each record in data

	stored storeMark
}

// NewLog returns an empty log that begins at start. When its records exceed
// maxBytes, the older half goes. The charter must not change afterwards.
func NewLog(sealer *Sealer, charter *wire.Charter, start wire.Turn, maxBytes int) Log {
	return Log{
		sealer: sealer, maxBytes: maxBytes, charter: charter, sealedCharter: sealer.sealCharter(charter),
		start: start, stored: storeMark{stale: true},
	}
}

// Charter returns the match's charter.
func (l *Log) Charter() *wire.Charter { return l.charter }

// SealedCharter returns the charter as players are given it.
func (l *Log) SealedCharter() []byte { return l.sealedCharter }

// Snapshot returns the latest snapshot. Its Turn is NoSnapshot if there is none.
func (l *Log) Snapshot() wire.Snapshot { return l.snapshot }

// Start returns the first turn held.
func (l *Log) Start() wire.Turn { return l.start }

// Next returns the turn after the last one held, which is the number confirmed.
func (l *Log) Next() wire.Turn { return l.start + wire.Turn(len(l.ends)) }

// Bytes returns the size of the records.
func (l *Log) Bytes() int { return len(l.data) }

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
		l.trim(l.start + wire.Turn(len(l.ends))/2)
	}
}

// Keep makes snapshot the latest, and forgets the records that it makes needless.
// It reports false if the turns after the snapshot are already gone.
func (l *Log) Keep(snapshot wire.Snapshot) bool {
	if snapshot.Turn < l.start {
		return false
	}
	l.snapshot = snapshot
	l.stored.stale = true
	l.trim(min(snapshot.Turn, l.Next()-l.charter.Rules.Timebase().Turns(retention)))
	return true
}

// Run returns the records from turn from, as far towards turn to as fit in size
// bytes but at least one, and the turn after them. They are valid until the log changes.
func (l *Log) Run(from, to wire.Turn, size int) (wire.Run, wire.Turn) {
	end := from + 1
	for end < to && l.offset(end+1)-l.offset(from) <= size {
		end++
	}
	return wire.Run{First: from, Records: l.data[l.offset(from):l.offset(end)]}, end
}

func (l *Log) offset(turn wire.Turn) int {
	if turn == l.start {
		return 0
	}
	return l.ends[turn-l.start-1]
}

// trim forgets the turns below start, and keeps the memory for those to come.
func (l *Log) trim(start wire.Turn) {
	if start <= l.start {
		return
	}
	cut := l.offset(start)
	l.data = slices.Delete(l.data, 0, cut)
	l.ends = slices.Delete(l.ends, 0, int(start-l.start))
	for i := range l.ends {
		l.ends[i] -= cut
	}
	l.start = start
	if l.snapshot.Turn < start {
		l.snapshot = wire.Snapshot{}
	}
}
