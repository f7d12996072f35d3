//go:build unix

package main

import (
	"encoding/json"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay"
)

// matchTicks leaves five seconds after the start in which to break things.
const matchTicks = 330

// awaitPlay waits until a relay has rebuilt the room and confirms new frames.
// With -v, the tests show how long that took.
func (s *server) awaitPlay(since time.Time, event string) {
	s.t.Helper()
	s.awaitMetric("stepwire_rooms_rebuilt_total", 1)
	s.awaitMetric("stepwire_frames_total", 1)
	s.t.Logf("play resumed %v after %s", time.Since(since).Round(10*time.Millisecond), event)
}

func TestAMatchAndItsRecordingSurviveKillAndRestart(t *testing.T) {
	t.Parallel()
	dir, replays := t.TempDir(), t.TempDir()
	s := serve(t, dir, "--record", replays)
	m := startMatch(t, matchTicks, s)
	s.awaitMetric("stepwire_frames_total", 90)
	s.kill()
	restarted := time.Now()
	s = serve(t, dir, "--record", replays, "--listen", s.invite.Host)
	s.awaitPlay(restarted, "the restart")
	m.finishResumed()

	s.signal(syscall.SIGTERM)
	s.succeed()
	files, err := filepath.Glob(filepath.Join(replays, "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	frames := filepath.Join(t.TempDir(), "frames")
	require.True(t, json.Valid([]byte(arena(t, "replay", files[0], "--frames", frames, "--json").succeed())))
	played := readFile(t, m.frames[0])
	assert.Equal(t, played, readFile(t, frames)[:len(played)])
}

func TestSIGTERMWaitsForAMatchToEnd(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--grace", "10m")
	m := startMatch(t, 180, s)
	s.signal(syscall.SIGTERM)
	await(t, "the relay to drain", func() bool { return !s.ready() })
	_, err := join(t, s.url(), relay.JoinOptions{Room: "new", Rules: duel})
	assert.ErrorIs(t, err, relay.ErrDraining)
	m.finish()
	s.succeed()
}

func TestAMatchThatOutlastsTheGracePeriodGoesOnAfterTheRestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, "--grace", "100ms")
	m := startMatch(t, matchTicks, s)
	s.signal(syscall.SIGTERM)
	s.succeed()
	restarted := time.Now()
	serve(t, dir, "--listen", s.invite.Host).awaitPlay(restarted, "the restart")
	m.finishResumed()
}

// cluster is two relays and a Redis that saves nothing.
type cluster struct {
	t            *testing.T
	redisPort    string
	redis        *process
	owner, spare *server
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	c, dir := &cluster{t: t, redisPort: freePort(t)}, t.TempDir()
	c.startRedis()
	url := "redis://:hunter2@127.0.0.1:" + c.redisPort
	c.owner = serve(t, dir, "--redis", url, "--grace", "10m")
	c.spare = serve(t, dir, "--redis-file", writeFile(t, "redis", url+"\r\n"))
	c.owner.awaitMetric("stepwire_relays", 2)
	c.spare.awaitMetric("stepwire_relays", 2)
	return c
}

func (c *cluster) startRedis() {
	c.t.Helper()
	c.redis = start(c.t, tool(c.t, "redis-server", "--bind", "127.0.0.1", "--port", c.redisPort,
		"--requirepass", "hunter2", "--save", "", "--dir", c.t.TempDir()))
	awaitPort(c.t, c.redisPort)
}

func TestAnotherRelayTakesOverFromAKilledOwner(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, matchTicks, c.owner, c.spare)
	assert.GreaterOrEqual(t, c.spare.metric("stepwire_redirects_total"), 2.0)
	c.owner.kill()
	c.spare.awaitPlay(time.Now(), "the kill")
	m.finishResumed()
}

func TestAFrozenOwnerGivesUpItsRoomWhenItThaws(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, matchTicks, c.owner)
	c.owner.signal(syscall.SIGSTOP)
	c.spare.awaitPlay(time.Now(), "the freeze")
	c.owner.signal(syscall.SIGCONT)
	c.owner.awaitMetric("stepwire_rooms_lost_total", 1)
	m.finishResumed()
	assert.Zero(t, c.owner.metric("stepwire_rooms"))
}

func TestAMatchOutlivesARestartOfRedisAndCanStillFailOver(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, matchTicks+180, c.owner)
	c.redis.kill()
	await(t, "the relay to miss Redis", func() bool { return !c.owner.ready() })
	_, err := join(t, c.owner.url(), relay.JoinOptions{Room: "new", Rules: duel})
	require.ErrorIs(t, err, relay.ErrStoreDown)
	c.owner.awaitMetric("stepwire_frames_total", c.owner.metric("stepwire_frames_total")+10)

	c.startRedis()
	await(t, "the relays to find Redis", func() bool { return c.owner.ready() && c.spare.ready() })
	assert.Zero(t, c.owner.metric("stepwire_rooms_lost_total"))
	c.owner.kill()
	c.spare.awaitPlay(time.Now(), "the kill")
	m.finishResumed()
}

func TestSIGTERMHandsMatchesToAnotherRelay(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	m := startMatch(t, matchTicks, c.owner)
	c.owner.signal(syscall.SIGTERM)
	c.spare.awaitPlay(time.Now(), "SIGTERM")
	c.owner.succeed()
	m.finishResumed()
}
