package authority

import (
	"math/bits"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A state is cut into parts that each fit, with their header, in an unreliable message.
const (
	maxStateSize = 16 << 10
	partSize     = 992
	maxParts     = (maxStateSize + partSize - 1) / partSize
)

// A stateHeader starts each part of a state.
type stateHeader struct {
	tick     lockstep.Tick
	life     int64 // restarts so far; inputs are numbered from 0 in each life
	applied  int64 // the state follows from the inputs below this
	received int64 // the host needs no input below this again
	last     int   // the index of the state's last part
}

// statePart builds the message for one part of a state, in buffer's memory.
func statePart(buffer []byte, h stateHeader, part int, state []byte) []byte {
	dst := wire.State.Begin(buffer)
	for _, field := range [...]int64{int64(h.tick), h.life, h.applied, h.received - h.applied, int64(h.last), int64(part)} {
		dst = codec.AppendInt(dst, field)
	}
	return append(dst, state[part*partSize:min((part+1)*partSize, len(state))]...)
}

func readStatePart(r codec.Reader) (h stateHeader, part int, data []byte, ok bool) {
	h.tick = lockstep.Tick(r.Index())
	h.life = r.Index()
	h.applied = r.Index()
	h.received, h.last = h.applied+int64(r.Int(MaxPending)), r.Int(maxParts-1)
	part = r.Int(h.last)
	data = r.Rest()
	fits := len(data) == partSize || part == h.last && len(data) < partSize
	return h, part, data, r.Done() && fits && part*partSize+len(data) <= maxStateSize
}

// An assembly puts together the newest state that has several parts.
type assembly struct {
	header stateHeader
	held   uint32 // a bit for each part
	size   int
	data   []byte
}

// add returns the state once it has every part.
func (a *assembly) add(h stateHeader, part int, data []byte) (state []byte, complete bool) {
	if h.last == 0 {
		return data, true
	}
	if a.data == nil {
		a.data = make([]byte, maxStateSize)
	}
	if a.held == 0 || h.tick > a.header.tick {
		a.header = h
		a.held = 0
		a.size = 0
	}
	if h != a.header || a.held&(1<<part) != 0 {
		return nil, false
	}
	a.held |= 1 << part
	a.size += copy(a.data[part*partSize:], data)
	return a.data[:a.size], bits.OnesCount32(a.held) > h.last
}
