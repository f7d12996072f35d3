package entity

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// secrets are a schema's OwnerOnly components. Other clients are sent blanks in their place, so
// the wire format need not know of them.
type secrets struct {
	parts  partSet
	layout layout
	blanks [][]byte // by part
	growth int      // the most bytes that blanks can add to an encoding

	redacted []byte // scratch
}

func newSecrets[E any](parts []Component[E], l layout) (secrets, error) {
	s := secrets{layout: l, blanks: make([][]byte, len(parts))}
	for i, part := range parts {
		if !part.OwnerOnly {
			continue
		}
		blank := part.Append(nil, new(E))
		if l[i] != varies && l[i] != len(blank) {
			return s, fmt.Errorf("entity: %w: %s appends %d bytes for a zero entity, but its Size is %d",
				lockstep.ErrInvalidConfig, partName(i), len(blank), l[i])
		}
		if err := part.Decode(new(E), blank); err != nil {
			return s, fmt.Errorf("entity: %w: %s is OwnerOnly, so it must decode what it appends for a zero entity: %w",
				lockstep.ErrInvalidConfig, partName(i), err)
		}
		s.parts |= 1 << i
		s.blanks[i] = blank
		if l[i] == varies {
			s.growth += len(l.appendPart(nil, i, blank))
		}
	}
	return s, nil
}

// redact returns an encoding with blanks for its secrets, valid until the next call.
func (s *secrets) redact(encoded []byte) []byte {
	if s.parts == 0 {
		return encoded
	}
	s.redacted = s.redacted[:0]
	r := codec.NewReader(encoded)
	for i, blank := range s.blanks {
		part := s.layout.readPart(&r, i)
		if s.parts&(1<<i) != 0 {
			part = blank
		}
		s.redacted = s.layout.appendPart(s.redacted, i, part)
	}
	return s.redacted
}
