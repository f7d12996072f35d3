package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep/replay"
)

const seats = 4

// match is four bots in one room, whose inputs change on every tick. It has no
// end of its own, so a busy machine cannot finish it before the test has acted.
type match struct {
	t      *testing.T
	inputs [97][seats]string // by tick; they wrap round
	bots   [seats]bot
}

type bot struct {
	*cmdtest.Process
	framesFile, replayFile string
}

// startMatch sends the bots to the relays in turn, once owner has the room.
func startMatch(t *testing.T, owner *server, others ...*server) *match {
	t.Helper()
	return startMatchOf(t, []*build{today}, owner, others...)
}

// startMatchOf is startMatch with bots of each build in turn.
func startMatchOf(t *testing.T, builds []*build, owner *server, others ...*server) *match {
	t.Helper()
	m := &match{t: t}
	random := rand.New(rand.NewPCG(6, 1))
	var file strings.Builder
	for tick := range m.inputs {
		for seat := range seats {
			m.inputs[tick][seat] = fmt.Sprintf("%012x", random.Uint64N(1<<48))
		}
		fmt.Fprintln(&file, strings.Join(m.inputs[tick][:], " "))
	}
	inputs, relays := cmdtest.WriteFile(t, "inputs", file.String()), append([]*server{owner}, others...)
	for seat := range seats {
		b, dir := &m.bots[seat], t.TempDir()
		b.framesFile, b.replayFile = filepath.Join(dir, "frames"), filepath.Join(dir, "replay")
		url := relays[seat%len(relays)].url()
		b.Process = builds[seat%len(builds)].arena(t, "bot", url, "--room", "friday", "--players", strconv.Itoa(seats),
			"--seat", strconv.Itoa(seat), "--inputs", inputs, "--frames", b.framesFile, "--record", b.replayFile, "--json")
		owner.awaitMetric("stepwire_rooms", 1)
	}
	m.play(30)
	return m
}

// frames returns the whole lines that the bot has written.
func (b bot) frames() []string {
	text, _ := os.ReadFile(b.framesFile) // It may not be there yet.
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

// checksums returns those of the bot's states, by tick.
func (b bot) checksums() (sums []uint64) {
	reader, err := replay.NewReader(strings.NewReader(cmdtest.ReadFile(b.T, b.replayFile)))
	require.NoError(b.T, err)
	for {
		entry, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return sums
		}
		require.NoError(b.T, err)
		require.NotZero(b.T, entry.Checksum)
		sums = append(sums, entry.Checksum)
	}
}

// play waits until every bot has seen so many more of its own inputs confirmed,
// and returns the number of ticks that all of them then have.
func (m *match) play(inputs int) (ticks int) {
	m.t.Helper()
	from := 0
	for _, b := range m.bots {
		from = max(from, len(b.frames()))
	}
	for seat, b := range m.bots {
		b.Await("the bot to steer", func() bool {
			frames, steered := b.frames(), 0
			for tick := from; tick < len(frames) && steered < inputs; tick++ {
				if strings.Fields(frames[tick])[1+seat] == m.input(tick, seat) {
					steered, ticks = steered+1, max(ticks, tick+1)
				}
			}
			return steered == inputs
		})
	}
	for _, b := range m.bots {
		b.Await("the bot to catch up", func() bool { return len(b.frames()) >= ticks })
	}
	return ticks
}

func (m *match) input(tick, seat int) string { return m.inputs[tick%len(m.inputs)][seat] }

// finish plays on for a second, and stops the bots. It checks that each applied
// every tick once, that all had the same frames and states, and that the frames
// hold the inputs that were played. It returns them, and each bot's resumes.
func (m *match) finish() (frames []string, resumes [seats]int) {
	m.t.Helper()
	ticks := m.play(60)
	for _, b := range m.bots {
		b.Signal(os.Interrupt)
	}
	for seat, b := range m.bots {
		var result struct{ Resumes int }
		require.NoError(m.t, json.Unmarshal([]byte(b.Succeed()), &result))
		resumes[seat], frames = result.Resumes, m.bots[0].frames()[:ticks]
		require.Equal(m.t, frames, b.frames()[:ticks])
		require.Equal(m.t, m.bots[0].checksums()[:ticks], b.checksums()[:ticks])
	}
	for tick, line := range frames {
		fields := strings.Fields(line)
		require.Equal(m.t, strconv.Itoa(tick), fields[0])
		for seat, input := range fields[1:] {
			neutral, forced := input == "000000000000", strings.HasSuffix(input, "*")
			if !neutral && !forced && input != "-" {
				require.Equal(m.t, m.input(tick, seat), input, "tick %d, seat %d", tick, seat)
			}
		}
	}
	return frames, resumes
}

// finishResumed is finish, for a match that lost its relay on the way.
func (m *match) finishResumed() (frames []string) {
	m.t.Helper()
	frames, resumes := m.finish()
	assert.NotContains(m.t, resumes, 0)
	return frames
}
