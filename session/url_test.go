package session

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var somePin = strings.Repeat("A", 43)

func TestURLsAsPeoplePasteThem(t *testing.T) {
	for text, want := range map[string]URL{
		"stepwire://k@example.com:1/" + somePin:                       {Host: "example.com:1", Key: "k", Fingerprint: somePin},
		"\ufeff stepwire://k@example.com:1/\r\n  " + somePin + "/ \n": {Host: "example.com:1", Key: "k", Fingerprint: somePin},
		"stepwire://k@example.com:1/" + somePin + "?later=1":          {Host: "example.com:1", Key: "k", Fingerprint: somePin},
		"STEPWIRE://example.com/":                                     {Host: "example.com:7777"},
		"stepwire+plain://[::1]:9":                                    {Host: "[::1]:9", Plain: true},
		"stepwire://[fe80::1%eth0]:9":                                 {Host: "[fe80::1%eth0]:9"},
		"stepwire://%5Bfe80::1%25eth0%5D:9":                           {Host: "[fe80::1%eth0]:9"},
		"stepwire://[fe80::1%3]":                                      {Host: "[fe80::1%3]:7777"},
		"stepwire://[fe80::1%25]":                                     {Host: "[fe80::1%25]:7777"},
		"stepwire://a%20b%40@%5B::1%5D":                               {Host: "[::1]:7777", Key: "a b@"},
	} {
		got, err := ParseURL(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
		assert.Regexp(t, `^[-+:/@%.\w]+$`, got.String(), "nothing for a shell to expand")
	}
}

func TestABadURLNamesItsFaultAndNotItsKey(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "must start with",
		"https://hunter2@example.com":             "must start with",
		"stepwire://hunter2@":                     "needs a host",
		"stepwire://hunter2@::1":                  "needs a host",
		"stepwire://hunter2@host?x":               "needs a host",
		"stepwire://hunter2@host:70000":           "70000",
		"stepwire://hunter2%@host":                "stray %",
		"stepwire://hunter2@host/" + somePin[:40]: "fingerprint",
	} {
		_, err := ParseURL(text)
		require.ErrorIs(t, err, ErrBadURL, text)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzURL(f *testing.F) {
	f.Add("stepwire://k%20@[::1]:1/" + somePin)
	f.Add("stepwire://[fe80::1%25]:1")
	f.Add("stepwire+plain://example.com")
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := ParseURL(text); err == nil {
			again, err := ParseURL(u.String())
			require.NoError(t, err)
			require.Equal(t, u, again)
		}
	})
}
