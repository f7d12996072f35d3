package limit

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var start = time.Unix(1000, 0)

func numbered(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
}

func TestOneSubscriberIsOneSource(t *testing.T) {
	l := NewLogins(1)
	for _, try := range []struct {
		addr string
		want bool
	}{
		{"192.0.2.1", true}, {"::ffff:192.0.2.1", false}, {"192.0.2.2", true},
		{"2001:db8::1", true}, {"2001:db8::2", false}, {"2001:db8:0:1::1", true},
		{"fe80::1%lan", true}, {"fe80::2%wan", false},
	} {
		assert.Equal(t, try.want, l.Allow(start, netip.MustParseAddr(try.addr)), try.addr)
	}
}

func TestSourcesPastTheTableShareOneRateUntilItIsSwept(t *testing.T) {
	l := NewLogins(1)
	for n := range maxSources + 1 {
		require.True(t, l.Allow(start, numbered(n)))
	}
	assert.False(t, l.Allow(start, numbered(maxSources+1)))
	assert.True(t, l.Allow(start.Add(2*time.Minute), numbered(maxSources+1)))
	assert.Len(t, l.rates, 1)
}

func TestPendingLoginsAreLimitedInAllAndForEachSource(t *testing.T) {
	l := NewLogins(1)
	for n := range MaxPending {
		require.True(t, l.Enter(numbered(n/maxPendingPerSource)))
		if n == maxPendingPerSource {
			assert.False(t, l.Enter(numbered(0)))
		}
	}
	assert.False(t, l.Enter(numbered(99)))
	l.Leave(numbered(0))
	assert.True(t, l.Enter(numbered(99)))
	l.Leave(numbered(99))
	assert.NotContains(t, l.pending, source(numbered(99)))
}

func TestTrafficDropsDatagramsAndDelaysControlMessages(t *testing.T) {
	traffic := NewTraffic(2, 1<<20)
	assert.Equal(t, []bool{true, true, false}, []bool{traffic.Allow(start, 1), traffic.Allow(start, 1), traffic.Allow(start, 1)})
	assert.Equal(t, time.Second/2, traffic.Charge(start, 1))

	var unlimited *Traffic
	assert.True(t, unlimited.Allow(start, 1<<30))
	assert.Zero(t, unlimited.Charge(start, 1<<30))
}
