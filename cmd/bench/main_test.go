package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

func TestMain(m *testing.M) {
	rig.Serve(experiments...)
	cmdtest.Main(m, main, 5)
}

func bench(ctx context.Context, line string, more ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = app.Run(ctx, append(strings.Fields(line), more...), &out, &errs)
	return status, out.String(), errs.String()
}

// skipWithoutRights skips if the command said that this machine or user cannot run it.
func skipWithoutRights(t *testing.T, stderr string) {
	t.Helper()
	for _, remedy := range []string{"sudo", "--privileged", "on Linux"} {
		if strings.Contains(stderr, remedy) && os.Getenv("STEPWIRE_REQUIRE_TOOLS") != "1" {
			t.Skip(stderr)
		}
	}
}

// measure runs a benchmark for real, and decodes its results.
func measure[Result any](t *testing.T, line string, more ...string) []Result {
	t.Helper()
	status, stdout, stderr := bench(t.Context(), line, append(more, "--json")...)
	skipWithoutRights(t, stderr)
	require.Equal(t, cli.Done, status, stderr)
	var output struct{ Results []Result }
	require.NoError(t, json.Unmarshal([]byte(stdout), &output))
	return output.Results
}

// latencyFields are spelt out here because scripts depend on them.
type latencyFields struct {
	Link, Transport, Shaper string
	P50                     float64 `json:"p50_ms"`
	P99                     float64 `json:"p99_ms"`
	P999                    float64 `json:"p999_ms"`
	Max                     float64 `json:"max_ms"`
	Bytes                   float64 `json:"bytes_per_s"`
	Packets                 float64 `json:"packets_per_s"`
	Queue                   float64 `json:"queue_p99_ms"`
	Messages, Undelivered   int
}

func TestTheLinkDelaysLosesAndCountsAsItsProfileSays(t *testing.T) {
	t.Parallel()
	const link = "delay=40ms,loss=25%"
	results := measure[latencyFields](t, "latency --transport bare --clients 3 --rate 100 --warmup 500ms --duration 2s --patience 3s --link "+link)
	require.Len(t, results, 1)
	r := results[0]
	t.Log("shaped by", r.Shaper)
	assert.Equal(t, link, r.Link)
	assert.Equal(t, 1200, r.Messages)
	assert.InDelta(t, 300, r.Undelivered, 90) // six standard deviations
	assert.GreaterOrEqual(t, r.P50, 40.0)
	assert.InDelta(t, 20+8+12+16+16, r.Bytes/r.Packets, 0.01, "IP, UDP, nonce, message and tag")
}

func TestReliableTransportsDeliverEverythingAndAreReported(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "new folder")
	results := measure[latencyFields](t, "latency --link loss5,rate=1mbit --transport auto --transport ws-cubic --transport kcp-fec "+
		"--clients 2 --warmup 0s --duration 1s --patience 1m --out", out)
	require.Len(t, results, 3)
	for _, r := range results {
		assert.Equal(t, "tun", r.Shaper)
		assert.Equal(t, 240, r.Messages, r.Transport)
		assert.Zero(t, r.Undelivered, r.Transport)
		assert.IsNonDecreasing(t, []float64{40, r.P50, r.P99, r.P999, r.Max}, r.Transport)
	}
	page, err := os.ReadFile(filepath.Join(out, report.PageName))
	require.NoError(t, err)
	assert.Contains(t, string(page), "<td>kcp-fec</td>")
}

func TestATraceHoldsPacketsThroughItsGaps(t *testing.T) {
	t.Parallel()
	prefix := filepath.Join(t.TempDir(), "gaps")
	for _, ending := range []string{".up", ".down"} {
		require.NoError(t, os.WriteFile(prefix+ending, []byte(strings.Repeat("1000\n", 10)), 0o600))
	}
	results := measure[latencyFields](t, "latency --transport bare --warmup 0s --patience 1m --link", "trace="+prefix+",delay=5ms")
	require.Len(t, results, 1)
	assert.Equal(t, 120, results[0].Messages, "one connection, for the length of the trace")
	assert.Zero(t, results[0].Undelivered)
	assert.Greater(t, results[0].P99, 500.0)
	assert.Positive(t, results[0].Queue)
}

func TestRecordedDelaysReachThePackets(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "round trips.txt")
	require.NoError(t, os.WriteFile(file, []byte("400\n440\n"), 0o600))
	results := measure[latencyFields](t, "latency --transport bare --clients 1 --warmup 0s --duration 1s --patience 1m --link", "delays="+file)
	require.Len(t, results, 1)
	assert.Equal(t, "tun", results[0].Shaper)
	assert.GreaterOrEqual(t, results[0].P50, 200.0)
	assert.GreaterOrEqual(t, results[0].P99, 220.0)
}

func TestFixedRedundancySetsThePacketsSent(t *testing.T) {
	t.Parallel()
	results := measure[latencyFields](t, "latency --link clean --transport fixed-0+0,fixed-5+2 --rate 20 --clients 1 --warmup 1s --duration 2s --patience 1m")
	require.Len(t, results, 2)
	assert.Greater(t, results[1].Packets, 1.3*results[0].Packets)
}

func TestWithNoCommandTheHeadlineIsMeasured(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	status, stdout, stderr := bench(t.Context(), "--link wander --clients 1 --warmup 0s --duration 1s --out", out)
	skipWithoutRights(t, stderr)
	require.Equal(t, cli.Done, status, stderr)
	for _, row := range []string{"Stepwire", "kcp-fec-max", "quic-repeat"} {
		assert.Regexp(t, `\n\| `+row+` +\| +[\d.]+ ms, [\d.]+ kB/s \|\n`, stdout)
	}
	assert.Contains(t, stdout, "on UDP / on the WebSocket")
	assert.FileExists(t, filepath.Join(out, "tradeoff-wander.svg"))

	const goal = "p99 over the best rival's"
	results, err := os.ReadFile(filepath.Join(out, "results.json"))
	require.NoError(t, err)
	assert.Contains(t, string(results), goal)
	assert.NotContains(t, stdout, goal)
}

func TestALargeMessageTakesAtLeastTheLinksOwnTime(t *testing.T) {
	t.Parallel()
	results := measure[struct {
		LinkTime  float64 `json:"link_time_s"`
		Transfer  float64 `json:"transfer_s"`
		Beside    int     `json:"beside_messages"`
		Delivered bool
	}](t, "bulk --link delay=5ms,rate=2mbit --size 100000 --warmup 0s --duration 500ms")
	require.Len(t, results, 1)
	assert.True(t, results[0].Delivered)
	assert.Equal(t, 0.4, results[0].LinkTime)
	assert.Greater(t, results[0].Transfer, 0.4)
	assert.Greater(t, results[0].Beside, 40)
}

func TestLoadTellsAServerThatAllocatesFromOneThatDoesNot(t *testing.T) {
	t.Parallel()
	results := measure[struct {
		Transport string
		CPU       float64 `json:"cpu_us_per_message"`
		Allocs    float64 `json:"allocs_per_message"`
	}](t, "load --transport bare --transport quic --transport relay --players 10 --relay-players 8 --rounds 1 --duration 1s")
	require.Len(t, results, 3)
	bare, quic, relay := results[0], results[1], results[2]
	assert.Positive(t, relay.CPU)
	assert.Positive(t, bare.CPU)
	assert.Less(t, bare.Allocs, 1.0)
	assert.Greater(t, quic.Allocs, 1.0)
}

func TestMatchesArePlayedThroughTheRelayWithTheInputsGiven(t *testing.T) {
	t.Parallel()
	type result struct {
		Path             string
		Ticks, Rollbacks int
		Confirm          float64 `json:"confirm_p50_ms"`
		ToScreen         float64 `json:"press_to_screen_p50_ms"`
		Floor            float64 `json:"press_to_screen_floor_ms"`
		Frames           float64 `json:"frames_per_s"`
	}
	const line = "match --link delay=60ms --path auto --players 2 --clients 2 --warmup 0s --duration 3s"
	lively := measure[result](t, line)
	require.Len(t, lively, 1)
	assert.Positive(t, lively[0].Rollbacks)
	assert.GreaterOrEqual(t, lively[0].Confirm, 120.0, "no frame is confirmed in less than a round trip")
	assert.InDelta(t, 120, lively[0].Floor, 0.01)
	assert.GreaterOrEqual(t, lively[0].ToScreen, lively[0].Floor)

	file := filepath.Join(t.TempDir(), "still.txt")
	require.NoError(t, os.WriteFile(file, []byte("000000000000 000000000000\n"), 0o600))
	still := measure[result](t, line, "--inputs", file, "--refresh", "30")
	assert.Positive(t, still[0].Ticks)
	assert.Less(t, still[0].Frames, 35.0)
	assert.Less(t, still[0].Rollbacks, lively[0].Rollbacks)
}

// descendants lists the processes under one.
func descendants(pid string) (pids []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for _, child := range strings.Fields(string(children)) {
			pids = append(append(pids, child), descendants(child)...)
		}
	}
	return pids
}

func TestAnInterruptedRunLeavesNoNamespaceBehind(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan string, 1)
	go func() {
		_, _, stderr := bench(ctx, "latency --link outage --transport bare --clients 1 --duration 1h")
		ended <- stderr
	}()
	var workers []string
	require.Eventually(t, func() bool {
		workers = descendants("self")
		return len(workers) == 3 || len(ended) > 0
	}, time.Minute, 10*time.Millisecond)
	interrupt()
	stderr := <-ended
	skipWithoutRights(t, stderr)
	assert.Contains(t, stderr, "interrupted")
	for _, pid := range workers {
		assert.Eventually(t, func() bool {
			_, err := os.Readlink("/proc/" + pid + "/ns/net")
			return err != nil
		}, time.Minute, 10*time.Millisecond, "process %s holds on to its namespace", pid)
	}
}

func TestWrongUsageNamesTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"latency --transport tcp":              "choose from auto, udp",
		"latency --link loss50":                "use one of clean",
		"latency --size 8":                     "--size is 8, but must be from 16 to 1024",
		"latency --duration=-1s":               "--duration is -1s",
		"latency --link outage --shaper netem": "netem cannot time an outage",
		"latency --link wander --shaper netem": "netem cannot make a delay wander",
		"--shaper netem":                       "netem cannot make a delay wander",
		"latency --transport fixed-16+0":       "fixed-16+0",
		"latncy":                               "latncy",
		"bulk --link loss5":                    "has no rate",
		"bulk --size 5":                        "--size is 5",
		"load --players 0":                     "--players is 0",
		"load --relay-players 6":               "rooms of 4",
		"match --refresh NaN":                  "--refresh",
		"match --step-cost 1s":                 "--step-cost",
		"match --path kcp":                     "--path cannot be",
		"all":                                  "--out",
	} {
		status, _, stderr := bench(t.Context(), line)
		assert.Equal(t, cli.WrongUsage, status, line)
		assert.Contains(t, stderr, want, line)
	}
}

func TestAnUnusableOutFolderIsRefusedBeforeMeasuring(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	status, _, stderr := bench(t.Context(), "all --out", file)
	assert.Equal(t, cli.Failed, status)
	assert.Contains(t, stderr, "--out: ")
}
