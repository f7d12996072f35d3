package authority

import (
	"math/bits"
	"slices"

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
	dst := appendFields(wire.State.Begin(buffer), int64(h.tick), h.life, h.applied, h.received-h.applied, int64(h.last), int64(part))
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

// maxAssemblies is how many states of several parts may be arriving at once.
const maxAssemblies = 16

// An assembler puts together the newest states that have several parts.
type assembler struct{ assemblies []assembly }

// An assembly is one such state. It stays when it is complete, so that a repeated part is known.
type assembly struct {
	header stateHeader
	held   uint32 // a bit for each part
	size   int
	data   []byte
}

// add returns the state once it has every part.
func (r *assembler) add(h stateHeader, part int, data []byte) (state []byte, complete bool) {
	if h.last == 0 {
		return data, true
	}
	a := r.assemblyOf(h)
	if a == nil || h != a.header || a.held&(1<<part) != 0 {
		return nil, false
	}
	a.held |= 1 << part
	a.size += copy(a.data[part*partSize:], data)
	return a.data[:a.size], bits.OnesCount32(a.held) > h.last
}

// assemblyOf finds or begins the assembly of h's tick. It returns nil if all are in use for
// newer ticks.
func (r *assembler) assemblyOf(h stateHeader) *assembly {
	var vacant *assembly
	for i := range r.assemblies {
		a := &r.assemblies[i]
		if a.header.tick == h.tick {
			return a
		}
		if vacant == nil || a.header.tick < vacant.header.tick {
			vacant = a
		}
	}
	if len(r.assemblies) < maxAssemblies {
		r.assemblies = append(r.assemblies, assembly{})
		vacant = &r.assemblies[len(r.assemblies)-1]
	} else if h.tick < vacant.header.tick {
		return nil
	}
	room := (h.last + 1) * partSize
	*vacant = assembly{header: h, data: slices.Grow(vacant.data[:0], room)[:room]}
	return vacant
}
