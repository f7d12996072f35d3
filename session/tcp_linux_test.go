package session

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCongestionControlInForceIsReported(t *testing.T) {
	fallback, err := os.ReadFile("/proc/sys/net/ipv4/tcp_congestion_control")
	require.NoError(t, err)
	// Every kernel lets any program choose reno.
	for asked, want := range map[string]struct {
		name     string
		warnings int
	}{"reno": {"reno", 0}, "missing": {strings.TrimSpace(string(fallback)), 1}} {
		var serverLog, clientLog strings.Builder
		options := func(log *strings.Builder, s system) Options {
			return Options{Network: s, Logger: slog.New(slog.NewTextHandler(log, nil))}
		}
		sockets := ListenOptions{Plain: true}
		require.NoError(t, sockets.complete())
		l, err := Listen("127.0.0.1:0", ListenOptions{Plain: true, Options: options(&serverLog, system{server: serveWith(&sockets), congestion: asked})})
		require.NoError(t, err)
		client, err := Dial(t.Context(), l.URL().String(), DialOptions{Options: options(&clientLog, system{client: new(DialOptions), congestion: asked})})
		require.NoError(t, err)
		server, err := l.Accept(t.Context())
		require.NoError(t, err)
		client.NetworkChanged()
		require.Eventually(t, func() bool { return client.Stats().Resumes == 1 }, time.Minute, time.Millisecond)

		assert.Equal(t, want.name, l.Stats().TCPCongestion)
		assert.Equal(t, want.name, server.Stats().TCPCongestion)
		assert.Equal(t, want.name, client.Stats().TCPCongestion)
		require.NoError(t, client.Close(t.Context(), ""))
		require.NoError(t, l.Close())
		assert.Equal(t, want.warnings, strings.Count(serverLog.String(), "modprobe tcp_bbr"), asked)
		assert.Equal(t, want.warnings, strings.Count(clientLog.String(), "modprobe tcp_bbr"), asked)
	}
}
