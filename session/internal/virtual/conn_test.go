package virtual

import (
	"net"
	"net/netip"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp"
)

func TestConnRepliesFromTheAddressThatWasReached(t *testing.T) {
	var sent udp.Packet
	c := NewConn(netip.MustParseAddrPort("0.0.0.0:7777"), func(p udp.Packet) { sent = p }, 1)
	request := udp.Packet{Data: []byte("ping"), Remote: netip.MustParseAddrPort("192.0.2.9:5"), Local: netip.MustParseAddr("192.0.2.2")}
	require.True(t, c.Deliver(request))
	copy(request.Data, "pong")

	buf := make([]byte, 10)
	n, from, err := c.ReadFrom(buf)
	require.NoError(t, err)
	assert.Equal(t, "ping", string(buf[:n]))
	_, err = c.WriteTo([]byte("pong"), from)
	require.NoError(t, err)
	assert.Equal(t, request, sent)
}

func TestConnIsBounded(t *testing.T) {
	c := NewConn(netip.AddrPort{}, nil, 2)
	assert.Equal(t, []bool{true, true, false}, []bool{c.Deliver(udp.Packet{}), c.Deliver(udp.Packet{}), c.Deliver(udp.Packet{})})

	local := netip.MustParseAddr("192.0.2.2")
	for port := range uint16(3 * routeGeneration) {
		c.remember(udp.Packet{Remote: netip.AddrPortFrom(local, port), Local: local})
	}
	assert.Equal(t, 2*routeGeneration, len(c.routes)+len(c.oldRoutes))
}

func TestConnReadsEndOnADeadlineOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := NewConn(netip.AddrPort{}, nil, 1), time.Now()
		time.AfterFunc(time.Second, func() { _ = c.SetDeadline(time.Now().Add(time.Second)) })
		_, _, err := c.ReadFrom(nil)
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, 2*time.Second, time.Since(start))

		require.NoError(t, c.SetReadDeadline(time.Time{}))
		time.AfterFunc(time.Second, func() { c.Close() })
		_, _, err = c.ReadFrom(nil)
		assert.ErrorIs(t, err, net.ErrClosed)
		assert.False(t, c.Deliver(udp.Packet{}))
	})
}
