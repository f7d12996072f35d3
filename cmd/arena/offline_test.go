package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

func TestAnOfflineMatchMakesAReplayLikeAnyOther(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "offline.replay"))
	require.NoError(t, err)
	p, err := player.Offline(player.Options{
		Join: relay.JoinOptions{Rules: game.Rules(4, lockstep.Deadline)}, Ticks: 600, Controls: new(sofa).controls, Record: file,
	})
	require.NoError(t, err)
	now := time.Now()
	for range 600 {
		_, err := p.Update(now)
		require.NoError(t, err)
		now = now.Add(time.Second / game.TickRate)
	}
	require.True(t, p.Status().Done)
	require.NoError(t, p.Close())
	require.NoError(t, file.Close())

	status, stdout, stderr := arena(t, "replay", file.Name(), "--json")
	require.Zero(t, status, stderr)
	assert.Equal(t, p.Report().Hash.String(), decode[result](t, stdout).Hash)
}

func TestASecondPersonTakesSeatOneFromItsBot(t *testing.T) {
	people, world := new(sofa), game.New(3, 1)
	people.press('w')
	assert.Equal(t, game.Bot(world, 1), people.controls(world, 1, 1))
	people.press('i')
	assert.Equal(t, game.Pad{Move: game.Stick{Y: game.FullTilt}}, people.controls(world, 1, 1))
	assert.Zero(t, people.controls(world, 1, 0))
	assert.Equal(t, game.Bot(world, 2), people.controls(world, 1, 2))
}

func TestOfflineGoesWithNoRelay(t *testing.T) {
	for complaint, args := range map[string][]string{
		"takes no URL":      {"play", "--offline", "stepwire://127.0.0.1:1"},
		"room or seat":      {"play", "--offline", "--quick"},
		"--players must be": {"play", "--offline", "--players", "65"},
		"or use --offline":  {"play"},
		"needs a terminal":  {"play", "--offline"},
	} {
		status, _, stderr := arena(t, args...)
		assert.Equal(t, 2, status, args)
		assert.Contains(t, stderr, complaint)
	}
}
