package intro

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyPlausibleCandidatesArePassedOn(t *testing.T) {
	const home, away = "198.51.100.1", "203.0.113.1"
	for _, c := range []struct {
		candidate, owner, prober string
		want                     bool
	}{
		{home, home, away, true},
		{"192.0.2.1", home, away, false},
		{"2001:db8::1", home, away, true},
		{"192.168.0.2", home, home, true},
		{"192.168.0.2", home, away, false},
		{"100.64.0.2", home, away, false},
		{"fd00::2", home, away, false},
		{"192.168.0.2", "192.168.0.2", "192.168.0.3", true},
		{"192.168.0.2", "192.168.0.2", away, false},
		{"127.0.0.1", "127.0.0.1", "127.0.0.1", true},
		{"127.0.0.1", home, home, false},
		{"169.254.0.1", home, home, false},
		{"224.0.0.1", home, home, false},
		{"2001:db8::1%eth0", home, away, false},
	} {
		ip := netip.MustParseAddr
		assert.Equal(t, c.want, plausible(ip(c.candidate), ip(c.owner), ip(c.prober)), "%+v", c)
	}
}
