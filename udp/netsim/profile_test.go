package netsim

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ms = time.Millisecond

func TestProfilesParseAndPrintBack(t *testing.T) {
	for text, want := range map[string]Profile{
		"clean":    {Name: "clean", Delay: 30 * ms},
		"loss5":    {Name: "loss5", Delay: 50 * ms, Jitter: 10 * ms, Loss: 0.05},
		"loss20":   {Name: "loss20", Delay: 50 * ms, Jitter: 10 * ms, Loss: 0.2},
		"outage":   {Name: "outage", Delay: 50 * ms, Outage: 0.05, OutageMean: 50 * ms},
		"narrow":   {Name: "narrow", Delay: 50 * ms, Loss: 0.2, Rate: 80_000, Queue: 200 * ms},
		"wander":   {Name: "wander", Delay: 30 * ms, Jitter: 3 * ms, Wander: 40 * ms, Loss: 0.1},
		"delay=0s": {},

		"clean,wander=25ms":       {Name: "clean", Delay: 30 * ms, Wander: 25 * ms},
		"loss5,jitter=0s,loss=7%": {Name: "loss5", Delay: 50 * ms, Loss: 0.07},
		"delay=80ms,jitter=20ms,loss=3%,reorder=1%,duplicate=1%,rate=1mbit": {
			Delay: 80 * ms, Jitter: 20 * ms, Loss: 0.03, Reorder: 0.01, Duplicate: 0.01, Rate: 1e6,
		},
	} {
		got, err := ParseProfile(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, text, got.String())
	}
}

func TestProfilesForgiveCaseAndSpaces(t *testing.T) {
	assert.Equal(t, "loss5,delay=80ms,rate=1500kbit", MustProfile(" Loss5 , DELAY = 80 ms, rate=1.5Mbit/s,\n").String())
}

func TestBadProfilesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                    "use one of clean, loss5",
		"lossy":               "use one of clean, loss5",
		"dely=1ms":            `no setting "dely"`,
		"delay=80":            "with a unit",
		"delay=-1ms":          "from 0 to 1h",
		"loss=0.5":            "such as 3%",
		"loss=101%":           "from 0% to 100%",
		"loss=NaN%":           "from 0% to 100%",
		"rate=1mbps":          "such as 80kbit",
		"delay=1ms,delay=2ms": "given twice",
		"clean,loss5":         "has no value",
		"jitter=5ms":          "exceeds delay",
		"queue=1s":            "needs a bottleneck",
		"wander=5":            "with a unit",
		"delays=":             "give the path",
		"delays=missing":      "open missing",
		"trace=":              "PREFIX.up",
		"trace=missing":       "missing.up",
	} {
		_, err := ParseProfile(text)
		assert.ErrorIs(t, err, ErrProfile, text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func writeTrace(t *testing.T, up, down string) string {
	prefix := filepath.Join(t.TempDir(), "cell")
	require.NoError(t, os.WriteFile(prefix+".up", []byte(up), 0o600))
	require.NoError(t, os.WriteFile(prefix+".down", []byte(down), 0o600))
	return "trace=" + prefix
}

func TestTraceFilesMayComeFromAnyEditor(t *testing.T) {
	text := writeTrace(t, "\ufeff0\r\n\r\n# a gap\r\n 10\t\r\n10", "25\n") + ",delay=20ms"
	p := MustProfile(text)
	assert.Equal(t, slots{0, 10 * ms, 10 * ms}, p.Trace.up)
	assert.Equal(t, 25*ms, p.Trace.Duration())
	assert.Equal(t, text, p.String())
}

func TestBadTracesNameTheLine(t *testing.T) {
	for down, cause := range map[string]string{
		"1\nx\n": "cell.down: line 2", "5\n4\n": "line 2: 4 is earlier", "": "no length", "0\n0\n": "no length",
	} {
		_, err := ParseProfile(writeTrace(t, "1", down))
		assert.ErrorContains(t, err, cause)
	}
}

func TestAProfileOutOfRangeIsRefused(t *testing.T) {
	for _, p := range []Profile{{Loss: 5}, {Outage: math.NaN()}, {Delay: -1}, {Rate: -1}, {Wander: -1}, {Trace: &Trace{}}, {Delays: &Delays{}}} {
		assert.Panics(t, func() { New(1).NewHost("h").SetProfile(p) }, "%#v", p)
		_, err := NewProxy("127.0.0.1:7777", ProxyOptions{Profile: p})
		assert.ErrorIs(t, err, ErrProfile, "%#v", p)
	}
}

func FuzzParseProfile(f *testing.F) {
	f.Add("narrow,queue=1s,outage=0.5%")
	f.Add("delay=80ms,jitter=20ms,loss=3%,reorder=1%,duplicate=1%,rate=1mbit")
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "trace") || strings.Contains(lower, "delays") {
			t.Skip("it would open files")
		}
		if p, err := ParseProfile(text); err == nil {
			require.Equal(t, p.String(), MustProfile(p.String()).String())
			NewLink(p, Up, 1).Send(time.Second, 100)
		}
	})
}

func FuzzParseTrace(f *testing.F) {
	f.Add("0\n5\n5\n")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parseSlots(strings.NewReader(text)); err == nil {
			i := s.first(time.Second)
			require.GreaterOrEqual(t, s.at(i), time.Second)
			require.True(t, i == 0 || s.at(i-1) < time.Second)
		}
	})
}
