// Package sctp is a server's end of a data channel that carries datagrams. It speaks as much SCTP
// (RFC 9260, with RFC 3758) as a WebRTC peer needs, and leaves repair and rate to the layer above.
//
// It never retransmits and has no congestion window. It also acknowledges everything up to the newest
// chunk that it has seen, whether or not the others came. A browser's SCTP cannot be told to leave
// loss alone: it takes each gap for congestion, and at 20% loss holds datagrams back for seconds.
// Shown no gaps, it sends at once whatever it is given, as a UDP socket would.
package sctp

import "encoding/binary"

const (
	// MaxMessage is the size of the largest message that is put together from fragments.
	MaxMessage = 2048

	// maxPacket is what fits in 1,200 bytes beside a DTLS record's header, nonce and tag.
	maxPacket = 1200 - 13 - 8 - 16
	// window is the room that is always advertised, since messages are handed on as they come.
	window = 1 << 20
	// ackEvery is how many bytes may come before they are acknowledged at once (RFC 9260, 6.2).
	ackEvery = 2 * maxPacket
	// A peer tracks only so many chunks beyond a gap. When maxAhead are unacknowledged, as after an
	// outage, it is told to stop waiting for all but the last keepAhead.
	maxAhead, keepAhead = 1024, 256
)

type state int

const (
	listening   state = iota // until the peer's INIT; RFC 8841, 9.3 has every peer send one
	answered                 // until its COOKIE ECHO
	established              // for good: the end of DTLS ends the association
)

// A tsn numbers a chunk of data, and wraps round.
type tsn uint32

func (t tsn) after(other tsn) bool { return int32(t-other) > 0 }

func later(a, b tsn) tsn {
	if a.after(b) {
		return a
	}
	return b
}

// An Association does no I/O and keeps no time. It is not safe for concurrent use.
type Association struct {
	write, deliver func([]byte)
	state          state
	tag            uint32 // that the peer's packets carry
	header         header // of this end's packets
	packet         []byte // scratch
	owes           bool
	replied        bool // to the packet being received

	// What the peer sends.
	newest    tsn
	unacked   int // bytes
	fragments reassembly

	// What this end sends.
	sent   tsn // the last
	acked  tsn // the peer waits for nothing up to this
	skipTo tsn // and should wait for nothing up to this
}

// New returns an association that waits for its peer. The tag must be random, and not zero. The
// function write sends a packet, and deliver takes a message, which it may overwrite. Neither may keep
// its argument, or call the association.
func New(tag uint32, write, deliver func([]byte)) *Association {
	start := tsn(tag) - 1 // the tag is also the first TSN (RFC 9260, 3.3.2)
	return &Association{write: write, deliver: deliver, tag: tag, sent: start, acked: start, skipTo: start}
}

// Send sends a message of one chunk, or drops it if the association is not yet established.
func (a *Association) Send(msg []byte) {
	if a.state != established || len(msg) == 0 {
		return
	}
	a.sent++
	if a.sent.after(later(a.acked, a.skipTo) + maxAhead) {
		a.skipTo = a.sent - keepAhead
		a.owes = true
	}
	packet := a.header.append(a.packet[:0])
	if headerSize+maxControlSize+dataHeaderSize+padded(len(msg)) <= maxPacket {
		packet = a.appendControl(packet)
	}
	a.finish(appendData(packet, a.sent, msg))
}

// Owes reports whether the peer is waiting for news that the next message may carry. If none does
// soon, call Flush.
func (a *Association) Owes() bool { return a.owes }

// Flush sends what is owed, in a packet of its own.
func (a *Association) Flush() {
	if a.owes {
		a.finish(a.appendControl(a.header.append(a.packet[:0])))
	}
}

// appendControl says all that the peer should know, and so makes up for any packet that was lost.
func (a *Association) appendControl(packet []byte) []byte {
	a.owes = false
	a.unacked = 0
	packet = appendSack(packet, a.newest)
	if a.skipTo.after(a.acked) {
		packet = appendForward(packet, a.skipTo)
	}
	return packet
}

func (a *Association) finish(packet []byte) {
	a.packet = packet
	setChecksum(packet)
	a.write(packet)
}

// reply answers only the first chunk of a packet that asks for it. A packet has room for hundreds,
// and an honest peer asks again.
func (a *Association) reply(typ chunkType, value []byte) {
	if a.replied {
		return
	}
	a.replied = true
	a.finish(appendChunk(a.header.append(a.packet[:0]), typ, value))
}

// Receive handles a packet, and ignores whatever in it is malformed or of no use. It does not check
// the checksum, since DTLS has vouched for the bytes.
func (a *Association) Receive(packet []byte) {
	h, ok := parseHeader(packet)
	if !ok {
		return
	}
	a.replied = false
	for c := range chunks(packet[headerSize:]) {
		switch {
		case c.typ == typeInit:
			a.receiveInit(h, c.value)
			return // it is alone in its packet
		case h.tag != a.tag || a.state == listening:
			return
		case c.typ == typeCookieEcho:
			a.state = established
			a.reply(typeCookieAck, nil)
		case a.state == established:
			a.receiveChunk(c)
		}
	}
	if a.unacked >= ackEvery {
		a.Flush()
	}
}

// receiveInit keeps its state here, not in the cookie, as DTLS lets only one peer in.
func (a *Association) receiveInit(h header, value []byte) {
	tag, first, ok := parseInit(value)
	if !ok || a.state == established {
		return
	}
	a.state = answered
	a.header = header{from: h.to, to: h.from, tag: tag}
	a.newest = first - 1
	a.reply(typeInitAck, initAck(a.tag, a.sent+1))
}

func (a *Association) receiveChunk(c chunk) {
	switch c.typ {
	case typeData:
		if d, ok := parseData(c); ok {
			a.receiveData(d)
		}
	case typeSack:
		if cumulative, highest, ok := parseSack(c.value); ok && !highest.after(a.sent) {
			a.receiveSack(cumulative, highest)
		}
	case typeForward:
		if len(c.value) >= 4 {
			a.newest = later(a.newest, tsn(binary.BigEndian.Uint32(c.value)))
			a.owes = true
		}
	case typeHeartbeat:
		a.reply(typeHeartbeatAck, c.value)
	default: // the peer's ABORT or SHUTDOWN comes with the end of DTLS
	}
}

// receiveData also delivers duplicates, which the layer above filters anyway.
func (a *Association) receiveData(d data) {
	a.newest = later(a.newest, d.tsn)
	a.unacked += len(d.payload)
	a.owes = true
	if d.stream != 0 || d.protocol != binaryMessage {
		return
	}
	if msg := a.fragments.add(d); len(msg) > 0 {
		a.deliver(msg)
	}
}

// receiveSack gives up on the gaps that the peer reports. A chunk that was only overtaken has had a
// round trip in which to arrive by the time that the peer hears of this.
func (a *Association) receiveSack(cumulative, highest tsn) {
	a.acked = later(a.acked, cumulative)
	a.skipTo = later(a.skipTo, highest)
	if highest.after(a.acked) {
		a.owes = true
	}
}
