//go:build !js

package webrtc

import (
	"net/netip"
	"testing"
	"time"

	"github.com/pion/stun/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/internal/conformance"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func options() session.Options { return session.Options{Carriers: []session.Carrier{New(Options{})}} }

func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, session.WebRTC, func() session.Carrier { return New(Options{}) })
}

func awaitPath(t *testing.T, conn *session.Conn, path session.Path) {
	require.Eventually(t, func() bool { return conn.Stats().Path == path }, time.Minute, 5*time.Millisecond)
}

func TestItUsesTheWebSocketWhileUDPIsBlocked(t *testing.T) {
	t.Parallel()
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Options: options()})
	require.NoError(t, err)
	defer listener.Abort()
	proxy, err := netsim.NewProxy(listener.Addr().String(), netsim.ProxyOptions{})
	require.NoError(t, err)
	defer proxy.Close()
	proxy.SetFaults(netsim.Faults{BlockUDP: netsim.Both})

	url := listener.URL()
	url.Host = proxy.Addr().String()
	conn, err := session.Dial(t.Context(), url.String(), session.DialOptions{Options: options(), Path: session.WebRTC})
	require.NoError(t, err)
	defer conn.Abort()
	awaitPath(t, conn, session.WebSocket)
	proxy.SetFaults(netsim.Faults{})
	awaitPath(t, conn, session.WebRTC)
	proxy.SetFaults(netsim.Faults{BlockUDP: netsim.Down})
	awaitPath(t, conn, session.WebSocket)
}

func TestACarrierServesOneServer(t *testing.T) {
	opts := session.ListenOptions{Options: options()}
	listener, err := session.Listen("127.0.0.1:0", opts)
	require.NoError(t, err)
	defer listener.Abort()
	_, err = session.Listen("127.0.0.1:0", opts)
	assert.ErrorContains(t, err, "already belongs to a server")
	assert.Equal(t, []netip.AddrPort{listener.Addr()}, opts.Carriers[0].(*carrier).port.public)
}

func TestAPublicAddressWithoutAPortGetsTheServers(t *testing.T) {
	public := netip.MustParseAddr("203.0.113.1")
	c := New(Options{Public: []netip.AddrPort{netip.AddrPortFrom(public, 0), netip.AddrPortFrom(public, 443)}})
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Options: session.Options{Carriers: []session.Carrier{c}}})
	require.NoError(t, err)
	defer listener.Abort()
	assert.Equal(t, []netip.AddrPort{netip.AddrPortFrom(public, listener.Addr().Port()), netip.AddrPortFrom(public, 443)}, c.(*carrier).port.public)
}

func TestOnlyWebRTCsDatagramsGoToPion(t *testing.T) {
	isWebRTC := func(datagram []byte) bool {
		_, ok := recognise(datagram)
		return ok
	}
	assert.True(t, isWebRTC([]byte{22, 0xfe, 0xfd}))
	assert.True(t, isWebRTC(stun.MustBuild(stun.BindingRequest, stun.NewUsername("a:b")).Raw))
	assert.False(t, isWebRTC(stun.MustBuild(stun.BindingRequest).Raw))
	assert.False(t, isWebRTC([]byte{0x80}))
	assert.False(t, isWebRTC(nil))
}

func FuzzDescription(f *testing.F) {
	f.Add("v=0\r\na=candidate:1 1 udp 1 203.0.113.9 53 typ host\ra=mid:0\na=end-of-candidates")
	f.Fuzz(func(t *testing.T, sdp string) {
		recognise([]byte(sdp))
		assert.NotContains(t, withoutCandidates(sdp), "candidate")
	})
}
