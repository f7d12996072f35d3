//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
)

// awaitPlay waits until a relay has rebuilt the room and confirms new frames.
// With -v, the tests show how long that took.
func (s *server) awaitPlay(since time.Time, event string) {
	s.T.Helper()
	s.awaitMetric("stepwire_rooms_rebuilt_total", 1)
	s.awaitMetric("stepwire_frames_total", 1)
	s.T.Logf("play resumed %v after %s", time.Since(since).Round(10*time.Millisecond), event)
}

func TestAMatchAndItsRecordingSurviveKillAndRestart(t *testing.T) {
	t.Parallel()
	dir, replays := t.TempDir(), t.TempDir()
	s := serve(t, dir, fixedPort(t), "--record", replays)
	m := startMatch(t, s)
	s.awaitMetric("stepwire_frames_total", 90)
	s.Kill()
	restarted := time.Now()
	s = s.restart(dir, "--record", replays)
	s.awaitPlay(restarted, "the restart")
	played := strings.Join(m.finishResumed(), "\n")

	s.Signal(syscall.SIGTERM)
	s.Succeed()
	files, err := filepath.Glob(filepath.Join(replays, "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	frames := filepath.Join(t.TempDir(), "frames")
	require.True(t, json.Valid([]byte(today.arena(t, "replay", files[0], "--frames", frames, "--json").Succeed())))
	assert.Equal(t, played, cmdtest.ReadFile(t, frames)[:len(played)])
}

func TestARecordingThatIsCutIsCounted(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--record", t.TempDir(), "--record-quota", "500")
	m := startMatch(t, s)
	s.awaitLog("at its quota of 500 bytes")
	m.finish()
	assert.EqualValues(t, 1, s.metric("stepwire_recordings_cut_total"))
}

func TestSIGTERMWaitsForAMatchToEnd(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--grace", "10m")
	m := startMatch(t, s)
	s.Signal(syscall.SIGTERM)
	cmdtest.Await(t, "the relay to drain", func() bool { return !s.ready() })
	_, err := join(t, s.url(), relay.JoinOptions{Room: "new", Rules: duel})
	assert.ErrorIs(t, err, relay.ErrDraining)
	m.finish()
	s.Succeed()
}

func TestAMatchThatOutlastsTheGracePeriodGoesOnAfterTheRestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, fixedPort(t), "--grace", "100ms")
	m := startMatch(t, s)
	s.Signal(syscall.SIGTERM)
	s.Succeed()
	restarted := time.Now()
	s.restart(dir).awaitPlay(restarted, "the restart")
	m.finishResumed()
}

// cluster is two relays and a Redis that saves nothing.
type cluster struct {
	t            *testing.T
	redisPort    string
	redis        *cmdtest.Process
	owner, spare *server
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	return startClusterOf(t, today, today)
}

func startClusterOf(t *testing.T, owner, spare *build) *cluster {
	t.Helper()
	c, dir := &cluster{t: t, redisPort: cmdtest.FreePort(t)}, t.TempDir()
	c.startRedis()
	url := "redis://:hunter2@127.0.0.1:" + c.redisPort
	c.owner = owner.serve(t, dir, fixedPort(t), "--redis", url, "--grace", "10m")
	c.spare = spare.serve(t, dir, "--redis-file", cmdtest.WriteFile(t, "redis", url+"\r\n"))
	c.owner.awaitMetric("stepwire_relays", 2)
	c.spare.awaitMetric("stepwire_relays", 2)
	return c
}

func (c *cluster) startRedis() {
	c.t.Helper()
	c.redis = cmdtest.Start(c.t, cmdtest.Tool(c.t, "redis-server", "--bind", "127.0.0.1", "--port", c.redisPort,
		"--requirepass", "hunter2", "--save", "", "--dir", c.t.TempDir()))
	c.redis.AwaitPort(c.redisPort)
}

func TestAnotherRelayTakesOverFromAKilledOwner(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, c.owner, c.spare)
	assert.GreaterOrEqual(t, c.spare.metric("stepwire_redirects_total"), 2.0)
	c.owner.Kill()
	c.spare.awaitPlay(time.Now(), "the kill")
	m.finishResumed()
}

func TestAMatchMovesBetweenRelaysThatShareARedisCluster(t *testing.T) {
	t.Parallel()
	port, dir := cmdtest.FreePort(t), t.TempDir()
	cmdtest.Start(t, cmdtest.Tool(t, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir(),
		"--cluster-enabled", "yes", "--cluster-port", cmdtest.FreePort(t), "--cluster-announce-ip", "127.0.0.1")).AwaitPort(port)
	owner, spare := serve(t, dir, "--redis", "redis://127.0.0.1:"+port), serve(t, dir, "--redis", "redis://127.0.0.1:"+port)
	assert.False(t, owner.ready(), "the cluster has no slots yet")
	cmdtest.Start(t, cmdtest.Tool(t, "redis-cli", "-h", "127.0.0.1", "-p", port, "cluster", "addslotsrange", "0", "16383")).Succeed()
	owner.awaitMetric("stepwire_relays", 2)
	m := startMatch(t, owner, spare)
	owner.Signal(syscall.SIGTERM)
	spare.awaitPlay(time.Now(), "SIGTERM")
	m.finishResumed()
}

func TestARelayWithItsOwnStateDirectorySaysWhichKeysDiffer(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	outsider := serve(t, t.TempDir(), "--redis", "redis://:hunter2@127.0.0.1:"+c.redisPort)
	outsider.awaitLog("stays out of the cluster")
	status, body := outsider.get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, "another ticket key, and another access key, and another token key")
	assert.True(t, c.owner.ready())
}

func TestAFrozenOwnerGivesUpItsRoomWhenItThaws(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, c.owner)
	c.owner.Signal(syscall.SIGSTOP)
	c.spare.awaitPlay(time.Now(), "the freeze")
	c.owner.Signal(syscall.SIGCONT)
	c.owner.awaitMetric("stepwire_rooms_lost_total", 1)
	m.finishResumed()
	assert.Zero(t, c.owner.metric("stepwire_rooms"))
}

func TestAMatchOutlivesARestartOfRedisAndCanStillFailOver(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, c.owner)
	c.redis.Kill()
	cmdtest.Await(t, "the relay to miss Redis", func() bool { return !c.owner.ready() })
	_, err := join(t, c.owner.url(), relay.JoinOptions{Room: "new", Rules: duel})
	require.ErrorIs(t, err, relay.ErrStoreDown)
	c.owner.awaitMetric("stepwire_frames_total", c.owner.metric("stepwire_frames_total")+10)

	c.startRedis()
	cmdtest.Await(t, "the relays to find Redis", func() bool { return c.owner.ready() && c.spare.ready() })
	assert.Zero(t, c.owner.metric("stepwire_rooms_lost_total"))
	c.owner.Kill()
	c.spare.awaitPlay(time.Now(), "the kill")
	m.finishResumed()
}

func TestSIGTERMHandsMatchesToAnotherRelay(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, c.owner)
	c.owner.Signal(syscall.SIGTERM)
	c.spare.awaitPlay(time.Now(), "SIGTERM")
	c.owner.Succeed()
	m.finishResumed()
}
