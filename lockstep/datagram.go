package lockstep

import (
	"encoding/binary"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// maxDatagram is the most bytes in an unreliable message.
	maxDatagram = 1024
	// maxBundleBytes lets two bundles and a clock field share one message.
	maxBundleBytes = 470

	// inputTurns is how far beyond the confirmed turns an input may be.
	inputTurns = 256
	// aheadTurns is how many turns a Session is sent beyond those it has run.
	aheadTurns = 512
	// historyTurns is how many turns it keeps after running them, for a rebuild.
	historyTurns = 512
)

// A label starts every message of frames or inputs, and keeps out those of
// another match or an earlier relay.
type label struct{ match, epoch uint64 }

func (l label) encode(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, l.match), l.epoch)
}

func readLabel(in *codec.Reader) label { return label{in.Uvarint(), in.Uvarint()} }

// After its label, an inputs message is a list of fields. Each starts with a
// seat, for a bundle, or with fieldClock, for a ping or a pong.
const fieldClock = MaxSeats

// A ping asks for the Sequencer's time, and acknowledges frames.
type ping struct {
	stamp   uint32 // the sender's clock, in microseconds
	follows byte   // how many follows it has sent, so that a stale ack is seen
	used    int64  // it has run every turn below this
}

func (p ping) encode(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, fieldClock), p.stamp)
	return codec.AppendInt(append(dst, p.follows), p.used)
}

func readPing(in *codec.Reader) ping { return ping{in.Uint32(), in.Byte(), in.Index()} }

// A pong answers a ping, and acknowledges inputs.
type pong struct {
	stamp   uint32
	arrived time.Duration // on the Sequencer's clock
	held    time.Duration // from then until the pong left
	origin  time.Duration // when tick 0 is due; it only ever moves later
	inputs  int64         // no input below this turn is needed
}

func (p pong) encode(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, fieldClock), p.stamp)
	dst = appendTime(appendTime(appendTime(dst, p.arrived), p.held), p.origin)
	return codec.AppendInt(dst, p.inputs)
}

func readPong(in *codec.Reader) pong {
	return pong{in.Uint32(), readTime(in), readTime(in), readTime(in), in.Index()}
}

// A packer gathers fields into as few inputs messages as hold them.
type packer struct {
	msg    []byte
	header int
}

func (p *packer) start(l label) {
	p.msg = l.encode(p.msg[:0])
	p.header = len(p.msg)
}

// add appends a field, first passing the message to send if it is full.
func (p *packer) add(field []byte, send func(msg []byte)) {
	if len(p.msg)+len(field) > maxDatagram {
		p.finish(send)
	}
	p.msg = append(p.msg, field...)
}

func (p *packer) finish(send func(msg []byte)) {
	if len(p.msg) > p.header {
		send(p.msg)
		p.msg = p.msg[:p.header]
	}
}

// sendUnreliable sends an inputs message. One that the link refuses is as good
// as lost, and the next repeats it.
func sendUnreliable(link Link, msg []byte) { _ = link.SendUnreliable(channelInputs, msg) }
