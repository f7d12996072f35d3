package lockstep

import "github.com/stepwire/stepwire/lockstep/internal/history"

// Checkpoint returns what a store needs to keep, so that another Sequencer can
// take the room over; call it a few times a second. If replace is set, data
// supersedes all that came before, and otherwise it is to be appended. Nil data
// means that nothing is new. Pass full after a failed write, to start afresh.
//
// The concatenation is a SequencerConfig.Checkpoint. The caller owns data.
func (q *Sequencer) Checkpoint(full bool) (data []byte, replace bool) {
	pending := q.BeginCheckpoint(full)
	return pending.Bytes(), pending.Replace()
}

// BeginCheckpoint is Checkpoint for an owner that holds a lock. It leaves the
// copying and sealing of the snapshot to the result's Bytes.
func (q *Sequencer) BeginCheckpoint(full bool) PendingCheckpoint {
	if q.rebuild != nil {
		return PendingCheckpoint{}
	}
	return PendingCheckpoint{q.log.Checkpoint(full)}
}

// A PendingCheckpoint is a checkpoint that has yet to be written out. It is safe for
// concurrent use, whatever its Sequencer does meanwhile. The zero value is empty.
type PendingCheckpoint struct{ checkpoint history.Checkpoint }

// Replace reports whether the checkpoint supersedes all that came before.
func (p PendingCheckpoint) Replace() bool { return p.checkpoint.Replace }

// Size returns a little more than the length of Bytes, or 0 if nothing is new.
func (p PendingCheckpoint) Size() int { return p.checkpoint.Size() }

// Bytes writes the checkpoint out, or returns nil if nothing is new. The caller
// owns the result.
func (p PendingCheckpoint) Bytes() []byte { return p.checkpoint.Bytes() }
