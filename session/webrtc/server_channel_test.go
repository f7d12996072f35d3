//go:build !js

package webrtc

import (
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/webrtc/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
)

// dialPort offers a channel to a server's port, with the offer as edit leaves it. The server's end echoes.
func dialPort(t *testing.T, edit func(offer string) string) *channel {
	opts := options()
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Options: opts})
	require.NoError(t, err)
	t.Cleanup(listener.Abort)
	addrs := []netip.AddrPort{listener.Addr()}
	client, err := newChannel(clientAPI(addrs), webrtc.Configuration{}, func([]byte) {})
	require.NoError(t, err)
	t.Cleanup(client.close)
	offer, err := client.describe(webrtc.SDPTypeOffer)
	require.NoError(t, err)

	var echo atomic.Pointer[conn]
	server, answer, err := opts.Carriers[0].(*carrier).port.answer(edit(offer), func(datagram []byte) { echo.Load().Send(datagram) })
	require.NoError(t, err)
	c := newConn(nil)
	echo.Store(c)
	c.setChannel(server)
	c.start(func() { <-c.ctx.Done() })
	t.Cleanup(c.Close)
	require.NoError(t, client.connect(signal{SDP: answer}, addrs))
	return client
}

func TestTheServerTakesOnlyTheCertificateThatWasOffered(t *testing.T) {
	t.Parallel()
	honest := dialPort(t, func(offer string) string { return offer })
	require.Eventually(t, func() bool {
		honest.send([]byte("hello"))
		return honest.heard.Load()
	}, time.Minute, 5*time.Millisecond)

	other := dialPort(t, func(offer string) string {
		return regexp.MustCompile(`sha-256 \S+`).ReplaceAllString(offer, fingerprintOf([]byte("another")))
	})
	require.Eventually(t, func() bool {
		state := other.peer.ConnectionState()
		return state == webrtc.PeerConnectionStateFailed || state == webrtc.PeerConnectionStateClosed
	}, time.Minute, 5*time.Millisecond)
}

func FuzzOffer(f *testing.F) {
	f.Add("a=mid:0\r\na=ice-ufrag:u\na=ice-pwd:p\ra=fingerprint:SHA-256 AA:BB\r\na=fingerprint:sha-1 CC")
	f.Add("a=mid:0\r\n")
	f.Fuzz(func(t *testing.T, sdp string) {
		if offer, err := parseOffer(sdp); err == nil {
			again, err := parseOffer(offer.answer())
			require.NoError(t, err)
			assert.Equal(t, offer, again)
			assert.Equal(t, strings.Count(description{}.answer(), "\n"), strings.Count(offer.answer(), "\n"), "an offer adds no line")
		}
	})
}
