package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// All the relays share this one process, which gets no more of a busy machine
// than each bot does. With many more matches at once, the bots would starve it.
func TestMain(m *testing.M) { cmdtest.Main(m, main, 8) }

func together(t *testing.T, tests map[string]func(*testing.T)) {
	t.Parallel()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// arena runs a command line in this process.
func arena(t *testing.T, args ...string) (status int, stdout, stderr string) {
	ctx, cancel := context.WithTimeout(t.Context(), cmdtest.Patience)
	defer cancel()
	var out, log strings.Builder
	return app.Run(ctx, args, &out, &log), out.String(), log.String()
}

// result is the JSON of bot and replay, spelled as users' scripts spell it.
type result struct {
	StepCost float64 `json:"step_cost_ms"`

	Seat, Ticks, Rollbacks, Forced, Resumes, Verified int
	Hash, Path, Room, Error                           string
	Complete, Direct                                  bool
}

func decode[T any](t *testing.T, text string) (v T) {
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

// venue is a relay on a real socket, and a directory for its players' files.
type venue struct {
	t      *testing.T
	server *relay.Server
	url    string
	dir    string
	inputs string
	lines  [][]string // of the inputs file
}

func newVenue(t *testing.T) *venue {
	server, err := relay.Listen("127.0.0.1:0", relay.Options{Listen: session.ListenOptions{Options: sessionOptions()}})
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	v := &venue{t: t, server: server, url: server.URL().String(), dir: t.TempDir()}
	v.inputs, v.lines = writeInputs(t)
	return v
}

// writeInputs makes a short file of inputs that change every few ticks.
func writeInputs(t *testing.T) (path string, lines [][]string) {
	var text strings.Builder
	for tick := range 97 {
		first, second := fixed.Rand(tick/2), fixed.Rand(1000+tick/3)
		line := fmt.Sprintf("%012x %012x\n", first.Uint64()>>16, second.Uint64()>>16)
		text.WriteString(line)
		lines = append(lines, strings.Fields(line))
	}
	return cmdtest.WriteFile(t, "inputs.txt", text.String()), lines
}

// proxy returns a link to the relay that a test can break, and its URL.
func (v *venue) proxy() (*netsim.Proxy, string) {
	proxy, url := detour(v.t, v.server.URL(), netsim.MustProfile("clean"))
	return proxy, url.String()
}

// detour puts a link in front of a relay, and returns the URL that leads through it.
func detour(t *testing.T, url session.URL, link netsim.Profile) (*netsim.Proxy, session.URL) {
	proxy, err := netsim.NewProxy(url.Host, netsim.ProxyOptions{Profile: link})
	require.NoError(t, err)
	t.Cleanup(func() { proxy.Close() })
	url.Host = proxy.Addr().String()
	return proxy, url
}

// bot is an arena bot in a process of its own.
type bot struct {
	*cmdtest.Process
	framesFile string
}

func (v *venue) bot(url string, args ...string) *bot {
	return v.findingBot(url, append([]string{"--room", "friday"}, args...)...)
}

// findingBot starts a bot whose arguments say how to find its room.
func (v *venue) findingBot(url string, args ...string) *bot {
	frames := filepath.Join(v.t.TempDir(), "frames.txt")
	cmd := cmdtest.Self(v.t, append([]string{"bot", url, "--json", "--inputs", v.inputs, "--frames", frames}, args...)...)
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+v.dir, "HOME="+v.dir, "LocalAppData="+v.dir)
	return &bot{cmdtest.Start(v.t, cmd), frames}
}

func (b *bot) finish() result { return decode[result](b.T, b.Succeed()) }

// frames returns the whole lines written so far.
func (b *bot) frames() []string {
	text, _ := os.ReadFile(b.framesFile) // it may not be there yet
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

func (b *bot) awaitFrames(n int) {
	b.Await("frames", func() bool { return len(b.frames()) >= n })
}

// requireAgreement waits for the bots, and checks that they end alike, that
// no two saw different frames, and that each real input is the file's.
func (v *venue) requireAgreement(ticks int, bots ...*bot) (results []result) {
	seen := map[int]string{}
	for _, b := range bots {
		results = append(results, b.finish())
		require.Equal(v.t, ticks, results[len(results)-1].Ticks)
		require.Equal(v.t, results[0].Hash, results[len(results)-1].Hash)
		for _, line := range b.frames() {
			tick := v.requireFromFile(line)
			if other, ok := seen[tick]; ok {
				require.Equal(v.t, other, line)
			}
			seen[tick] = line
		}
	}
	require.Len(v.t, seen, ticks)
	return results
}

func (v *venue) requireFromFile(line string) (tick int) {
	fields := strings.Fields(line)
	tick, err := strconv.Atoi(fields[0])
	require.NoError(v.t, err)
	for seat, field := range fields[1:] {
		neutralStart := tick < 10 && field == "000000000000"
		if field != "-" && !strings.HasSuffix(field, "*") && !neutralStart {
			require.Equal(v.t, v.lines[tick%len(v.lines)][seat%2], field, "tick %d, seat %d", tick, seat)
		}
	}
	return tick
}
