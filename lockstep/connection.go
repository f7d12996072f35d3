package lockstep

import (
	"math"
	"strings"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Connection describes the link between a player and the server. Its figures come from
// [Sequencer.Observe], and are zero on a relay of the first release, which does not call it.
type Connection struct {
	// CutOff says that the seat has a holder who is not being heard, and may return.
	CutOff bool
	// RTT is the round trip between the holder and the relay.
	RTT time.Duration
	// Loss is the share of packets lost in the worse direction, from 0 to 1.
	Loss float64
	// Path is how the packets travel, such as "udp" or "websocket".
	Path string
}

// toWire brings each field within its limit.
func (c Connection) toWire() wire.Connection {
	w := wire.Connection{
		CutOff: c.CutOff, RTT: max(0, min(c.RTT, wire.MaxRTT)),
		Path: strings.ToValidUTF8(c.Path[:min(len(c.Path), wire.MaxPath)], ""),
	}
	if c.Loss > 0 {
		w.Loss = int(math.Round(min(c.Loss, 1) * wire.MaxLoss))
	}
	return w
}

func connectionOf(w wire.Connection) Connection {
	return Connection{CutOff: w.CutOff, RTT: w.RTT, Loss: float64(w.Loss) / wire.MaxLoss, Path: w.Path}
}
