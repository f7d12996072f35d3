package origin

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichPagesMayConnect(t *testing.T) {
	for _, c := range []struct {
		pattern string
		yes, no []string
	}{
		{
			"unused.example",
			[]string{"", "https://relay.example:7777", "http://Relay.Example:7777", "https://relay.example"},
			[]string{"null", "https://", "%", "http://relay.example", "https://relay.example:8443", "https://relay.example.net", "https://a.relay.example"},
		},
		{"game.example", []string{"https://game.example", "http://game.example"}, []string{"https://game.example:8443"}},
		{"game.example:443", []string{"https://game.example"}, []string{"http://game.example"}},
		{"HTTPS://game.example:443", []string{"https://game.example"}, []string{"http://game.example:443"}},
		{"http://game.example:80", []string{"http://game.example"}, []string{"https://game.example"}},
		{"*.example:443", []string{"https://a.b.example"}, []string{"https://example", "https://a.example:444"}},
		{"localhost:*", []string{"http://localhost:8080", "http://localhost"}, []string{"http://localhost.example"}},
		{"http://[::1]:8080", []string{"http://[::1]:8080"}, []string{"http://1:8080", "http://[::2]:8080"}},
		{"[2001:DB8:0::7]", []string{"https://[2001:db8::7]"}, []string{"https://b", "https://[2001:db8::7]:81"}},
		{"[::1]:*", []string{"http://[::1]:3000"}, nil},
		{"eu[12].example", []string{"https://eu1.example"}, []string{"https://eu3.example"}},
		{"*", []string{"https://any.example:1", "null"}, nil},
	} {
		for _, origin := range c.yes {
			assert.True(t, Allowed(origin, "relay.example:7777", []string{c.pattern}), "%s under %s", origin, c.pattern)
		}
		for _, origin := range c.no {
			assert.False(t, Allowed(origin, "relay.example:7777", []string{c.pattern}), "%s under %s", origin, c.pattern)
		}
	}
	assert.True(t, Allowed("https://[2001:db8::7]", "[2001:db8::7]:7777", nil))
}

func FuzzAllowed(f *testing.F) {
	f.Add("https://[::1]:1", "[::1]:*")
	f.Fuzz(func(t *testing.T, origin, pattern string) {
		if Allowed(origin, "relay.example", nil) {
			assert.True(t, Allowed(origin, "relay.example", []string{pattern}))
		}
	})
}
