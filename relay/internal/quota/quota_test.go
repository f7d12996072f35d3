package quota

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEachSourceAndAllTogetherHaveALimit(t *testing.T) {
	q, now := New(time.Second, 1, 3), time.Unix(1e9, 0)
	spend := func(addr string) error { return q.Spend(now, netip.MustParseAddr(addr)) }
	assert.NoError(t, spend("192.0.2.1"))
	assert.ErrorContains(t, spend("::ffff:192.0.2.1"), "one address is 1 in 1s")
	assert.NoError(t, spend("2001:db8::1"))
	assert.Error(t, spend("2001:db8::2"), "the same /64")
	assert.NoError(t, spend("192.0.2.2"), "refusals cost the others nothing")
	assert.ErrorContains(t, spend("192.0.2.3"), "the relay's limit is 3")
	now = now.Add(time.Second)
	assert.NoError(t, spend("192.0.2.1"))
}
