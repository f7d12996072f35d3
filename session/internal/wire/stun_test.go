package wire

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
		answer := STUNAnswer{ID: STUNID(id), Mapped: netip.MustParseAddrPort(addr)}
		datagram := answer.Append(nil)
		assert.Equal(t, attribute, hex.EncodeToString(datagram[stunHeader:]))
		parsed, ok := ParseSTUNAnswer(datagram)
		require.True(t, ok)
		assert.Equal(t, answer, parsed)
	}
}

func TestASTUNRequestIsNotAnAnswer(t *testing.T) {
	request := STUNRequest{ID: STUNID{1, 2}}
	parsed, ok := ParseSTUNRequest(request.Append(nil))
	assert.True(t, ok)
	assert.Equal(t, request, parsed)
	_, ok = ParseSTUNAnswer(request.Append(nil))
	assert.False(t, ok)
}

func FuzzSTUN(f *testing.F) {
	f.Add(STUNAnswer{ID: STUNID{1}, Mapped: netip.MustParseAddrPort("192.0.2.1:1")}.Append(nil))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		if answer, ok := ParseSTUNAnswer(datagram); ok && answer.Mapped.IsValid() {
			again, _ := ParseSTUNAnswer(answer.Append(nil))
			require.Equal(t, answer, again)
		}
	})
}
