package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
)

func TestTheDemoAgreesOverALossyLink(t *testing.T) {
	t.Parallel()
	inputs, _ := writeInputs(t)
	status, stdout, stderr := arena(t, "demo", "--players", "4", "--link", "loss20", "--inputs", inputs, "--ticks", "120", "--json")
	require.Zero(t, status, stderr)
	demo := decode[struct {
		Agreed  bool
		Players []map[string]any
	}](t, stdout)
	assert.True(t, demo.Agreed)
	require.Len(t, demo.Players, 4)
	for seat, p := range demo.Players {
		assert.Subset(t, slices.Collect(maps.Keys(p)), strings.Fields(
			"seat ticks hash path direct rtt_ms rollbacks rollback_max replayed_ticks stalled_ticks forced resumes"))
		assert.EqualValues(t, seat, p["seat"])
		assert.EqualValues(t, 120, p["ticks"])
		assert.Equal(t, demo.Players[0]["hash"], p["hash"])
		assert.Greater(t, p["rtt_ms"], 60.0, "the link is in use")
	}
}

func TestALoneBotsDemoEndsWithASummary(t *testing.T) {
	t.Parallel()
	status, stdout, stderr := arena(t, "demo", "--players", "1", "--link", "clean", "--ticks", "20")
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, "After 20 ticks, the hashes agree.")
}

func TestTheDemoComparesAtTheLastTickThatAllHave(t *testing.T) {
	// Each player has the given hashes after ticks 1, 2 and so on.
	agree := func(ahead, behind []player.Hash) bool {
		reports := []player.Report{{Ticks: lockstep.Tick(len(ahead))}, {Ticks: lockstep.Tick(len(behind))}}
		return compare(reports, func(seat int, ticks lockstep.Tick) (player.Hash, bool) {
			return [][]player.Hash{ahead, behind}[seat][ticks-1], true
		}).Agreed
	}
	assert.True(t, agree([]player.Hash{1, 2, 3}, []player.Hash{1, 2}))
	assert.False(t, agree([]player.Hash{1, 2, 3}, []player.Hash{1, 9}))
}

func TestAReplayGivesTheMatchBack(t *testing.T) {
	t.Parallel()
	v := newVenue(t)
	file, frames := filepath.Join(v.dir, "match.replay"), filepath.Join(v.dir, "frames.txt")
	_, url := v.proxy()
	recorder := v.bot(url, "--ticks", "150", "--record", file)
	played := v.requireAgreement(150, recorder, v.bot(v.url, "--ticks", "150"))[0]

	require.NoError(t, os.WriteFile(frames, make([]byte, 1<<16), 0o600))
	status, stdout, stderr := arena(t, "replay", file, "--frames", frames, "--json")
	require.Zero(t, status, stderr)
	assert.Equal(t, result{Ticks: 150, Hash: played.Hash, Verified: len(recorder.frames()), Complete: true}, decode[result](t, stdout))
	text, err := os.ReadFile(frames)
	require.NoError(t, err)
	assert.Equal(t, strings.Join(recorder.frames(), "\n")+"\n", string(text))

	info, err := os.Stat(file)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(file, info.Size()-10))
	status, stdout, stderr = arena(t, "replay", file, "--json")
	assert.Equal(t, 1, status)
	assert.Equal(t, 149, decode[result](t, stdout).Ticks)
	assert.Contains(t, stderr, "cut short at tick 149")
}

func TestSnappingSteadiesAWobblingStick(t *testing.T) {
	file := filepath.Join(t.TempDir(), "wobble.txt")
	require.NoError(t, os.WriteFile(file, []byte(strings.Repeat("00004c010000\n00004cff0000\n", 10)), 0o600))
	status, stdout, stderr := arena(t, "snap", file, "--ahead", "3")
	require.Zero(t, status, stderr)
	assert.Regexp(t, `raw +100.0% +100.0% +0.0%`, stdout)
	assert.Regexp(t, `16 x 2 +0.0% +0.0% +5.2%`, stdout)
}

func TestMistakesAreExplained(t *testing.T) {
	v := newVenue(t)
	url, inputs := v.url, v.inputs
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"demo --players 65", 2, "from 1 to 64, not 65"},
		{"demo --players 0", 2, "from 1 to 64, not 0"},
		{"demo --link wet", 2, "loss20"},
		{"demo --path pigeon", 2, "websocket"},
		{"demo --ticks=-1", 2, "--ticks"},
		{"demo --delay 61", 2, "--delay"},
		{"demo --step-cost 1s", 2, "--step-cost"},
		{"demo --late never", 2, "deadline"},
		{"demo --inputs missing.txt", 1, "missing.txt"},
		{"bot", 2, "<url>"},
		{"bot ftp://host --room r", 2, "stepwire://"},
		{"bot " + url, 2, "--room"},
		{"bot " + url + " --room r --quick", 2, "can't be used together"},
		{"bot " + url + " --create --quick", 2, "can't be used together"},
		{"bot " + url + " --quick --spectate", 2, "any free seat"},
		{"bot " + url + " --quick --tag " + strings.Repeat("x", 65), 1, "the tag has 65 bytes"},
		{"bot " + url + " --quick --tag caf\xe9", 2, "--tag: must be UTF-8"},
		{"bot " + url + " --quick --tag a\x1bb", 1, "without control characters"},
		{"bot " + url + " --join BCDF2345", 1, "There is no room with that name or code."},
		{"rooms ftp://host", 2, "stepwire://"},
		{"bot " + url + " --room r --seat 2", 2, "from 0 to 1"},
		{"bot " + url + " --room r --seat 0 --spectate", 2, "--spectate"},
		{"bot " + url + " --room r --inputs FILE --frames FILE", 2, "would overwrite"},
		{"play " + url + " --room r", 2, "needs a terminal"},
		{"replay FILE", 1, "not a replay"},
		{"snap FILE --ahead 97", 1, "too few"},
	} {
		args := strings.Fields(c.line)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "FILE", inputs)
		}
		status, _, stderr := arena(t, args...)
		assert.Equal(t, c.status, status, c.line)
		assert.Contains(t, stderr, c.want, c.line)
	}
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, command := range []string{"demo", "play", "bot", "rooms", "replay", "web", "snap"} {
		status, stdout, _ := arena(t, command, "--help")
		assert.Zero(t, status)
		assert.Regexp(t, `Example:\s+arena `+command, stdout)
	}
}
