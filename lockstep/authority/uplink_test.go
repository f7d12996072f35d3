package authority_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

// A thinLink claims to carry so many bytes a second.
type thinLink struct {
	lockstep.Link
	rate int
}

func (l thinLink) Throughput() (available int, accepted uint64) { return l.rate, 0 }

func TestBundlesAreSpacedToFitAThinLinkAndLoseNoInput(t *testing.T) {
	const steps, roundTrip = 600, 20
	for rate, want := range map[int]int{0: steps, 100_000: steps, 16_000: steps / 2, 100: steps / 4} {
		var up, down pipe.Pipe
		host := must(authority.NewHost(authority.HostConfig{InputSize: 16}))
		seat := host.Join(&down, new(body).Save)
		client := must(authority.NewClient(thinLink{&up, rate}, new(body), authority.ClientConfig{InputSize: 16}))
		var states [][]pipe.Message
		bundles := 0
		for tick := range steps {
			input := make([]byte, 16)
			for i := range 10 {
				input[i] = byte(tick)
			}
			require.NoError(t, client.Step(input))
			bundles += len(up.Messages)
			require.NoError(t, up.Drain(seat))
			seat.Next()
			require.NoError(t, host.Publish(lockstep.Tick(tick)))
			states = append(states, down.Take())
			if tick >= roundTrip {
				for _, m := range states[tick-roundTrip] {
					require.NoError(t, m.To(client))
				}
			}
		}
		assert.InEpsilon(t, want, bundles, 0.15, "%d bytes a second", rate)
		assert.Zero(t, seat.Stats().Skipped+seat.Stats().Forced, "%d bytes a second", rate)
	}
}
