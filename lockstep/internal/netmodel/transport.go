package netmodel

// An Inbox holds what a Lane has delivered until a Session polls for it. The
// zero value is ready.
type Inbox struct {
	data     []byte
	messages []message
}

// Deliver queues a copy of msg.
func (in *Inbox) Deliver(channel uint8, msg []byte) {
	in.messages = append(in.messages, message{channel: channel, start: len(in.data), end: len(in.data) + len(msg)})
	in.data = append(in.data, msg...)
}

// Poll hands over what has arrived. A message is valid during the call of handle.
func (in *Inbox) Poll(handle func(channel uint8, msg []byte)) error {
	for _, m := range in.messages {
		handle(m.channel, in.data[m.start:m.end:m.end])
	}
	in.Clear()
	return nil
}

// Clear loses what has arrived.
func (in *Inbox) Clear() {
	clear(in.data) // so that a reader which kept a message is found out
	in.data = in.data[:0]
	in.messages = in.messages[:0]
}

// A Transport is a Session's end of a connection.
type Transport struct {
	*Lane // to the Sequencer
	*Inbox
}
