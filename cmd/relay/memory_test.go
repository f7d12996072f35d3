package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

func TestMaxMemoryGuidesTheBudgetAndTheGarbageCollector(t *testing.T) {
	t.Parallel()
	const gib = 1 << 30
	for env, collector := range map[string]float64{"GOMEMLIMIT=off": 3.4 * gib, "GOMEMLIMIT=1GiB": gib} {
		cmd := serveCommandLine(t, t.TempDir(), "--max-memory", "4GiB")
		cmd.Env = append(cmd.Env, env)
		s := listening(cmdtest.Start(t, cmd))
		assert.InEpsilon(t, 2.0*gib, s.metric("stepwire_memory_budget_bytes"), 1e-6, env)
		assert.InEpsilon(t, collector, s.metric("go_gc_gomemlimit_bytes"), 1e-6, env)
	}
}
