package transport

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/ack"
)

func TestNumbersInANameAreSettings(t *testing.T) {
	for name, want := range map[Name]Transport{
		"fixed-5+2":   stepwire{path: Default, redundancy: ack.Redundancy{Mode: ack.Fixed, Repeats: 5, Echoes: 2}},
		"kcp-fec-1+3": kcpTransport{fec{data: 1, parity: 3}},
		KCPWithFEC:    kcpTransport{fec{data: 2, parity: 2}},
	} {
		got, err := Named(name, 16)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, name := range []Name{"fixed-5", "fixed-5+2x", "fixed--1+0", "fixed-99+0", "kcp-fec-0+2", "kcp-fec-1+300"} {
		_, err := Named(name, 16)
		assert.ErrorContains(t, err, string(name))
	}
}
