package link

import "github.com/stepwire/stepwire/lockstep/internal/wire"

// A Packer gathers fields into as few messages of the inputs channel as hold
// them. The zero value is ready for Start.
type Packer struct {
	msg    []byte
	header int
}

// Start begins the first message.
func (p *Packer) Start(label wire.Label) {
	p.msg = label.Append(p.msg[:0])
	p.header = len(p.msg)
}

// Add appends a field, first passing the message to send if it is full.
func (p *Packer) Add(field []byte, send func(msg []byte)) {
	if len(p.msg)+len(field) > wire.MaxDatagram {
		p.Finish(send)
	}
	p.msg = append(p.msg, field...)
}

// Finish passes the last message to send, unless it is empty.
func (p *Packer) Finish(send func(msg []byte)) {
	if len(p.msg) > p.header {
		send(p.msg)
		p.msg = p.msg[:p.header]
	}
}

// SendInputs sends a message of the inputs channel. One that the connection
// refuses is as good as lost, and the next repeats it.
func (s *Stream) SendInputs(msg []byte) { _ = s.conn.SendUnreliable(wire.ChannelInputs, msg) }
