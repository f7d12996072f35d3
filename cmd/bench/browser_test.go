package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

func TestAPageIsMeasuredInABrowser(t *testing.T) {
	t.Parallel()
	cmdtest.Tool(t, "chromium")
	type fields struct {
		latencyFields
		Browser string
		Duel    struct{ Players int }
	}
	results := measure[fields](t, "browser --link clean --clients 1 --warmup 0s --duration 1s --patience 1m")
	require.Len(t, results, 1)
	r := results[0]
	assert.Equal(t, "chromium", r.Browser)
	assert.Equal(t, "webrtc", r.Transport)
	assert.Equal(t, 120, r.Messages)
	assert.Zero(t, r.Undelivered)
	assert.GreaterOrEqual(t, r.P50, 28.0, "the link's delay, less the error of the page's clock")
	assert.Positive(t, r.Bytes)
	assert.Equal(t, 2, r.Duel.Players)
}

func TestAMissingBrowserIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	status, _, stderr := bench(t.Context(), "browser --browser firefox")
	assert.Equal(t, cli.Failed, status)
	assert.Contains(t, stderr, "apt-get install firefox-esr")
}
