package ack

import "time"

// Stats is a snapshot of a connection. Rates cover about the last 256 packets,
// and counters the connection's life.
type Stats struct {
	// RTT is the smoothed round trip, without the time that the peer held its ack.
	// It and the next two describe the stream while the route is Stream, and
	// are zero until measured.
	RTT time.Duration
	// MinRTT is the lowest round trip of the last 8 to 16 seconds. As in RFC 9002, it
	// includes the time that an ack was held, except that it is never above RTT.
	MinRTT time.Duration
	// Jitter is the mean difference between successive round trips.
	Jitter time.Duration
	// QueueDelay is how long our packets wait in queues on their way.
	QueueDelay time.Duration

	// LossIn and LossOut are the shares of packets lost each way, from 0 to 1.
	LossIn, LossOut float64

	PacketsSent, PacketsReceived uint64
	// PacketsLost counts our packets that were proven lost.
	PacketsLost uint64
	// BytesSent and BytesReceived count payloads and records.
	BytesSent, BytesReceived uint64
	// RedundantBytes counts repeats and echoes, with the headers of the latter.
	RedundantBytes uint64
	// MessagesSent counts what Send accepted, and MessagesReceived what was delivered.
	MessagesSent, MessagesReceived uint64
	// Resent counts messages and fragments that were queued again.
	Resent uint64
	// Expired counts unreliable messages that were dropped unsent: too old, as when
	// the path has no room for them, or replaced, or pushed out of a full queue.
	Expired uint64

	// QueuedMessages and QueuedBytes are what is unsent or, if reliable, unacked.
	QueuedMessages, QueuedBytes int
	// InFlight is the size on the wire of the packets that await an ack.
	InFlight int
	// AvailableRate is what datagrams may take, in bytes a second with their IP and UDP
	// headers, once the path has been found to carry no more. It is zero while no
	// limit has been met. Unreliable messages beyond it are dropped, oldest first.
	AvailableRate int
	// BulkRate is the pace that bulk data may take, in bytes a second.
	BulkRate int
	// Repeats and Echoes are the depth that loss calls for. Fewer are sent while
	// the path has no room for them.
	Repeats, Echoes int
}

type traffic struct {
	packetsSent, packetsReceived uint64
	bytesSent, bytesReceived     uint64
}

// Stats returns the connection's statistics.
func (c *Conn) Stats() Stats {
	s := Stats{
		LossIn: c.history.loss.share(), LossOut: c.flight.loss.share(),
		PacketsSent: c.traffic.packetsSent, PacketsReceived: c.traffic.packetsReceived, PacketsLost: c.flight.lost,
		BytesSent: c.traffic.bytesSent, BytesReceived: c.traffic.bytesReceived, RedundantBytes: c.repeater.bytes,
		MessagesSent: c.out.accepted, MessagesReceived: c.in.delivered, Resent: c.out.resent, Expired: c.out.expired,
		QueuedMessages: c.out.messages, QueuedBytes: c.out.bytes, InFlight: c.flight.inFlight,
		QueueDelay:    c.governor.gauge.queue(),
		AvailableRate: int(c.governor.availableRate(c.now)),
		BulkRate:      int(c.governor.bulkRate()),
		Repeats:       c.repeater.repeats, Echoes: c.repeater.echoes,
	}
	rtt := &c.flight.rtt
	if c.route == Stream || rtt.samples == 0 {
		rtt = &c.stream.rtt
	}
	if rtt.samples > 0 {
		s.RTT, s.MinRTT, s.Jitter = rtt.smoothed, min(rtt.least.value(), rtt.smoothed), rtt.jitter
	}
	return s
}
