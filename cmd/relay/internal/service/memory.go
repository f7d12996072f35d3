package service

import (
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/stepwire/stepwire/relay"
)

const (
	// defaultPart of the memory that there is leaves the rest to the kernel, whose
	// socket buffers count against a cgroup too.
	defaultPart = 0.8
	// heapPart of the relay's memory leaves the rest to the program's own code.
	heapPart = 0.85
)

// useMemory settles the relay's memory, and has the garbage collector keep within it.
// A lower GOMEMLIMIT stands, and lowers the default.
func (s *service) useMemory(opts *relay.Options) error {
	runtimeLimit := debug.SetMemoryLimit(-1)
	limit := int64(s.settings.MaxMemory)
	if limit == 0 {
		limit = defaultMemory(runtimeLimit, memlimit.FromCgroup, memlimit.FromSystem)
	}
	opts.Limits.Memory = limit
	debug.SetMemoryLimit(min(runtimeLimit, int64(float64(limit)*heapPart)))
	s.memory = limit
	return nil
}

// defaultMemory returns a part of the least that any source reports, or most if that is
// less. A source that fails sets no limit.
func defaultMemory(most int64, sources ...memlimit.Provider) int64 {
	for _, source := range sources {
		if there, err := source(); err == nil && there < math.MaxInt64 {
			most = min(most, int64(float64(there)*defaultPart))
		}
	}
	return most
}
