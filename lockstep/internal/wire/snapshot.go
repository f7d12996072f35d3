package wire

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// NoSnapshot stands for the turn of a snapshot where there is none. No snapshot
// that travels comes before turn 0.
const NoSnapshot Turn = 0

// AnySnapshot is what a Follow wants if it leaves the choice to the Sequencer.
const AnySnapshot Turn = 1

// ChunkBytes is the size of every chunk of a snapshot but the last, unless it is deflated.
const ChunkBytes = 8 << 10

// ChunkSize returns how much of a snapshot of that size the chunk with that index stands for.
func ChunkSize(size, index int) int { return min(ChunkBytes, size-index*ChunkBytes) }

// A Snapshot is a confirmed state as it travels and is kept.
type Snapshot struct {
	Turn Turn   // it is the state before this turn
	Data []byte // a SnapshotHead, then the game's state
}

// Append appends the snapshot as a checkpoint holds it.
func (s Snapshot) Append(dst []byte) []byte { return append(codec.AppendInt(dst, s.Turn), s.Data...) }

// ParseSnapshot reads what Append wrote.
func ParseSnapshot(in *codec.Reader) Snapshot { return Snapshot{Turn: parseTurn(in), Data: in.Rest()} }

// A SnapshotHead is what a Session needs, beside the game's state, to go on from
// a snapshot.
type SnapshotHead struct {
	Last     Record  // the turn before; only its seats and inputs travel
	Commands []int64 // how many of each seat's commands the state holds
}

// Append appends the head. The game's state follows it.
func (h SnapshotHead) Append(dst []byte, rules *Rules) []byte {
	h.Last.Flags = 0
	h.Last.Commands = nil
	dst = h.Last.appendContent(dst, rules)
	for _, count := range h.Commands {
		dst = codec.AppendInt(dst, count)
	}
	return dst
}

// Split parses the snapshot's data.
func (s Snapshot) Split(rules *Rules) (head SnapshotHead, state []byte, err error) {
	in := codec.NewReader(s.Data)
	head.Last = NewRecord(rules)
	head.Last.parseContent(&in, rules)
	for range rules.Seats {
		head.Commands = append(head.Commands, in.Index())
	}
	return head, in.Rest(), in.Err()
}

// A Voucher identifies a snapshot's bytes.
type Voucher struct {
	Turn   Turn
	Size   int
	Digest [sha256.Size]byte
}

// Voucher hashes the snapshot.
func (s Snapshot) Voucher() Voucher { return Voucher{s.Turn, len(s.Data), sha256.Sum256(s.Data)} }

// A Vouch says that the sender has taken a snapshot, and can upload it.
type Vouch struct {
	Match uint64
	Voucher
}

// Kind implements Message.
func (Vouch) Kind() Kind { return KindVouch }

// Append implements Message.
func (m Vouch) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, m.Match)
	dst = codec.AppendInt(dst, m.Turn)
	dst = codec.AppendInt(dst, m.Size)
	return append(dst, m.Digest[:]...)
}

// ParseVouch reads the body of a Vouch.
func ParseVouch(in *codec.Reader) Vouch {
	m := Vouch{Match: in.Uvarint(), Voucher: Voucher{Turn: parseTurn(in), Size: in.Int(MaxSnapshot)}}
	copy(m.Digest[:], in.Take(sha256.Size))
	return m
}

// An Upload asks a Session for the snapshot that it vouched for.
type Upload struct{ Turn Turn }

// Kind implements Message.
func (Upload) Kind() Kind { return KindUpload }

// Append implements Message.
func (m Upload) Append(dst []byte) []byte { return codec.AppendInt(dst, m.Turn) }

// ParseUpload reads the body of an Upload.
func ParseUpload(in *codec.Reader) Upload { return Upload{parseTurn(in)} }

// A Chunk is one part of a snapshot, and a whole message of the snapshot channel.
type Chunk struct {
	Stream uint32
	Match  uint64
	Turn   Turn
	Size   int // of the whole snapshot
	Index  int
	Data   []byte // deflated if it is shorter than ChunkSize, which version 2 allows
}

// Append appends the chunk.
func (c Chunk) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, c.Stream)
	dst = binary.AppendUvarint(dst, c.Match)
	dst = codec.AppendInt(dst, c.Turn)
	dst = codec.AppendInt(dst, c.Size)
	dst = codec.AppendInt(dst, c.Index)
	return append(dst, c.Data...)
}

// ParseChunk reads a chunk, whose length must suit its place in the snapshot.
func ParseChunk(msg []byte) (Chunk, bool) {
	in := codec.NewReader(msg)
	c := Chunk{
		Stream: in.Uint32(), Match: in.Uvarint(), Turn: parseTurn(&in),
		Size: in.Int(MaxSnapshot), Index: in.Int(MaxSnapshot / ChunkBytes), Data: in.Rest(),
	}
	return c, len(c.Data) > 0 && len(c.Data) <= ChunkSize(c.Size, c.Index)
}
