package netsim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeDelays(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "Round Trips.txt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return "delays=" + path
}

// delayAt sends a packet on a link that loses none.
func delayAt(l *Link, now time.Duration) time.Duration { return l.Send(now, 100).At[0] - now }

func TestBothDirectionsPlayHalfOfEachRoundTripFromWhereTheSeedSays(t *testing.T) {
	p := MustProfile("clean," + writeDelays(t, "20\n22\n24\n26\n"))
	starts := map[time.Duration]bool{}
	for seed := range uint64(30) {
		up, down := NewLink(p, Up, seed), NewLink(p, Down, seed)
		first := delayAt(up, 0)
		starts[first] = true
		for now := time.Duration(0); now < time.Second; now += 10 * ms {
			played := int(now / (60 * ms))
			want := 10*ms + (first-10*ms+time.Duration(played)*ms)%(4*ms)
			require.Equal(t, want, delayAt(up, now))
			require.Equal(t, want, delayAt(down, now))
		}
	}
	assert.Len(t, starts, 4)
}

func TestAFallInRecordedDelayKeepsPacketsInOrder(t *testing.T) {
	l := NewLink(MustProfile(writeDelays(t, "400\n20\n")+",jitter=15ms"), Up, 1)
	var last time.Duration
	for now := time.Duration(0); now < time.Second; now += ms {
		at := l.Send(now, 100).At[0]
		require.GreaterOrEqual(t, at, max(last, now))
		last = at
	}
}

func TestDelayFilesMayComeFromAnyEditor(t *testing.T) {
	text := "loss5," + writeDelays(t, "\ufeff# ping\r\n48\r\n\r\n 48.5\t# fast\r\n1e2")
	p := MustProfile(text)
	assert.Equal(t, []time.Duration{48 * ms, 48500 * time.Microsecond, 100 * ms}, p.Delays.roundTrips)
	assert.Equal(t, text, p.String())
}

func TestRecordingsMayBeInUTF16WithCREndings(t *testing.T) {
	const text = "\xff\xfe4\x008\x00\r\x005\x000\x00\r\x00"
	assert.Equal(t, []time.Duration{48 * ms, 50 * ms}, MustProfile(writeDelays(t, text)).Delays.roundTrips)
	assert.Equal(t, slots{48 * ms, 50 * ms}, MustProfile(writeTrace(t, text, text)).Trace.up)
}

func TestBadDelaysNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"1\n48,5\n":  `Round Trips.txt: line 2: "48,5" is not a round trip`,
		"NaN":        "line 1",
		"5\n\n-1":    "line 3: -1 ms",
		"Inf":        "to an hour",
		"# nothing?": "no round trips",
	} {
		_, err := ParseProfile(writeDelays(t, text))
		assert.ErrorIs(t, err, ErrProfile, text)
		assert.ErrorContains(t, err, cause, text)
	}
	_, err := ParseProfile("delay=5ms," + writeDelays(t, "48"))
	assert.ErrorContains(t, err, "give only one")
}

func TestASpreadsheetsErrorIsNotAComment(t *testing.T) {
	for _, cell := range []string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#WERT!", "#Н/Д"} {
		text := "48\r\n" + cell + "\r\n50\r\n"
		for _, profile := range []string{writeDelays(t, text), writeTrace(t, text, "25")} {
			_, err := ParseProfile(profile)
			assert.ErrorContains(t, err, `line 2: "`+cell+`" is a spreadsheet's error`)
		}
	}
	p := MustProfile(writeDelays(t, "#RTT\n#ms/ping\n#####\n# N/A\n48 #N/A\n"))
	assert.Equal(t, []time.Duration{48 * ms}, p.Delays.roundTrips)
}

func FuzzParseDelays(f *testing.F) {
	f.Add("48\n50.5 # slow\n")
	f.Fuzz(func(t *testing.T, text string) {
		if roundTrips, err := parseRoundTrips(strings.NewReader(text)); err == nil {
			delay := delayAt(NewLink(Profile{Delays: &Delays{roundTrips: roundTrips}}, Up, 1), time.Second)
			require.LessOrEqual(t, delay, maxRoundTrip/2)
		}
	})
}
