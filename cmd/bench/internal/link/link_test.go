package link

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp/netsim"
)

func TestNetemIsRefusedADelayThatMoves(t *testing.T) {
	file := filepath.Join(t.TempDir(), "delays")
	require.NoError(t, os.WriteFile(file, []byte("40\n"), 0o600))
	assert.ErrorContains(t, CheckNetem(netsim.MustProfile("delays="+file)), "recorded delays")
	assert.ErrorContains(t, CheckNetem(netsim.MustProfile("clean,wander=1ms")), "wander")
	assert.NoError(t, CheckNetem(netsim.MustProfile("loss20")))
}

func TestALinksOwnDelayLeavesOutLossAndQueues(t *testing.T) {
	own := Config{Profile: netsim.MustProfile("narrow,jitter=10ms"), Lines: 2}.OwnDelay(time.Second, 11*time.Second, 20*time.Millisecond)
	assert.Len(t, own, 2*2*500)
	assert.InDelta(t, 40, own.Ms(0), 0.1)
	assert.InDelta(t, 59.8, own.Ms(0.99), 0.2)
	assert.InDelta(t, 50, own.MeanMs(), 0.5)
}
