package ack

// An entry is a message, or a fragment of one, as it appears in a packet or record.
type entry struct {
	channel  uint8
	delivery Delivery
	id       uint64 // names a reliable message, or an unreliable one in fragments
	sequence uint64 // the place in its channel of an Ordered or Newest message
	total    int    // the message's size if this is a fragment, else zero
	offset   int
	data     []byte
}

// size returns that of the whole message.
func (e *entry) size() int { return max(e.total, len(e.data)) }

// An entry's first byte holds its kind, its body's form and a channel.
const (
	kindMask       = 0xC0
	kindUnreliable = 0x00
	kindShortID    = 0x40 // Reliable, with its id in the lane's short form
	kindNextID     = 0x80 // Reliable, with the id after the previous reliable entry's
	kindExtended   = 0xC0 // an extension byte follows

	bodyMask   = 0x30
	bodySized  = 0x00 // a length, then the bytes
	bodyRest   = 0x10 // all the bytes that remain
	bodyAlike  = 0x20 // as many bytes as its neighbour has
	bodyCoded  = 0x30 // only the bytes that differ from its neighbour's
	lowChannel = 0x0F
)

// The extension byte holds the Delivery in its two low bits.
const (
	extDelivery = 0x03
	extIDShift  = 2
	extIDMask   = 0x0C
	extFragment = 0x10
	extChannel  = 0x20 // a byte with the whole channel follows
	extReserved = 0xC0
)

// An idForm is a way to write a message id. idByte and idWord equal their size.
type idForm uint8

const (
	idNext idForm = iota
	idByte
	idWord
	idFull
)

// The framing of a whole message that is not bulk: as a rule, and at most.
const (
	usualOverhead = 4
	entryOverhead = 24
)

// neighbours remembers, within one packet or record, the latest body for each
// value of a channel's four low bits.
type neighbours struct {
	present uint16
	bodies  [lowChannel + 1][]byte
}

func (n *neighbours) get(channel uint8) (body []byte, ok bool) {
	i := channel & lowChannel
	return n.bodies[i], n.present>>i&1 != 0
}

func (n *neighbours) set(channel uint8, body []byte) {
	i := channel & lowChannel
	n.bodies[i] = body
	n.present |= 1 << i
}

// codedSize returns the length of data coded against a neighbour as long as it.
func codedSize(data, neighbour []byte) int {
	size := (len(data) + 7) / 8
	for i, b := range data {
		if b != neighbour[i] {
			size++
		}
	}
	return size
}

// appendCoded appends, for each eight bytes of data, a mask of those that differ
// from the neighbour's, then those bytes.
func appendCoded(dst, data, neighbour []byte) []byte {
	mask := 0
	for i, b := range data {
		if i%8 == 0 {
			mask = len(dst)
			dst = append(dst, 0)
		}
		if b != neighbour[i] {
			dst[mask] |= 1 << (i % 8)
			dst = append(dst, b)
		}
	}
	return dst
}

// readCoded turns body, a copy of the neighbour, into the data that was coded.
func readCoded(in *cursor, body []byte) {
	var mask byte
	for i := range body {
		if i%8 == 0 {
			mask = in.byte()
		}
		if mask>>(i%8)&1 != 0 {
			body[i] = in.byte()
		}
	}
}
