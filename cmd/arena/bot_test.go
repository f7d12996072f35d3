package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestBotsAgreeOnEveryPath(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for path, inUse := range map[string]string{"auto": "udp", "udp": "udp", "websocket": "websocket", "hybrid": "hybrid", "dtls": "dtls", "webrtc": "webrtc"} {
		tests[path] = func(t *testing.T) {
			v := newVenue(t)
			args := []string{"--path", path, "--late", "wait", "--ticks", "150"}
			a, b := v.bot(v.url, args...), v.bot(v.url, args...)
			results := v.requireAgreement(150, a, b)
			assert.ElementsMatch(t, []int{0, 1}, []int{results[0].Seat, results[1].Seat})
			assert.Equal(t, inUse, results[0].Path)
			assert.Equal(t, a.frames(), b.frames())
			assert.NotRegexp(t, `[*-]`, strings.Join(a.frames(), "\n"), "every input is a real one")
		}
	}
	together(t, tests)
}

func TestABotWithCostlyStepsAgreesAndReportsTheCost(t *testing.T) {
	t.Parallel()
	v := newVenue(t)
	results := v.requireAgreement(60, v.bot(v.url, "--ticks", "60", "--step-cost", "2ms"), v.bot(v.url, "--ticks", "60"))
	assert.GreaterOrEqual(t, results[0].StepCost, 2.0)
}

func TestOnlyBotsThatBothAskGetADirectPath(t *testing.T) {
	t.Parallel()
	v := newVenue(t)
	bot := func(args ...string) *bot {
		_, url := v.proxy()
		return v.bot(url, append(args, "--players", "3", "--ticks", "240")...)
	}
	results := v.requireAgreement(240, bot("--direct"), bot("--direct"), bot())
	assert.Equal(t, []bool{true, true, false}, []bool{results[0].Direct, results[1].Direct, results[2].Direct})
}

func TestAMatchSurvivesItsNetwork(t *testing.T) {
	noUDP := netsim.Faults{BlockUDP: netsim.Both}
	together(t, map[string]func(*testing.T){
		"UDP blocked from the start": func(t *testing.T) {
			v := newVenue(t)
			link, url := v.proxy()
			link.SetFaults(noUDP)
			results := v.requireAgreement(150, v.bot(url, "--ticks", "150"), v.bot(v.url, "--ticks", "150"))
			assert.Equal(t, "websocket", results[0].Path)
		},
		"UDP blocked in mid-match": func(t *testing.T) {
			v := newVenue(t)
			link, url := v.proxy()
			a, b := v.bot(url, "--ticks", "420"), v.bot(v.url, "--ticks", "420")
			a.Await("UDP", func() bool { return link.Stats().Down.Datagrams > 60 })
			link.SetFaults(noUDP)
			assert.Equal(t, "websocket", v.requireAgreement(420, a, b)[0].Path)
		},
		"a total outage of 5 s": func(t *testing.T) {
			v := newVenue(t)
			link, url := v.proxy()
			a, b := v.bot(url, "--seat", "0", "--ticks", "660"), v.bot(v.url, "--seat", "1", "--ticks", "660")
			a.awaitFrames(30)
			link.SetFaults(netsim.Blackout())
			b.awaitFrames(len(b.frames()) + 5*60) // the other plays on
			link.SetFaults(netsim.Faults{})
			assert.Greater(t, v.requireAgreement(660, a, b)[0].Forced, 4*60)
		},
	})
}

func TestComingAndGoing(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"a killed bot takes its seat back": func(t *testing.T) { killAndRestart(t, "--seat", "1") },
		"even one that named no seat":      func(t *testing.T) { killAndRestart(t) },
		"a late spectator records a replay": func(t *testing.T) {
			v := newVenue(t)
			args := []string{"--players", "3", "--ticks", "300"}
			a, b, c := v.bot(v.url, args...), v.bot(v.url, args...), v.bot(v.url, args...)
			a.awaitFrames(60)
			file := filepath.Join(v.dir, "late.replay")
			watched := v.requireAgreement(300, v.bot(v.url, "--spectate", "--ticks", "300", "--record", file), a, b, c)[0]
			assert.Equal(t, -1, watched.Seat)
			status, stdout, stderr := arena(t, "replay", file, "--json")
			require.Zero(t, status, stderr)
			assert.Equal(t, watched.Hash, decode[result](t, stdout).Hash)
		},
		"Ctrl-C gives up the seat": func(t *testing.T) {
			if runtime.GOOS == "windows" {
				t.Skip("Windows cannot send an interrupt to one process")
			}
			v := newVenue(t)
			stays, leaves := v.bot(v.url, "--seat", "0"), v.bot(v.url, "--seat", "1")
			leaves.awaitFrames(20)
			leaves.Signal(os.Interrupt)
			assert.GreaterOrEqual(t, leaves.finish().Ticks, 20)
			stays.Await("an empty seat", func() bool { return strings.Contains(strings.Join(stays.frames(), "\n"), " -") })
			v.bot(v.url, "--seat", "1").awaitFrames(1)
		},
	})
}

func killAndRestart(t *testing.T, args ...string) {
	v := newVenue(t)
	other := v.bot(v.url, "--seat", "0", "--ticks", "420")
	other.Await("its seat", func() bool { return v.server.Stats().Players == 1 })
	// The proxy swallows the news of the death, as when a machine loses power.
	link, url := v.proxy()
	args = append(args, "--ticks", "420")
	first := v.bot(url, args...)
	first.awaitFrames(30)
	link.SetFaults(netsim.Blackout())
	first.Kill()
	again := v.bot(v.url, args...)
	assert.Equal(t, 1, v.requireAgreement(420, again, other)[0].Seat)
	assert.Regexp(t, `(?m) [0-9a-f]{12}$`, strings.Join(other.frames()[300:], "\n"), "its inputs count again")
}

func TestARefusalNamesItsCauseAndHarmsNothing(t *testing.T) {
	t.Parallel()
	v := newVenue(t)
	a, b := v.bot(v.url, "--seat", "0"), v.bot(v.url, "--seat", "1")
	a.awaitFrames(1)
	wrongKey := v.server.URL()
	wrongKey.Key = "wrong"
	kept := cmdtest.WriteFile(t, "kept.replay", "an earlier match")
	for cause, refused := range map[string]*bot{
		"full":   v.bot(v.url, "--record", kept),
		"seat 1": v.bot(v.url, "--seat", "1"),
		"not 4":  v.bot(v.url, "--players", "4"),
		"key":    v.bot(wrongKey.String()),
	} {
		assert.Equal(t, 1, refused.Wait(), cause)
		assert.Contains(t, decode[result](t, refused.Stdout()).Error, cause)
		assert.NoFileExists(t, refused.framesFile)
	}
	assert.Equal(t, "an earlier match", cmdtest.ReadFile(t, kept))
	b.awaitFrames(len(b.frames()) + 10)
}
