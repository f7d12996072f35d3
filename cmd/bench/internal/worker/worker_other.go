//go:build !linux

package worker

import (
	"os/exec"
	"time"
)

func launch(*exec.Cmd, Options) error { return ErrNotLinux }

// CPUs lists the CPUs that workers may use: off Linux, none.
func CPUs() []int { return nil }

// CPUTime is only meaningful in a worker, and so only on Linux.
func CPUTime() time.Duration { return 0 }

func runAttached(*exec.Cmd) error { return ErrNotLinux }
