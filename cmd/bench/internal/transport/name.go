package transport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session"
)

// A Name is how the command line and the results spell a transport. Beside those listed here, two
// kinds take numbers: fixed-R+E is Stepwire with R repeats and E echoes, and kcp-fec-D+P is KCP with
// D data and P parity shards.
type Name string

// The rivals, and the yardsticks. Stepwire's own transports are named after their paths.
const (
	WebSocketBBR   Name = "ws-bbr"
	WebSocketCubic Name = "ws-cubic"
	KCP            Name = "kcp"
	KCPWithFEC     Name = "kcp-fec"
	KCPWithMaxFEC  Name = "kcp-fec-max"
	QUIC           Name = "quic"
	QUICRepeat     Name = "quic-repeat"
	QUICDatagram   Name = "quic-datagram"
	Bare           Name = "bare"
)

// Default is Stepwire as it comes.
const Default Name = "auto"

// Ours lists Stepwire's paths.
var Ours = []Name{Default, "udp", "hybrid", "websocket", "dtls", "webrtc"}

// Curve lists fixed settings of Stepwire's redundancy, from no copies to many.
var Curve = []Name{"fixed-0+0", "fixed-1+0", "fixed-2+0", "fixed-4+0", "fixed-2+1", "fixed-4+1", "fixed-5+2", "fixed-7+3"}

// Peers lists the other reliable transports as they are commonly used. Goals that speak of the best
// peer were set against exactly these, so the list must not change.
var Peers = []Name{WebSocketBBR, WebSocketCubic, KCP, KCPWithFEC, QUIC}

// Strongest lists the rivals that are built for the shortest tail, whatever it costs in bytes.
var Strongest = []Name{KCPWithMaxFEC, QUICRepeat}

// Unreliable lists the transports that never repair a loss. They are yardsticks for CPU.
var Unreliable = []Name{QUICDatagram, Bare}

// Named returns a transport for messages of exactly size bytes, or an error that lists the names.
func Named(name Name, size int) (Transport, error) {
	if slices.Contains(Ours, name) {
		return stepwire{path: name}, nil
	}
	if redundancy, ok := name.redundancy(); ok {
		if err := redundancy.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return stepwire{path: Default, redundancy: redundancy}, nil
	}
	if code, ok := name.fec(); ok {
		if min(code.data, code.parity) < 1 || max(code.data, code.parity) > mostShards {
			return nil, fmt.Errorf("%s: give from 1 to %d shards of each kind", name, mostShards)
		}
		return kcpTransport{code}, nil
	}
	switch name {
	case WebSocketBBR:
		return webSocket{congestion: "bbr"}, nil
	case WebSocketCubic:
		return webSocket{congestion: "cubic"}, nil
	case KCP:
		return kcpTransport{}, nil
	case QUIC:
		return quicTransport{use: streamEach, size: size}, nil
	case QUICRepeat:
		return quicTransport{use: repeatedDatagrams, size: size}, nil
	case QUICDatagram:
		return quicTransport{use: plainDatagrams}, nil
	case Bare:
		return bare{}, nil
	}
	return nil, fmt.Errorf("no transport is called %q: choose from %s, fixed-R+E, kcp-fec-D+P",
		name, Join(slices.Concat(Ours, Peers, Strongest, Unreliable)))
}

// Fixed reports whether n is Stepwire with its redundancy fixed.
func (n Name) Fixed() bool {
	_, ok := n.redundancy()
	return ok
}

// Rival reports whether n is a reliable transport other than Stepwire.
func (n Name) Rival() bool {
	_, hasFEC := n.fec()
	return hasFEC || slices.Contains(Peers, n) || slices.Contains(Strongest, n)
}

func (n Name) redundancy() (ack.Redundancy, bool) {
	repeats, echoes, ok := n.numbers("fixed")
	return ack.Redundancy{Mode: ack.Fixed, Repeats: repeats, Echoes: echoes}, ok
}

func (n Name) fec() (fec, bool) {
	switch n {
	case KCPWithFEC:
		return fec{data: 2, parity: 2}, true
	case KCPWithMaxFEC:
		return fec{data: 1, parity: 4}, true
	}
	data, parity, ok := n.numbers(KCPWithFEC)
	return fec{data, parity}, ok
}

// numbers reads a name of the form kind-A+B.
func (n Name) numbers(kind Name) (a, b int, ok bool) {
	format := string(kind) + "-%d+%d"
	_, err := fmt.Sscanf(string(n), format, &a, &b)
	return a, b, err == nil && string(n) == fmt.Sprintf(format, a, b)
}

// Weight says how many ordinary clients one of this transport's counts for when cells share a machine.
// It keeps the machine about as busy, and so as punctual, for one transport as for another.
func (n Name) Weight() int {
	if code, ok := n.fec(); ok {
		return max(2, code.parity/code.data)
	}
	if n == KCP || n == Name(session.WebRTC) {
		return 2
	}
	return 1
}

// Join lists names for people to read.
func Join(names []Name) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
