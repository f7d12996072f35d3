package wire

import "github.com/stepwire/stepwire/lockstep/internal/codec"

// CheckpointVersion is the first byte of a checkpoint. Entries follow it.
const CheckpointVersion = 1

// An EntryKind says what an Entry holds.
type EntryKind byte

// A checkpoint is a charter, then perhaps a snapshot, then runs of records.
// Other kinds are skipped.
const (
	EntryCharter  EntryKind = iota + 1 // a sealed Charter
	EntrySnapshot                      // a Snapshot
	EntryRun                           // a Run
	EntryDeflated                      // in place of EntrySnapshot, one with deflated chunks
)

// An Entry is one part of a checkpoint.
type Entry struct {
	Kind EntryKind
	Body []byte
	Seal []byte // ShortSeal bytes
}

// Append appends the entry.
func (e Entry) Append(dst []byte) []byte {
	dst = append(dst, byte(e.Kind))
	dst = codec.AppendBytes(dst, e.Body)
	return append(dst, e.Seal...)
}

// ParseEntry reads an entry, without checking its seal.
func ParseEntry(in *codec.Reader) Entry {
	return Entry{Kind: EntryKind(in.Byte()), Body: in.Bytes(in.Len()), Seal: in.Take(ShortSeal)}
}
