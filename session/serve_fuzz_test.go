//go:build !js

package session

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzForwardedFor lets a client say what it likes before our proxy's entry.
func FuzzForwardedFor(f *testing.F) {
	f.Add("203.0.113.9, ::ffff:10.0.0.1")
	f.Fuzz(func(t *testing.T, claimed string) {
		addr := func(header string, trusted bool) netip.Addr {
			return clientAddr(&http.Request{RemoteAddr: "192.0.2.1:1", Header: http.Header{"X-Forwarded-For": {header}}}, trusted).Addr()
		}
		require.True(t, addr(claimed, true).IsValid())
		require.Equal(t, "192.0.2.1", addr(claimed, false).String())
		require.Equal(t, "192.0.2.7", addr(claimed+", 192.0.2.7", true).String())
		require.Equal(t, "192.0.2.7", addr(claimed+",192.0.2.7:50123", true).String())
		require.Equal(t, "2001:db8::7", addr(claimed+", [2001:db8::7]:50123", true).String())
		require.Equal(t, "2001:db8::7", addr(claimed+", [2001:db8::7]", true).String())
		require.Equal(t, "2001:db8::7:80", addr(claimed+", 2001:db8::7:80", true).String())
	})
}
