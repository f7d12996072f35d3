// Package seeds tells lockstep's seeded test suites how long to run.
package seeds

import (
	"os"
	"strconv"
	"testing"
)

// Count returns the number in STEPWIRE_SEEDS, or quick if that is not set.
func Count(tb testing.TB, quick uint64) uint64 {
	tb.Helper()
	text := os.Getenv("STEPWIRE_SEEDS")
	if text == "" {
		return quick
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n == 0 {
		tb.Fatalf("STEPWIRE_SEEDS is %q, and must be a positive whole number", text)
	}
	return n
}
