//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// releases lists every release, oldest first. None is ever removed.
var releases = []*build{
	{commit: "f4b69534144a4928f32c74db11735c89228a1309"},
}

// eachRelease runs a test for each release whose commit this clone has.
func eachRelease(t *testing.T, test func(t *testing.T, old *build)) {
	t.Parallel()
	for _, old := range releases {
		t.Run(old.commit[:7], func(t *testing.T) {
			t.Parallel()
			out, err := cmdtest.Tool(t, "git", "-C", moduleRoot, "cat-file", "-e", old.commit+"^{commit}").CombinedOutput()
			if err != nil {
				cmdtest.Lacks(t, fmt.Sprintf("a clone with its whole history (git says %q)", bytes.TrimSpace(out)))
			}
			test(t, old)
		})
	}
}

// understoodAll checks that a relay has had no message that it could not read,
// and has seen no player's state differ.
func (s *server) understoodAll() {
	s.T.Helper()
	_, metrics := s.get("/metrics")
	assert.Contains(s.T, metrics, "\nstepwire_bad_messages_total 0\n")
	assert.Contains(s.T, metrics, "\nstepwire_desyncs_total 0\n")
}

func TestAReleasesClientsPlayOnTodaysRelay(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) {
		s := today.serve(t, t.TempDir())
		startMatchOf(t, []*build{old}, s).finish()
		s.understoodAll()
	})
}

func TestTodaysClientsPlayOnAReleasesRelay(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) {
		s := old.serve(t, t.TempDir())
		startMatchOf(t, []*build{today}, s).finish()
		s.understoodAll()
	})
}

// A release's two ends were both pion's, and today's server has an SCTP of its own.
func TestDataChannelsOpenBetweenAReleaseAndToday(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) {
		for _, ends := range []struct{ client, relay *build }{{old, today}, {today, old}} {
			s := ends.relay.serve(t, t.TempDir())
			frames := filepath.Join(t.TempDir(), "frames")
			b := bot{Process: ends.client.arena(t, "bot", s.url(), "--room", "friday", "--players", "1",
				"--path", "webrtc", "--frames", frames), framesFile: frames}
			// A connection counts as webrtc only while its probes come back by the channel.
			const onChannel = `stepwire_connections{path="webrtc"}`
			s.awaitMetric(onChannel, 1)
			opened := len(b.frames())
			b.Await("the bot to play on", func() bool { return len(b.frames()) >= opened+180 })
			s.awaitMetric(onChannel, 1)
			b.Signal(os.Interrupt)
			b.Succeed()
			s.understoodAll()
		}
	})
}

func TestAReleasesRelaySaysThatItLacksTheNewWaysIn(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) {
		s := old.serve(t, t.TempDir())
		_, listErr := relay.List(t.Context(), s.url(), relay.ListOptions{Dial: session.DialOptions{Timeout: cmdtest.Patience}})
		failures := []error{listErr}
		for _, opts := range []relay.JoinOptions{
			{Mode: relay.QuickMatch}, {Mode: relay.Create}, {Mode: relay.Create, Room: "friday"},
			{Mode: relay.JoinOnly, Room: "friday"}, {Room: "friday", Listed: true},
		} {
			opts.Rules = duel
			_, err := join(t, s.url(), opts)
			failures = append(failures, err)
		}
		for _, err := range failures {
			assert.ErrorIs(t, err, session.ErrVersion)
			assert.ErrorContains(t, err, "upgrade it")
		}
	})
}

// In the tests below, clients of both builds share a room, first on one build's
// relay and then on the other's.

func TestAMatchSurvivesAnUpgradeFromAReleaseOnTheSameStateDirectory(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) {
		dir := t.TempDir()
		before := old.serve(t, dir, fixedPort(t), "--grace", "100ms")
		m := startMatchOf(t, []*build{old, today}, before)
		before.understoodAll()
		before.Signal(syscall.SIGTERM)
		before.Succeed()

		upgraded := time.Now()
		after := before.restart(dir)
		assert.Equal(t, before.invite, after.invite)
		after.awaitPlay(upgraded, "the upgrade")
		m.finishResumed()
		after.understoodAll()
	})
}

func TestAMatchSurvivesAnUpgradeFromAReleaseOnTheSameRedis(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) { handOver(t, old, today) })
}

// Halfway through the upgrade of a cluster, a room can move either way.
func TestAMatchMovesToAReleasesRelayOnTheSameRedis(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) { handOver(t, today, old) })
}

func handOver(t *testing.T, from, to *build) {
	c := startClusterOf(t, from, to)
	// The second relay redirects a bot of each build to the first.
	m := startMatchOf(t, []*build{from, from, to, to}, c.owner, c.spare)
	c.owner.understoodAll()
	c.owner.Signal(syscall.SIGTERM)
	c.spare.awaitPlay(time.Now(), "SIGTERM")
	c.owner.Succeed()
	m.finishResumed()
	c.spare.understoodAll()
	assert.NotContains(t, c.spare.Stderr(), "rebuilding from the players alone", "it could not read the stored match")
}

func TestACMEAccountsAndCertificatesCarryOverBothWays(t *testing.T) {
	eachRelease(t, func(t *testing.T, old *build) {
		dir, port := t.TempDir(), cmdtest.FreePort(t)
		ca := startPebble(t, cmdtest.FreePort(t), port)
		serial := func(b *build) string {
			s := b.serve(t, dir, append(ca.flags, "--listen", "127.0.0.1:"+port, "--acme-http", "off")...)
			defer s.Kill()
			cmdtest.Await(t, "a certificate", s.ready)
			return served(t, "127.0.0.1:"+port, ca.client).SerialNumber.String()
		}
		first := serial(old)
		assert.Equal(t, first, serial(today))

		saved, err := filepath.Glob(filepath.Join(dir, "acme", "*", "relay.test"))
		require.NoError(t, err)
		require.NoError(t, os.Remove(saved[0]))
		second := serial(today)
		assert.NotEqual(t, first, second)
		assert.Equal(t, second, serial(old))
		assert.Equal(t, 1, strings.Count(ca.Stdout(), "accounts in memory"), "accounts opened")
	})
}
