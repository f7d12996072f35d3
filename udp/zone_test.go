package udp

import (
	"net"
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAZoneIsReadAsANameAndWrittenEitherWay(t *testing.T) {
	devices, err := net.Interfaces()
	require.NoError(t, err)
	require.NotEmpty(t, devices)
	local, name, index := netip.MustParseAddr("fe80::1"), devices[0].Name, uint32(devices[0].Index)

	assert.Equal(t, local.WithZone(name), withZone(local, index))
	assert.Equal(t, index, zoneIndex(local.WithZone(name)))
	assert.Equal(t, index, zoneIndex(local.WithZone(strconv.Itoa(int(index)))))
	assert.Zero(t, testing.AllocsPerRun(100, func() { zoneIndex(withZone(local, index)) }))

	assert.Equal(t, "fe80::1%999999", withZone(local, 999999).String(), "an interface that has gone")
	assert.Zero(t, zoneIndex(local.WithZone("no such interface")))
	for _, global := range []string{"2001:db8::1", "::1", "169.254.0.1"} {
		assert.Equal(t, global, withZone(netip.MustParseAddr(global), index).String())
	}
}
