//go:build !js

package webrtc

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/stun/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp"
)

// portWithoutSocket returns a port whose packets go to write.
func portWithoutSocket(t *testing.T, write func(udp.Packet)) *port {
	c := new(carrier)
	_, err := c.SharePort(netip.MustParseAddrPort("127.0.0.1:7777"), write)
	require.NoError(t, err)
	t.Cleanup(c.port.Close)
	return c.port
}

// startChannel returns a channel that is ready for checks, and a valid check for it.
func startChannel(t *testing.T, p *port) (ch datagramChannel, check []byte) {
	offer := description{mid: "0", ufrag: "client", password: "the client's own password", fingerprint: fingerprintOf(nil)}
	ch, sdp, err := p.answer(offer.answer(), func([]byte) {})
	require.NoError(t, err)
	t.Cleanup(ch.close)
	answer, err := parseOffer(sdp)
	require.NoError(t, err)
	return ch, stun.MustBuild(stun.BindingRequest, stun.TransactionID, stun.NewUsername(answer.ufrag+":"+offer.ufrag),
		ice.AttrControlling(1), ice.PriorityAttr(1), stun.NewShortTermIntegrity(answer.password), stun.Fingerprint).Raw
}

func source(n int) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.2"), uint16(1024+n))
}

func TestAChannelHearsFromOnlySoManyAddresses(t *testing.T) {
	t.Parallel()
	var answered sync.Map
	p := portWithoutSocket(t, func(packet udp.Packet) { answered.Store(packet.Remote, true) })
	awaitAnswer := func(check []byte, from netip.AddrPort) {
		require.Eventually(t, func() bool {
			p.Offer(udp.Packet{Data: check, Remote: from})
			_, ok := answered.LoadAndDelete(from)
			return ok
		}, time.Minute, time.Millisecond)
	}
	ch, check := startChannel(t, p)
	for n := range maxSources {
		awaitAnswer(check, source(n))
	}
	p.Offer(udp.Packet{Data: check, Remote: source(maxSources)})
	answered.Delete(source(0))
	awaitAnswer(check, source(0)) // Checks are answered in order.
	_, ok := answered.Load(source(maxSources))
	assert.False(t, ok, "one address too many was answered")

	ch.close()
	_, next := startChannel(t, p)
	answered.Delete(source(1))
	awaitAnswer(next, source(1)) // The closed channel lets its addresses go.
}

func TestAFloodOfChecksFillsOnlyItsOwnChannelsQueue(t *testing.T) {
	t.Parallel()
	var stuck, otherAnswered atomic.Bool
	release := make(chan struct{})
	defer close(release)
	p := portWithoutSocket(t, func(packet udp.Packet) {
		if packet.Remote != source(0) {
			otherAnswered.Store(true)
			return
		}
		stuck.Store(true)
		<-release // This channel is slower than its flood.
	})
	checkUntil := func(done *atomic.Bool, check []byte, from netip.AddrPort) {
		require.Eventually(t, func() bool {
			p.Offer(udp.Packet{Data: check, Remote: from})
			return done.Load()
		}, time.Minute, time.Millisecond)
	}
	_, check := startChannel(t, p)
	checkUntil(&stuck, check, source(0))
	queued := 0
	for range 4 * channelQueue {
		if p.Offer(udp.Packet{Data: check, Remote: source(0)}) {
			queued++
		}
	}
	assert.LessOrEqual(t, queued, channelQueue)

	_, other := startChannel(t, p)
	checkUntil(&otherAnswered, other, source(1))
}
