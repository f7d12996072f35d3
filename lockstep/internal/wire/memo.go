package wire

import (
	"encoding/binary"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A Lock is the host's latest word on whether newcomers may take seats.
type Lock uint8

const (
	// LockByPolicy leaves it to the room's policy.
	LockByPolicy Lock = iota
	// Locked lasts until the host says otherwise.
	Locked
	// Unlocked overrules the policy for one match.
	Unlocked
)

// A Memo is what a room must remember through a rebuild, beside its match.
type Memo struct {
	Match uint64 // that Unlocked, Held and Pause are about
	Lock  Lock
	// Held is how long each seat has held the others up. One more entry is shared by
	// the hosts without a seat. Missing entries are zero.
	Held []time.Duration
	// Pause is the latest pause, if a host ordered it and is charged for it.
	Pause *HostPause
}

// A HostPause is a pause that a host ordered.
type HostPause struct {
	Seats Seats // the host's, which may be none
}

// Append appends the memo, with its times in whole seconds.
func (m *Memo) Append(dst []byte) []byte {
	dst = append(binary.AppendUvarint(dst, m.Match), byte(m.Lock))
	dst = codec.AppendInt(dst, len(m.Held))
	for _, held := range m.Held {
		dst = codec.AppendInt(dst, held/time.Second)
	}
	if m.Pause != nil {
		dst = binary.AppendUvarint(dst, uint64(m.Pause.Seats))
	}
	return dst
}

// ParseMemo reads a memo, and ignores bytes after the fields that it knows.
func ParseMemo(data []byte) (Memo, bool) {
	const maxSeconds = 1 << 20
	in := codec.NewReader(data)
	m := Memo{Match: in.Uvarint(), Lock: Lock(in.Int(int(Unlocked)))}
	for range in.Int(MaxSeats + 1) {
		m.Held = append(m.Held, time.Duration(in.Int(maxSeconds))*time.Second)
	}
	if in.Len() > 0 {
		m.Pause = &HostPause{Seats: Seats(in.Uvarint())}
	}
	return m, in.Err() == nil
}

// For returns the memo as it stands in a match, which may be a later one than its own.
func (m *Memo) For(match uint64) Memo {
	switch {
	case match == m.Match:
		return *m
	case m.Lock == Locked:
		return Memo{Match: match, Lock: Locked}
	}
	return Memo{Match: match}
}
