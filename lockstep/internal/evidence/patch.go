package evidence

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// States are compared a span at a time, and a span that differs a block at a time.
const (
	spanBytes  = 1024
	blockBytes = 16
)

// appendPatch appends what turns from into to: the length of to, and then each run of
// changed bytes, after the number of unchanged ones before it.
func appendPatch(dst, from, to []byte) []byte {
	dst = codec.AppendInt(dst, len(to))
	same := func(at, size int) bool {
		end := min(at+size, len(to))
		return end <= len(from) && bytes.Equal(from[at:end], to[at:end])
	}
	for at, written := 0, 0; at < len(to); {
		switch {
		case at%spanBytes == 0 && same(at, spanBytes):
			at += spanBytes
		case same(at, blockBytes):
			at += blockBytes
		default:
			start := at
			for at < len(to) && !same(at, blockBytes) {
				at += blockBytes
			}
			at = min(at, len(to))
			dst = codec.AppendBytes(codec.AppendInt(dst, start-written), to[start:at])
			written = at
		}
	}
	return dst
}

// applyPatch changes state in place, and returns it. A patch may come from another player,
// so it can add no more bytes than it holds.
func applyPatch(state, patch []byte) ([]byte, error) {
	in := codec.NewReader(patch)
	size := in.Int(len(state) + len(patch))
	state = append(state[:min(size, len(state))], make([]byte, max(size-len(state), 0))...)
	for rest := state; in.Len() > 0; {
		rest = rest[in.Int(len(rest)):]
		rest = rest[copy(rest, in.Bytes(len(rest))):]
	}
	return state, in.Err()
}

// copyChanges makes old equal to latest, and returns it. It copies only where undo, the
// patch from latest to old, shows that they differ.
func copyChanges(old, latest, undo []byte) []byte {
	in := codec.NewReader(undo)
	size := in.Int(len(old))
	for at := 0; in.Len() > 0; {
		at += in.Int(size)
		end := at + len(in.Bytes(size))
		copy(old[at:end], latest[min(at, len(latest)):])
		at = end
	}
	shared := min(size, len(latest))
	return append(old[:shared], latest[shared:]...)
}
