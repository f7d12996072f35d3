package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

// botsReplay returns a replay of a lone bot, and the hash before each tick.
func botsReplay(t *testing.T, length lockstep.Tick) (file []byte, hashes []string) {
	var out bytes.Buffer
	w, err := replay.NewWriter(&out, replay.Header{Game: game.Name, Setup: lockstep.Setup{Rules: game.Rules(1, 0), Seats: 1}})
	require.NoError(t, err)
	world := game.New(1, 0)
	for tick := range length {
		hashes = append(hashes, player.Hash(world.Hash()).String())
		f := &lockstep.Frame{Tick: tick, Inputs: []lockstep.Input{{Data: make([]byte, game.InputSize), Status: lockstep.Present}}}
		game.Bot(world, 0).Encode(f.Inputs[0].Data)
		world.Step(f)
		require.NoError(t, w.WriteFrame(f, world.Hash()))
	}
	require.NoError(t, w.Close())
	return out.Bytes(), append(hashes, player.Hash(world.Hash()).String())
}

func TestSeekGivesTheResultAtATick(t *testing.T) {
	data, hashes := botsReplay(t, 300)
	file, frames := cmdtest.WriteFile(t, "match.replay", string(data)), filepath.Join(t.TempDir(), "frames.txt")
	for _, tick := range []int{0, 1, 300, 250} {
		status, stdout, stderr := arena(t, "replay", file, "--seek", strconv.Itoa(tick), "--frames", frames, "--json")
		require.Zero(t, status, stderr)
		assert.Equal(t, result{Ticks: tick, Hash: hashes[tick], Verified: tick}, decode[result](t, stdout))
	}
	text, err := os.ReadFile(frames)
	require.NoError(t, err)
	assert.Equal(t, 250, bytes.Count(text, []byte("\n")))

	cut := cmdtest.WriteFile(t, "cut.replay", string(data[:len(data)-10]))
	for _, c := range []struct {
		file, seek string
		status     int
		want       string
	}{
		{file, "301", 1, "past the end: the replay has 300 ticks"},
		{file, "-1", 2, "from 0 on"},
		{cut, "299", 0, ""},
		{cut, "300", 1, "cut short at tick 299"},
	} {
		status, _, stderr := arena(t, "replay", c.file, "--seek="+c.seek)
		assert.Equal(t, c.status, status, c.seek)
		assert.Contains(t, stderr, c.want)
	}
}
