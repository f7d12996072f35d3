package rig

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
)

// Usage is what a side did and spent while it was measured.
type Usage struct {
	Messages    uint64
	CPU         time.Duration
	Allocations uint64
	Memory      int64 // bytes of live heap and stacks that the clients added
}

// A Meter measures the process that it runs in.
type Meter struct {
	idleMemory int64
	profile    string
}

// NewMeter must be called before any client connects. If profile names a file, the meter writes a
// CPU profile there.
func NewMeter(profile string) Meter { return Meter{liveMemory(), profile} }

// Measure returns at the schedule's end. messages gives the running total of messages handled.
func (m Meter) Measure(schedule Schedule, messages func() uint64) (Usage, error) {
	time.Sleep(time.Until(schedule.From))
	if m.profile != "" {
		file, err := os.Create(m.profile)
		if err != nil {
			return Usage{}, fmt.Errorf("write the CPU profile: %w", err)
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return Usage{}, err
		}
		defer pprof.StopCPUProfile()
	}
	before := Usage{Messages: messages(), Allocations: memStats().Mallocs, CPU: worker.CPUTime()}
	time.Sleep(time.Until(schedule.To))
	return Usage{
		CPU:         worker.CPUTime() - before.CPU,
		Allocations: memStats().Mallocs - before.Allocations,
		Messages:    messages() - before.Messages,
		Memory:      liveMemory() - m.idleMemory,
	}, nil
}

func memStats() (s runtime.MemStats) {
	runtime.ReadMemStats(&s)
	return s
}

func liveMemory() int64 {
	runtime.GC()
	s := memStats()
	return int64(s.HeapAlloc + s.StackInuse)
}
