package lockstep

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// maxSnapshotBytes bounds SequencerConfig.MaxSnapshot.
	maxSnapshotBytes = 1 << 30
	chunkBytes       = 8 << 10
	// chunksPerPump bounds the work of one Update or Advance.
	chunksPerPump = 32
)

// A snapshot is a confirmed state, with what else a Session needs to go on from
// it: the last record's seats and inputs, and each seat's count of commands.
type snapshot struct {
	turn int64 // it is the state before this turn; 0 if there is no snapshot
	data []byte
}

// A voucher identifies a snapshot's bytes.
type voucher struct {
	turn   int64
	size   int
	digest [sha256.Size]byte
}

func (s snapshot) voucher() voucher { return voucher{s.turn, len(s.data), sha256.Sum256(s.data)} }

func (v voucher) encode(dst []byte) []byte {
	return append(codec.AppendInt(codec.AppendInt(dst, v.turn), v.size), v.digest[:]...)
}

func readVoucher(in *codec.Reader) voucher {
	v := voucher{turn: in.Index(), size: in.Int(maxSnapshotBytes)}
	copy(v.digest[:], in.Take(sha256.Size))
	return v
}

// An upload sends a snapshot in chunks, as fast as the link takes them.
type upload struct {
	snapshot
	match   uint64
	sent    int
	scratch []byte
}

func (u *upload) active() bool { return u.sent < len(u.data) }

func (u *upload) pump(s *stream) {
	for range chunksPerPump {
		if !u.active() {
			*u = upload{}
			return
		}
		end := min(u.sent+chunkBytes, len(u.data))
		msg := binary.AppendUvarint(binary.BigEndian.AppendUint32(u.scratch[:0], s.id), u.match)
		msg = codec.AppendInt(codec.AppendInt(msg, u.turn), len(u.data))
		u.scratch = append(codec.AppendInt(msg, u.sent/chunkBytes), u.data[u.sent:end]...)
		if s.link.Send(channelSnapshots, u.scratch) != nil {
			return
		}
		u.sent = end
	}
}

// A chunk is one part of an upload.
type chunk struct {
	stream      uint32
	match       uint64
	turn        int64
	size, index int
	data        []byte
}

func readChunk(msg []byte) (chunk, bool) {
	in := codec.NewReader(msg)
	c := chunk{in.Uint32(), in.Uvarint(), in.Index(), in.Int(maxSnapshotBytes), in.Int(maxSnapshotBytes / chunkBytes), in.Rest()}
	return c, len(c.data) > 0 && len(c.data) == min(chunkBytes, c.size-c.index*chunkBytes)
}

// A download puts a snapshot together from chunks in any order. Its memory
// grows with what has arrived, not with what is announced.
type download struct {
	turn   int64
	size   int
	chunks map[int][]byte
}

// add takes in c, and returns the snapshot if that completes it. A chunk of a
// later snapshot abandons the present one.
func (d *download) add(c chunk) (snapshot, bool) {
	if d.chunks == nil || c.turn > d.turn {
		*d = download{c.turn, c.size, make(map[int][]byte)}
	}
	if c.turn != d.turn || c.size != d.size {
		return snapshot{}, false
	}
	d.chunks[c.index] = bytes.Clone(c.data)
	if len(d.chunks) < (d.size+chunkBytes-1)/chunkBytes {
		return snapshot{}, false
	}
	whole := snapshot{d.turn, make([]byte, 0, d.size)}
	for i := range len(d.chunks) {
		whole.data = append(whole.data, d.chunks[i]...)
	}
	*d = download{}
	return whole, true
}
