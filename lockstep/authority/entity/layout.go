package entity

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A partSet has a bit for each part of an entity: its motion, then its components.
type partSet uint64

const motionPart partSet = 1

// A layout is the size of each part of an entity. An entity's encoding is its parts in
// order, with a length before each whose size varies.
type layout []int

const varies = -1

func (l layout) appendPart(dst []byte, i int, part []byte) []byte {
	if l[i] == varies {
		return codec.AppendBytes(dst, part)
	}
	return append(dst, part...)
}

func (l layout) readPart(r *codec.Reader, i int) []byte {
	if l[i] == varies {
		return r.Bytes(maxSize)
	}
	return r.Take(l[i])
}

// appendParts appends some of the parts of an encoding.
func (l layout) appendParts(dst, encoded []byte, parts partSet) []byte {
	r := codec.NewReader(encoded)
	for i := 0; parts>>i != 0; i++ {
		if part := l.readPart(&r, i); parts&(1<<i) != 0 {
			dst = l.appendPart(dst, i, part)
		}
	}
	return dst
}

// readParts reads what appendParts wrote.
func (l layout) readParts(r *codec.Reader, parts partSet) []byte {
	start := r.Unread()
	for i := 0; parts>>i != 0; i++ {
		if parts&(1<<i) != 0 {
			l.readPart(r, i)
		}
	}
	size := len(start) - r.Len()
	if size > maxSize {
		r.Fail()
	}
	return start[:size]
}

// differing returns the parts in which two encodings differ.
func (l layout) differing(before, after []byte) (changed partSet) {
	a, b := codec.NewReader(before), codec.NewReader(after)
	for i := range l {
		if !bytes.Equal(l.readPart(&a, i), l.readPart(&b, i)) {
			changed |= 1 << i
		}
	}
	return changed
}
