package session

import (
	"encoding/hex"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The transaction and addresses of RFC 5769, sections 2.2 and 2.3.
func TestSTUNAnswersMatchTheStandardsVectors(t *testing.T) {
	id, err := hex.DecodeString("b7e7a701bc34d686fa87dfae")
	require.NoError(t, err)
	for addr, attribute := range map[string]string{
		"192.0.2.1:32853": "002000080001a147e112a643",
		"[2001:db8:1234:5678:11:2233:4455:6677]:32853": "002000140002a1470113a9faa5d3f179bc25f4b5bed2b9d9",
	} {
		answer := stunSuccess(nil, stunID(id), netip.MustParseAddrPort(addr))
		assert.Equal(t, attribute, hex.EncodeToString(answer[stunHeaderSize:]))
		m, ok := parseSTUN(answer, stunBindingSuccess)
		require.True(t, ok)
		assert.Equal(t, addr, m.mapped().String())
	}
}

func FuzzSTUN(f *testing.F) {
	f.Add(stunSuccess(nil, stunID{1}, netip.MustParseAddrPort("192.0.2.1:1")))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		if m, ok := parseSTUN(datagram, stunBindingSuccess); ok && m.mapped().IsValid() {
			again := stunMessage(stunSuccess(nil, m.id(), m.mapped()))
			require.Equal(t, m.mapped(), again.mapped())
		}
	})
}
