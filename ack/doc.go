// Package ack is the reliability layer of one connection: it turns messages
// into datagram payloads and stream records, and back.
//
// A reliable message is delivered exactly once, as soon as any copy of it
// arrives, however many earlier ones are missing. Loss is repaired before it is
// known: small messages ride again in the next packets (repeats), and on a lossy
// path an extra packet follows each flush (an echo). Resends cover the rest.
// Where the path cannot carry it all, bulk gives way first, then the copies, and
// last the messages themselves, which share packets or, if unreliable, are dropped.
//
// A [Conn] is a state machine. It does no I/O, reads no clock and starts no
// goroutine. Its caller queues messages with [Conn.Send] and [Conn.Flush], feeds
// it with [Conn.ReceivePacket] and [Conn.ReceiveRecord], and after each of those,
// and at [Conn.Deadline], drains [Conn.NextPacket] and [Conn.NextRecord].
// Encryption and the packet header are the caller's job. Most programs want
// package session, which does all that.
//
// docs/reliability.md describes the mechanisms and the wire format.
package ack
