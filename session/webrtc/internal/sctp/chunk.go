package sctp

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math"
)

// The formats are those of RFC 9260, section 3.

type chunkType uint8

const (
	typeData         chunkType = 0
	typeInit         chunkType = 1
	typeInitAck      chunkType = 2
	typeSack         chunkType = 3
	typeHeartbeat    chunkType = 4
	typeHeartbeatAck chunkType = 5
	typeCookieEcho   chunkType = 10
	typeCookieAck    chunkType = 11
	typeForward      chunkType = 192 // RFC 3758, 3.2
)

const (
	headerSize      = 12
	chunkHeaderSize = 4
	dataHeaderSize  = 16
	sackSize        = 16
	forwardSize     = 8
	maxControlSize  = sackSize + forwardSize

	flagEnds, flagBegins, flagUnordered = 1, 2, 4

	binaryMessage = 53 // a payload protocol (RFC 8831, 8)
)

var (
	network    = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func padded(size int) int { return (size + 3) &^ 3 }

type header struct {
	from, to uint16 // ports
	tag      uint32
}

func parseHeader(packet []byte) (h header, ok bool) {
	if len(packet) < headerSize {
		return header{}, false
	}
	return header{network.Uint16(packet), network.Uint16(packet[2:]), network.Uint32(packet[4:])}, true
}

// append leaves the checksum zero, for setChecksum.
func (h header) append(b []byte) []byte {
	b = network.AppendUint16(b, h.from)
	b = network.AppendUint16(b, h.to)
	b = network.AppendUint32(b, h.tag)
	return network.AppendUint32(b, 0)
}

func setChecksum(packet []byte) {
	binary.LittleEndian.PutUint32(packet[8:], crc32.Checksum(packet, castagnoli))
}

type chunk struct {
	typ   chunkType
	flags uint8
	value []byte
}

// chunks yields a packet's chunks, up to the first that is malformed.
func chunks(b []byte) iter.Seq[chunk] {
	return func(yield func(chunk) bool) {
		for len(b) >= chunkHeaderSize {
			size := int(network.Uint16(b[2:]))
			if size < chunkHeaderSize || size > len(b) || !yield(chunk{chunkType(b[0]), b[1], b[chunkHeaderSize:size:size]}) {
				return
			}
			b = b[min(padded(size), len(b)):]
		}
	}
}

func appendChunkHeader(b []byte, typ chunkType, flags uint8, size int) []byte {
	return network.AppendUint16(append(b, byte(typ), flags), uint16(size))
}

func appendPadded(b, value []byte) []byte {
	var zeros [3]byte
	return append(append(b, value...), zeros[:padded(len(value))-len(value)]...)
}

func appendChunk(b []byte, typ chunkType, value []byte) []byte {
	return appendPadded(appendChunkHeader(b, typ, 0, chunkHeaderSize+len(value)), value)
}

func parseInit(value []byte) (tag uint32, first tsn, ok bool) {
	if len(value) < 16 {
		return 0, 0, false
	}
	return network.Uint32(value), tsn(network.Uint32(value[12:])), true
}

// initAck returns the value of an INIT ACK.
func initAck(tag uint32, first tsn) []byte {
	b := network.AppendUint32(nil, tag)
	b = network.AppendUint32(b, window)
	b = network.AppendUint16(b, math.MaxUint16) // streams out, as RFC 8831, 6.2 asks
	b = network.AppendUint16(b, math.MaxUint16) // and in
	b = network.AppendUint32(b, uint32(first))
	b = append(b, 0x80, 0x08, 0, 5, byte(typeForward), 0, 0, 0) // supported extensions (RFC 5061, 4.2.7)
	b = append(b, 0xc0, 0x00, 0, 4)                             // FORWARD TSN is supported (RFC 3758, 3.1)
	return network.AppendUint32(append(b, 0, 7, 0, 8), tag)     // the cookie
}

// A data is a DATA chunk: a message, or a fragment of one.
type data struct {
	tsn          tsn
	stream       uint16
	protocol     uint32
	begins, ends bool
	payload      []byte
}

func parseData(c chunk) (d data, ok bool) {
	if len(c.value) <= dataHeaderSize-chunkHeaderSize {
		return data{}, false
	}
	return data{
		tsn: tsn(network.Uint32(c.value)), stream: network.Uint16(c.value[4:]), protocol: network.Uint32(c.value[8:]),
		begins: c.flags&flagBegins != 0, ends: c.flags&flagEnds != 0, payload: c.value[12:],
	}, true
}

func appendData(b []byte, t tsn, msg []byte) []byte {
	b = appendChunkHeader(b, typeData, flagUnordered|flagBegins|flagEnds, dataHeaderSize+len(msg))
	b = network.AppendUint32(b, uint32(t))
	b = network.AppendUint32(b, 0) // stream 0, and no place in it
	b = network.AppendUint32(b, binaryMessage)
	return appendPadded(b, msg)
}

// parseSack returns the TSN up to which the peer has everything, and the highest that it has.
func parseSack(value []byte) (cumulative, highest tsn, ok bool) {
	const fixed, gapSize = sackSize - chunkHeaderSize, 4
	if len(value) < fixed {
		return 0, 0, false
	}
	cumulative = tsn(network.Uint32(value))
	gaps := int(network.Uint16(value[8:]))
	switch end := fixed + gaps*gapSize; {
	case end > len(value):
		return 0, 0, false
	case gaps == 0:
		return cumulative, cumulative, true
	default:
		return cumulative, cumulative + tsn(network.Uint16(value[end-2:])), true
	}
}

func appendSack(b []byte, cumulative tsn) []byte {
	b = appendChunkHeader(b, typeSack, 0, sackSize)
	b = network.AppendUint32(b, uint32(cumulative))
	b = network.AppendUint32(b, window)
	return network.AppendUint32(b, 0) // no gaps, and no duplicates
}

func appendForward(b []byte, to tsn) []byte {
	return network.AppendUint32(appendChunkHeader(b, typeForward, 0, forwardSize), uint32(to))
}
