package transport

import (
	"encoding/binary"
	"slices"
)

// A repeater makes datagrams reliable as many games do: it sends every unacked message again with
// each new one, and its ack rides along. It does no I/O, and is not safe for concurrent use.
//
// A datagram is the number of the first message that its sender has not received, the number of the
// first message that it carries, and then messages in order. Numbers take 16 bits and wrap. Messages
// all have one size, so they need no lengths.
type repeater struct {
	size int

	first   uint16 // the number of the oldest unacked message
	unacked []byte

	next    uint16             // the first message that has not come
	early   [repeatWindow]bool // those after it that have, by number
	owesAck bool
}

const (
	repeatHeader   = 4
	repeatWindow   = 4096 // messages: more than a minute of them, as for KCP
	repeatDatagram = 1150 // fits QUIC's smallest packet
)

func (r *repeater) outstanding() int { return len(r.unacked) / r.size }

// add queues a message, unless the window is full.
func (r *repeater) add(msg []byte) bool {
	if r.outstanding() == repeatWindow {
		return false
	}
	r.unacked = append(r.unacked, msg...)
	return true
}

// flush returns the datagrams to send now. There are several only if one cannot hold all that is
// unacked, and then the newest messages go first.
func (r *repeater) flush() [][]byte {
	var datagrams [][]byte
	number := r.first
	for messages := range slices.Chunk(r.unacked, (repeatDatagram-repeatHeader)/r.size*r.size) {
		datagrams = append(datagrams, r.datagram(number, messages))
		number += uint16(len(messages) / r.size)
	}
	if len(datagrams) == 0 && r.owesAck {
		datagrams = append(datagrams, r.datagram(number, nil))
	}
	r.owesAck = false
	slices.Reverse(datagrams)
	return datagrams
}

func (r *repeater) datagram(first uint16, messages []byte) []byte {
	b := make([]byte, 0, repeatHeader+len(messages))
	b = binary.BigEndian.AppendUint16(b, r.next)
	b = binary.BigEndian.AppendUint16(b, first)
	return append(b, messages...)
}

// receive returns the messages of a datagram that have not come before. None waits for another.
func (r *repeater) receive(datagram []byte) (fresh [][]byte) {
	if len(datagram) < repeatHeader || (len(datagram)-repeatHeader)%r.size != 0 {
		return nil
	}
	// An ack that was overtaken wraps to more than is outstanding.
	if acked := binary.BigEndian.Uint16(datagram) - r.first; int(acked) <= r.outstanding() {
		r.first += acked
		r.unacked = r.unacked[int(acked)*r.size:]
	}
	number := binary.BigEndian.Uint16(datagram[2:])
	for msg := range slices.Chunk(datagram[repeatHeader:], r.size) {
		r.owesAck = true
		if number-r.next < repeatWindow && !r.early[number%repeatWindow] {
			r.early[number%repeatWindow] = true
			fresh = append(fresh, msg)
		}
		number++
	}
	for r.early[r.next%repeatWindow] {
		r.early[r.next%repeatWindow] = false
		r.next++
	}
	return fresh
}
