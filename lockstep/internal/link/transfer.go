package link

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// chunksPerPump bounds the work of one Update or Advance.
const chunksPerPump = 32

// An Upload sends a snapshot in chunks, as fast as the connection takes them.
// The zero value has nothing to send.
type Upload struct {
	snapshot wire.Snapshot
	match    uint64
	sent     int
	scratch  []byte
}

// NewUpload starts an upload. The snapshot must not change while it is Active.
func NewUpload(match uint64, snapshot wire.Snapshot) Upload {
	return Upload{snapshot: snapshot, match: match}
}

// Active reports whether chunks remain.
func (u *Upload) Active() bool { return u.sent < len(u.snapshot.Data) }

// Pump sends the next chunks beside s.
func (u *Upload) Pump(s *Stream) {
	data := u.snapshot.Data
	for n := 0; n < chunksPerPump && u.Active(); n++ {
		end := min(u.sent+wire.ChunkBytes, len(data))
		u.scratch = wire.Chunk{
			Stream: s.id, Match: u.match, Turn: u.snapshot.Turn,
			Size: len(data), Index: u.sent / wire.ChunkBytes, Data: data[u.sent:end],
		}.Append(u.scratch[:0])
		if s.conn.Send(wire.ChannelSnapshots, u.scratch) != nil {
			return
		}
		u.sent = end
	}
	if !u.Active() {
		*u = Upload{} // lets go of the snapshot
	}
}

// A Download puts a snapshot together from chunks in any order. Its memory grows
// with what has arrived, not with what is announced. The zero value is ready.
type Download struct {
	turn   wire.Turn
	size   int
	chunks map[int][]byte
}

// Add takes in c, and returns the snapshot if that completes it. A chunk of a
// later snapshot abandons the present one.
func (d *Download) Add(c wire.Chunk) (wire.Snapshot, bool) {
	if d.chunks == nil || c.Turn > d.turn {
		*d = Download{c.Turn, c.Size, make(map[int][]byte)}
	}
	if c.Turn != d.turn || c.Size != d.size {
		return wire.Snapshot{}, false
	}
	d.chunks[c.Index] = bytes.Clone(c.Data)
	if len(d.chunks) < (d.size+wire.ChunkBytes-1)/wire.ChunkBytes {
		return wire.Snapshot{}, false
	}
	whole := wire.Snapshot{Turn: d.turn, Data: make([]byte, 0, d.size)}
	for i := range len(d.chunks) {
		whole.Data = append(whole.Data, d.chunks[i]...)
	}
	*d = Download{}
	return whole, true
}
