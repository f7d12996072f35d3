package service

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
)

func TestThePublicAddressGovernsICECandidates(t *testing.T) {
	lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		return map[string][]netip.Addr{
			"relay.example": {netip.MustParseAddr("::ffff:203.0.113.7"), netip.MustParseAddr("2001:db8::7")},
			"own.example":   {netip.MustParseAddr("127.0.1.1")},
			"localhost":     {netip.MustParseAddr("127.0.0.1")},
		}[host], nil
	}
	for flags, want := range map[string]string{
		"":                                     "[] <nil>",
		"--public 203.0.113.7:9000":            "[203.0.113.7:9000] <nil>",
		"--acme relay.example --listen :443":   "[203.0.113.7:443 [2001:db8::7]:443] <nil>",
		"--public 203.0.113.7 --behind-proxy":  "[203.0.113.7:7777] <nil>",
		"--public 203.0.113.7 --udp-listen :9": "[203.0.113.7:9] <nil>",
		"--public own.example":                 "[] own.example is a loopback address here; see /etc/hosts",

		"--udp-public localhost":                          "[127.0.0.1:7777] <nil>",
		"--udp-public relay.example --listen 127.0.0.1:9": "[203.0.113.7:9 [2001:db8::7]:9] <nil>",
	} {
		var cfg settings.Serve
		_, err := kong.Must(&cfg).Parse(strings.Fields(flags))
		require.NoError(t, err)
		public, err := candidates(t.Context(), cfg.Addresses, lookup)
		assert.Equal(t, want, fmt.Sprint(public, err), flags)
	}
}
