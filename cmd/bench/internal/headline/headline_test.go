package headline

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

func TestTheTableHasAColumnForEachLinkAndEndsWithTheDuels(t *testing.T) {
	result := func(link string, name transport.Name, p99, bytes float64) latency.Result {
		return latency.Result{LinkResult: rig.LinkResult{Link: link, BytesPerS: bytes}, Transport: name, P99Ms: p99, LinkP99Ms: 59}
	}
	cutShort := result("wander", transport.QUIC, 9000, 11_000)
	cutShort.Undelivered, cutShort.AtLeastFromMs = 50, 8000
	got := table([]latency.Result{
		result("loss5", transport.Default, 60, 10_500), result("loss5", transport.QUIC, 177, 10_100),
		result("wander", transport.Default, 90, 13_000), cutShort,
	}, []match.Result{{Ticks: 200}, {Ticks: 200, StalledTicks: 5}, {Ticks: 200, StalledTicks: 1}, {}})

	assert.Equal(t, []string{"", "loss5", "wander"}, got.Columns)
	assert.Equal(t, [][]string{
		{"The link alone, without loss", "59.0 ms", "59.0 ms"},
		{"Stepwire", "60.0 ms, 10.5 kB/s", "90.0 ms, 13.0 kB/s"},
		{"quic", "177 ms, 10.1 kB/s", "≥9000 ms, 11.0 kB/s"},
		{"Ticks stalled in a duel, on UDP / on the WebSocket", "0% / 2.50%", "0.500% / no ticks"},
	}, got.Rows)
}
