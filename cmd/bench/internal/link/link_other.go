//go:build !linux

package link

import "github.com/stepwire/stepwire/cmd/bench/internal/worker"

// Open needs Linux.
func Open(Config) (Link, error) { return nil, worker.ErrNotLinux }

// Loopback needs Linux.
func Loopback() (Link, error) { return nil, worker.ErrNotLinux }
