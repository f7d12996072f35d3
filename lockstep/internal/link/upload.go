package link

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// chunksPerPump bounds the work of one Update or Advance.
	chunksPerPump = 32
	// A room's uploads share roomWindow bytes in their connections' queues. Each has
	// from leastWindow to mostWindow of it, and starts with the least.
	roomWindow  = 8 << 20
	leastWindow = 32 << 10
	mostWindow  = 2 << 20
	// slowestRate, in bytes a second, is allowed for where progress cannot be seen.
	slowestRate = 16 << 10
)

// A Share is how much one Upload may do.
type Share struct {
	chunks int // in one Pump
	window int // bytes that are sent and unacked, on a MeteredConn
}

// ShareAmong returns the Share of each of that many uploads. Their sum hardly grows
// with their number.
func ShareAmong(uploads int) Share {
	uploads = max(uploads, 1)
	return Share{chunks: max(chunksPerPump/uploads, 1), window: min(max(roomWindow/uploads, leastWindow), mostWindow)}
}

// A Coding is what an Upload does to each chunk.
type Coding uint8

// The codings.
const (
	Inflate Coding = iota // for a reader of version 1
	AsHeld                // a room spends no time on deflating
	Deflate               // for a parcel that has no deflated chunk
)

// An Upload sends a Parcel, a chunk at a time. The zero value has nothing to send.
type Upload struct {
	parcel Parcel
	match  uint64
	coding Coding

	next      int // the first chunk that is unsent
	sent      int // bytes
	delivered int // of those, as of the last Progressed
	scratch   []byte
}

// NewUpload starts an upload. The parcel's bytes must not change while it is Active.
func NewUpload(match uint64, parcel Parcel, coding Coding) Upload {
	return Upload{parcel: parcel, match: match, coding: coding}
}

// Active reports whether chunks remain.
func (u *Upload) Active() bool { return u.next < u.parcel.Chunks() }

// Parcel returns what an Active upload is sending.
func (u *Upload) Parcel() Parcel { return u.parcel }

// Pump sends the next chunks beside s. The window opens only as chunks are acked,
// so a reader that takes none costs little.
func (u *Upload) Pump(s *Stream, share Share) {
	for n := 0; n < share.chunks && u.Active(); n++ {
		unacked := s.Unacked(wire.ChannelSnapshots)
		if unacked >= min(share.window, leastWindow+max(u.sent-unacked, 0)) {
			return
		}
		u.scratch = u.appendChunk(u.scratch[:0], s.id)
		if s.conn.Send(wire.ChannelSnapshots, u.scratch) != nil {
			return
		}
		u.next++
		u.sent += len(u.scratch)
	}
	if !u.Active() {
		*u = Upload{sent: u.sent, delivered: u.delivered} // lets go of the parcel
	}
}

func (u *Upload) appendChunk(dst []byte, stream uint32) []byte {
	p := u.parcel
	dst = wire.Chunk{Stream: stream, Match: u.match, Turn: p.Turn, Size: p.Size, Index: u.next}.Append(dst)
	switch u.coding {
	case Inflate:
		dst, _ = p.AppendRaw(dst, u.next) // the room checked each chunk before it kept the parcel
		return dst
	case Deflate:
		return appendDeflated(dst, p.chunks[u.next])
	}
	return append(dst, p.chunks[u.next]...)
}

// Progressed reports whether more has been delivered since the last call. On a
// connection that is not metered, all that it has taken counts as delivered.
func (u *Upload) Progressed(s *Stream) bool {
	if u.delivered == u.sent {
		return false
	}
	before := u.delivered
	u.delivered = max(before, u.sent-s.Unacked(wire.ChannelSnapshots))
	return u.delivered > before
}

// UnseenFor returns how long a new upload may be under way without Progressed
// showing it. That is no time on a metered connection.
func (u *Upload) UnseenFor(s *Stream) time.Duration {
	if s.meter != nil {
		return 0
	}
	return time.Duration(u.parcel.Size/slowestRate) * time.Second
}
