package load

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

func TestTheMedianRoundIsReportedWithTheRange(t *testing.T) {
	r := median([]Result{
		{CPUPerMessageUs: 30, CPUPerPacketUs: 7}, {CPUPerMessageUs: 8, CPUPerPacketUs: 6}, {CPUPerMessageUs: 9, CPUPerPacketUs: 5, AllocsPerMessage: 2},
	})
	assert.Equal(t, Result{
		CPUPerMessageUs: 9, CPURangeUs: [2]float64{8, 30}, CPUPerPacketUs: 5, PacketRangeUs: [2]float64{5, 7}, AllocsPerMessage: 2,
	}, r)
}

func TestGoalsComeFromTheRun(t *testing.T) {
	cfg := Config{Players: 200}
	s := cfg.section(cfg.withFloors([]Result{
		{Transport: transport.Default, Players: 200, CPUPerMessageUs: 10, AllocsPerMessage: 1, ShareOfLoadServed: 1},
		{Transport: transport.Bare, Players: 200, CPUPerMessageUs: 8, CPUPerPacketUs: 8, ShareOfLoadServed: 1},
		{Transport: transport.KCP, Players: 200, CPUPerMessageUs: 20, ShareOfLoadServed: 1},
		{Transport: Relay, Players: 60, PlayersPerCore: 400, ShareOfLoadServed: 1, Play: &Play{}},
		{Transport: Relay, Players: 600, PlayersPerCore: 800, CPUPerPacketUs: 12, Cores: 0.75, ShareOfLoadServed: 0.5, Play: &Play{}},
		{Transport: transport.Bare, Players: 600, CPUPerPacketUs: 10, ShareOfLoadServed: 1},
	}))
	assert.Len(t, s.Results, 5, "a script that looks for bare must find only the one at --players")
	var values []float64
	var met []bool
	for _, g := range s.Goals {
		values, met = append(values, g.Value), append(met, g.Met)
	}
	assert.InDeltaSlice(t, []float64{1.25, 0.5, 1, 1.2, 0.5, 0.75}, values, 1e-9)
	assert.Equal(t, []bool{true, false, false, false, false, false}, met, "half the ticks on under a core is no success")
	require.Len(t, s.Warnings, 1)
	assert.Contains(t, s.Warnings[0], "relay with 600 players handled only 50%")
}
