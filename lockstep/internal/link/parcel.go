package link

import (
	"bytes"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// chunkOverhead is about what it takes to hold a chunk, beside its bytes.
const chunkOverhead = 64

// A Parcel is a snapshot in the chunks that it travels in, of which any may be
// deflated. A room never joins them. They never change either, so copies of a Parcel
// share them, and any goroutine may read them. The zero value stands for none.
type Parcel struct {
	Turn wire.Turn
	Size int // of the snapshot, inflated

	chunks [][]byte
	held   int // bytes in the chunks
}

// ParcelOf cuts a snapshot into chunks, which point into it.
func ParcelOf(s wire.Snapshot) Parcel {
	return Parcel{Turn: s.Turn, Size: len(s.Data), chunks: slices.Collect(slices.Chunk(s.Data, wire.ChunkBytes)), held: len(s.Data)}
}

func (p *Parcel) add(chunk []byte) {
	p.chunks = append(p.chunks, chunk)
	p.held += len(chunk)
}

// Chunks returns how many chunks the parcel has.
func (p Parcel) Chunks() int { return len(p.chunks) }

// Complete reports whether that is all of the snapshot's.
func (p Parcel) Complete() bool { return len(p.chunks) > 0 && len(p.chunks)*wire.ChunkBytes >= p.Size }

// Deflated reports whether any chunk of a complete parcel is deflated.
func (p Parcel) Deflated() bool { return p.held < p.Size }

// Memory returns about how many bytes the parcel takes.
func (p Parcel) Memory() int { return p.held + len(p.chunks)*chunkOverhead }

// AppendRaw appends chunk i, inflated. Its error is ErrBadChunk.
func (p Parcel) AppendRaw(dst []byte, i int) ([]byte, error) {
	chunk, size := p.chunks[i], wire.ChunkSize(p.Size, i)
	if len(chunk) == size {
		return append(dst, chunk...), nil
	}
	dst = slices.Grow(dst, size)[:len(dst)+size]
	return dst, inflate(dst[len(dst)-size:], chunk)
}

// Open returns the snapshot in a complete parcel. Its error is ErrBadChunk.
func (p Parcel) Open() (s wire.Snapshot, err error) {
	s = wire.Snapshot{Turn: p.Turn, Data: make([]byte, 0, p.Size)}
	for i := 0; i < len(p.chunks) && err == nil; i++ {
		s.Data, err = p.AppendRaw(s.Data, i)
	}
	return s, err
}

// EntryKind returns the kind of checkpoint entry that Append writes. It is the one
// that every version reads, unless there are deflated chunks.
func (p Parcel) EntryKind() wire.EntryKind {
	if p.Deflated() {
		return wire.EntryDeflated
	}
	return wire.EntrySnapshot
}

// Append appends a complete parcel as the body of a checkpoint entry.
func (p Parcel) Append(dst []byte) []byte {
	dst = codec.AppendInt(dst, p.Turn)
	if !p.Deflated() {
		for _, chunk := range p.chunks {
			dst = append(dst, chunk...)
		}
		return dst
	}
	dst = codec.AppendInt(dst, p.Size)
	for _, chunk := range p.chunks {
		dst = codec.AppendBytes(dst, chunk)
	}
	return dst
}

// ParseParcel reads what Append wrote, as an entry of that kind. The result does
// not point into it.
func ParseParcel(in *codec.Reader, kind wire.EntryKind) Parcel {
	if kind == wire.EntrySnapshot {
		s := wire.ParseSnapshot(in)
		s.Data = bytes.Clone(s.Data)
		return ParcelOf(s)
	}
	p := Parcel{Turn: wire.Turn(in.Index()), Size: in.Int(wire.MaxSnapshot)}
	for !p.Complete() && in.Err() == nil {
		p.add(bytes.Clone(in.Bytes(wire.ChunkSize(p.Size, len(p.chunks)))))
	}
	return p
}
