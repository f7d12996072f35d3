package service

import (
	"math"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/require"
)

func TestTheDefaultMemoryIsAPartOfTheLeastThatThereIs(t *testing.T) {
	none := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	machine := memlimit.Limit(1000)
	require.EqualValues(t, 400, defaultMemory(math.MaxInt64, memlimit.Limit(500), machine))
	require.EqualValues(t, 800, defaultMemory(math.MaxInt64, memlimit.Limit(5000), machine))
	require.EqualValues(t, 800, defaultMemory(math.MaxInt64, none, machine))
	require.EqualValues(t, 300, defaultMemory(300, none, machine), "GOMEMLIMIT")
	require.EqualValues(t, int64(math.MaxInt64), defaultMemory(math.MaxInt64, none, memlimit.Limit(math.MaxUint64)))
}
