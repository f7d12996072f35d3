package lockstep

// A Link carries a Sequencer's messages to one participant. *session.Peer and
// *session.Conn are Links. Its methods copy msg and never block, and an error
// means that msg was not queued.
type Link interface {
	// Send delivers msg exactly once, in any order.
	Send(channel uint8, msg []byte) error
	// SendUnreliable delivers msg, of up to 1,024 bytes, at most once.
	SendUnreliable(channel uint8, msg []byte) error
}

// A MeteredLink is a Link that can say how many bytes it has queued, as *session.Peer can.
// The Sequencer then queues only a little of a snapshot at a time, and can follow the
// download's progress. On any other Link, it queues as much as the Link accepts.
type MeteredLink interface {
	Link
	// Unacked returns the bytes in the channel's reliable messages that the other
	// end has yet to acknowledge.
	Unacked(channel uint8) int
}

// A Transport joins a Session to its Sequencer. *relay.Client and
// *session.Conn are Transports, and Sequencer.Loopback makes one. Lockstep uses
// channels 0 to 3. A Session skips the others, so wrap Poll to use them.
//
// A Transport may silently change to a new connection, losing what was in
// flight, provided that the Sequencer is told with Attach.
type Transport interface {
	Link
	// Flush sends what has been queued.
	Flush()
	// Poll hands over what has arrived, without blocking. A message is valid
	// during the call of handle, which may send. An error is final.
	Poll(handle func(channel uint8, msg []byte)) error
}

// A DirectTransport can also reach other players without the relay. What comes
// that way only improves prediction.
type DirectTransport interface {
	Transport
	// SendDirect sends msg, of up to 1,024 bytes, to every player that has a
	// direct path, at most once and no later than the next Flush.
	SendDirect(msg []byte)
	// PollDirect hands over what has arrived, with the seats that the relay says
	// its sender holds. A message is valid during the call of handle.
	PollDirect(handle func(seats SeatSet, msg []byte))
}
