package mesh

import "encoding/binary"

const (
	// maxUnread is how many bytes of one link's messages may wait to be taken. Later
	// ones are dropped, and those of other links are not affected.
	maxUnread = 16 << 10

	entryHeader = 6 // the sender's id, and the message's length
)

// Messages are those that arrived between two calls of [Mesh.TakeMessages].
type Messages struct{ entries []byte }

// Each calls handle for each message, in the order of arrival.
func (m Messages) Each(handle func(from ID, msg []byte)) {
	for rest := m.entries; len(rest) > 0; {
		end := entryHeader + int(binary.BigEndian.Uint16(rest[4:]))
		handle(ID(binary.BigEndian.Uint32(rest)), rest[entryHeader:end:end])
		rest = rest[end:]
	}
}

// An inbox fills one buffer while the application reads the other.
type inbox struct{ filling, taken []byte }

func (in *inbox) add(from *Link, msg []byte) error {
	size := entryHeader + len(msg)
	// Links that have ended leave their messages behind, so the total has a limit too.
	if from.unread+size > maxUnread || len(in.filling)+size > MaxLinks*maxUnread {
		return ErrInboxFull
	}
	from.unread += size
	in.filling = binary.BigEndian.AppendUint32(in.filling, uint32(from.other))
	in.filling = binary.BigEndian.AppendUint16(in.filling, uint16(len(msg)))
	in.filling = append(in.filling, msg...)
	return nil
}

func (in *inbox) take() Messages {
	in.filling, in.taken = in.taken[:0], in.filling
	return Messages{in.taken}
}
