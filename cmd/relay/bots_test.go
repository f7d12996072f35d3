package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const seats = 4

var arenaDir string

// buildArena builds the example game once, for the tests that need players.
var buildArena = sync.OnceValues(func() (path string, err error) {
	if arenaDir, err = os.MkdirTemp("", "arena"); err != nil {
		return "", err
	}
	path = filepath.Join(arenaDir, "arena.exe")
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", path, "../arena").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building arena: %w\n%s", err, out)
	}
	return path, nil
})

func removeArena() {
	_ = os.RemoveAll(arenaDir) // It is only a temporary directory.
}

func arena(t *testing.T, args ...string) *process {
	t.Helper()
	path, err := buildArena()
	require.NoError(t, err)
	cmd, home := exec.Command(path, args...), t.TempDir()
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home, "LocalAppData="+home)
	return start(t, cmd)
}

type botResult struct {
	Hash    json.RawMessage
	Resumes int
}

// match is four bots in one room, whose inputs change on every tick.
type match struct {
	t      *testing.T
	inputs [][]string // by tick and seat
	frames [seats]string
	bots   [seats]*process
}

// startMatch sends the bots to the relays in turn, once owner has the room.
func startMatch(t *testing.T, ticks int, owner *server, others ...*server) *match {
	t.Helper()
	m := &match{t: t}
	random := rand.New(rand.NewPCG(6, 1))
	var file strings.Builder
	for range ticks {
		line := make([]string, seats)
		for seat := range line {
			line[seat] = fmt.Sprintf("%012x", random.Uint64N(1<<48))
		}
		m.inputs = append(m.inputs, line)
		fmt.Fprintln(&file, strings.Join(line, " "))
	}
	inputs, relays := writeFile(t, "inputs", file.String()), append([]*server{owner}, others...)
	for seat := range seats {
		m.frames[seat] = filepath.Join(t.TempDir(), "frames")
		m.bots[seat] = arena(t, "bot", relays[seat%len(relays)].url(), "--room", "friday", "--players", strconv.Itoa(seats),
			"--seat", strconv.Itoa(seat), "--inputs", inputs, "--ticks", strconv.Itoa(ticks), "--frames", m.frames[seat], "--json")
		owner.awaitMetric("stepwire_rooms", 1)
	}
	owner.awaitMetric("stepwire_frames_total", 30)
	return m
}

// finish waits for the bots, and checks that each applied every tick once, that
// all applied the same frames, and that those hold the inputs that were played.
func (m *match) finish() (results [seats]botResult) {
	m.t.Helper()
	for seat, bot := range m.bots {
		require.NoError(m.t, json.Unmarshal([]byte(bot.succeed()), &results[seat]))
		assert.Equal(m.t, results[0].Hash, results[seat].Hash)
		require.Equal(m.t, readFile(m.t, m.frames[0]), readFile(m.t, m.frames[seat]))
	}
	lines := strings.Split(strings.TrimSpace(readFile(m.t, m.frames[0])), "\n")
	require.Len(m.t, lines, len(m.inputs))
	playedLate := 0
	for tick, line := range lines {
		fields := strings.Fields(line)
		require.Equal(m.t, strconv.Itoa(tick), fields[0])
		for seat, input := range fields[1:] {
			if input == m.inputs[tick][seat] && tick > len(lines)/2 {
				playedLate++
			}
			neutral, forced := input == "000000000000", strings.HasSuffix(input, "*")
			if !neutral && !forced && input != "-" {
				require.Equal(m.t, m.inputs[tick][seat], input, "tick %d, seat %d", tick, seat)
			}
		}
	}
	assert.Positive(m.t, playedLate, "the bots still steer in the second half")
	return results
}

// finishResumed is finish, for a match that lost its relay on the way.
func (m *match) finishResumed() {
	m.t.Helper()
	for seat, result := range m.finish() {
		assert.Positive(m.t, result.Resumes, "seat %d", seat)
	}
}
