package link

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Download puts a Parcel together from chunks in any order. Its memory grows
// with what has arrived, not with what is announced. The zero value is ready.
type Download struct {
	parcel     Parcel // as far as there is no gap
	early      map[int][]byte
	earlyBytes int
}

// Add takes in c, and reports whether it is new. A chunk of a later snapshot
// abandons the present one.
func (d *Download) Add(c wire.Chunk) (isNew bool) {
	p := &d.parcel
	if d.early == nil || c.Turn > p.Turn {
		*d = Download{parcel: Parcel{Turn: c.Turn, Size: c.Size}, early: make(map[int][]byte)}
	}
	if c.Turn != p.Turn || c.Size != p.Size || c.Index < p.Chunks() || d.early[c.Index] != nil {
		return false
	}
	d.early[c.Index] = bytes.Clone(c.Data)
	d.earlyBytes += len(c.Data)
	for next := d.early[p.Chunks()]; next != nil; next = d.early[p.Chunks()] {
		delete(d.early, p.Chunks())
		d.earlyBytes -= len(next)
		p.add(next)
	}
	return true
}

// Parcel returns the chunks up to the first that is missing.
func (d *Download) Parcel() Parcel { return d.parcel }

// Memory returns about how many bytes the download takes.
func (d *Download) Memory() int { return d.parcel.Memory() + d.earlyBytes + len(d.early)*chunkOverhead }
