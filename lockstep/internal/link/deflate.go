package link

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"sync"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Each chunk is deflated alone. That costs a little of the ratio, but a room can
// then check a snapshot, and give it to a reader of version 1, a chunk at a time.
//
// A chunk is one block. Hundreds of empty ones would fit, and each would make the
// reader build its tables anew.

// finalBlock is the bit of a block's first byte that ends the stream (RFC 1951, 3.2.3).
const finalBlock = 1

// leastDeflated is the size below which a chunk is not worth a compressor.
const leastDeflated = 256

// ErrBadChunk reports a chunk that does not inflate to the size that its place calls for.
var ErrBadChunk = errors.New("a chunk of the snapshot is damaged")

// A compressor takes a megabyte, so all the rooms and sessions of a process share them.
var (
	deflaters = sync.Pool{New: func() any { return newDeflater() }}
	inflaters = sync.Pool{New: func() any { return newInflater() }}
)

type deflater struct {
	out    bytes.Buffer
	writer *flate.Writer
	trial  [wire.ChunkBytes]byte
}

func newDeflater() *deflater {
	d := new(deflater)
	d.writer, _ = flate.NewWriter(&d.out, flate.BestSpeed) // only a bad level is an error
	return d
}

// appendDeflated appends a chunk deflated, or as it is if that is no longer.
func appendDeflated(dst, raw []byte) []byte {
	if len(raw) < leastDeflated {
		return append(dst, raw...)
	}
	d := deflaters.Get().(*deflater)
	defer deflaters.Put(d)
	d.out.Reset()
	d.writer.Reset(&d.out)
	_, _ = d.writer.Write(raw) // a Buffer takes all
	_ = d.writer.Close()
	deflated := d.out.Bytes()
	deflated[0] |= finalBlock
	// The writer does not promise to put all in its first block, and ends with an empty one.
	rest, ok := inflateBlock(d.trial[:len(raw)], deflated)
	if size := len(deflated) - rest; ok && size < len(raw) {
		return append(dst, deflated[:size]...)
	}
	return append(dst, raw...)
}

type inflater struct {
	in     bytes.Reader
	reader io.Reader
	beyond [1]byte
}

func newInflater() *inflater {
	f := new(inflater)
	f.reader = flate.NewReader(&f.in)
	return f
}

// inflate fills raw, which must be just what deflated holds.
func inflate(raw, deflated []byte) error {
	if rest, ok := inflateBlock(raw, deflated); !ok || rest > 0 {
		return ErrBadChunk
	}
	return nil
}

// inflateBlock reports whether deflated starts with a final block that just fills
// raw, and how many bytes follow that.
func inflateBlock(raw, deflated []byte) (rest int, ok bool) {
	if len(deflated) == 0 || deflated[0]&finalBlock == 0 {
		return 0, false
	}
	f := inflaters.Get().(*inflater)
	defer inflaters.Put(f)
	f.in.Reset(deflated)
	_ = f.reader.(flate.Resetter).Reset(&f.in, nil) // it never fails
	if _, err := io.ReadFull(f.reader, raw); err != nil {
		return 0, false
	}
	n, err := f.reader.Read(f.beyond[:])
	return f.in.Len(), n == 0 && errors.Is(err, io.EOF)
}
