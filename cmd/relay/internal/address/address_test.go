package address

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPublicAddressesAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]HostPort{
		"203.0.113.7":          {"203.0.113.7", 0},
		"\t203.0.113.7:443\r":  {"203.0.113.7", 443},
		"2001:DB8::1":          {"2001:db8::1", 0},
		"[2001:db8::1]":        {"2001:db8::1", 0},
		"[2001:db8::1]:9":      {"2001:db8::1", 9},
		"Relay.Example.com.":   {"relay.example.com", 0},
		"bücher.example:65535": {"xn--bcher-kva.example", 65535},
	} {
		got, err := ParsePublic(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", ":7777", "7777", "0.0.0.0", "[::]:1", "https://example.com", "203.0.113", "203.0.113.300",
		"a\xc3", "a b", "a;b", "a..b", "example.com:", "example.com:65536", "fe80::1%eth0"} {
		_, err := ParsePublic(text)
		assert.Error(t, err, text)
	}
}

func TestAListenAddressNeedsAPort(t *testing.T) {
	for text, want := range map[string]string{"7777": ":7777", ":0": ":0", "[::1]:5": "[::1]:5", "localhost:5": "localhost:5"} {
		got, err := ParseListen(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.String())
	}
	for _, text := range []string{"", "127.0.0.1", "::1", ":http", ":70000"} {
		_, err := ParseListen(text)
		assert.Error(t, err, text)
	}
}

func TestThePublicSettingWinsOverTheListenAddress(t *testing.T) {
	listen := HostPort{"127.0.0.1", 7777}
	assert.Equal(t, listen, Advertised(HostPort{}, listen))
	assert.Equal(t, HostPort{"a.example", 7777}, Advertised(HostPort{Host: "a.example"}, listen))
	assert.Equal(t, HostPort{"a.example", 443}, Advertised(HostPort{"a.example", 443}, listen))
}

func TestTheAddressThatMostPlayersCanReachIsChosen(t *testing.T) {
	for list, want := range map[string]string{
		"127.0.0.1 10.0.0.5 203.0.113.7 2001:db8::1": "203.0.113.7",
		"127.0.0.1 2001:db8::1 10.0.0.5 172.17.0.1":  "10.0.0.5",
		"::1 fe80::1 fd00::1 2001:db8::1":            "2001:db8::1",
		"::1 fe80::1 169.254.0.9":                    "127.0.0.1",
	} {
		var own []netip.Addr
		for s := range strings.FieldsSeq(list) {
			own = append(own, netip.MustParseAddr(s))
		}
		assert.Equal(t, want, best(own, false).String())
		assert.True(t, best(own, true).Is4())
	}
}

func TestPrivateAddressesAreRecognised(t *testing.T) {
	for host, want := range map[string]bool{
		"10.1.2.3": true, "100.64.0.1": true, "fd00::1": true, "localhost": true, "::1": true,
		"203.0.113.7": false, "2001:db8::1": false, "relay.example.com": false,
	} {
		assert.Equal(t, want, HostPort{Host: host}.Private(), host)
	}
}

func FuzzAPublicAddressSurvivesPrinting(f *testing.F) {
	f.Add("bücher.example:1")
	f.Add("[::ffff:1.2.3.4]")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParsePublic(text)
		if err != nil {
			return
		}
		again, err := ParsePublic(a.String())
		require.NoError(t, err)
		assert.Equal(t, a, again)
		assert.Regexp(t, `^[a-z0-9.:-]+$`, a.Host)
	})
}

func FuzzAListenAddressAndADomainSurvivePrinting(f *testing.F) {
	f.Add("7777")
	f.Add("[fe80::1%eth0]:0")
	f.Add("Bücher.example.")
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := ParseListen(text); err == nil {
			again, err := ParseListen(a.String())
			require.NoError(t, err)
			assert.Equal(t, a, again)
		}
		if name, err := ParseDomain(text); err == nil {
			again, err := ParseDomain(name)
			require.NoError(t, err)
			assert.Equal(t, name, again)
		}
	})
}
