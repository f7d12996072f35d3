package match

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/lockstep"
)

func TestPlayersWhoShareAFieldStartApart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "inputs.txt")
	require.NoError(t, os.WriteFile(file, []byte("a00000000000 b00000000000\na10000000000 b10000000000\n"), 0o600))
	script, err := LoadScript(file, 0)
	require.NoError(t, err)
	var got []byte
	for player := range 4 {
		input := script.part(player, 4)
		got = append(got, input(0)[0], input(1)[0])
	}
	assert.Equal(t, []byte{0xa0, 0xa1, 0xb0, 0xb1, 0xa1, 0xa0, 0xb1, 0xb0}, got)
}

func TestRandomInputsChangeAsOftenAsTheReportSays(t *testing.T) {
	input, changes := randomScript(1).part(0, 1), 0
	for tick := range lockstep.Tick(10_000) {
		if !slices.Equal(input(tick), input(tick+1)) {
			changes++
		}
	}
	assert.InDelta(t, 4000, changes, 200)
}

func TestAMatchThatNeverStartedMeetsNoGoal(t *testing.T) {
	result := func(players Report) []Result {
		r := summarise(players)
		r.LinkResult, r.Kind = rig.LinkResult{Link: "loss20"}, Kind{transport.Default, Duel}
		return []Result{r}
	}
	idle := Config{}.Section(result(Report{}))
	assert.Empty(t, idle.Goals)
	assert.Len(t, idle.Warnings, 1)

	played := Config{}.Section(result(Report{Confirmed: 1000, Forced: 1, Rollbacks: []int{2, 6}}))
	require.Len(t, played.Goals, 2)
	assert.True(t, played.Goals[0].Met, "no stall")
	assert.False(t, played.Goals[1].Met, "one in a thousand is not under 0.1%")
	assert.Equal(t, []string{"4.00", "6"}, played.Tables[0].Rows[0][4:6])
}
