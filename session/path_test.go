package session_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestAutoStartsOnTheWebSocketAndMovesToUDP(t *testing.T) {
	p := settledPair(t, "clean", session.Auto)
	changes := events(p.client, session.PathChanged)
	require.Len(t, changes, 2)
	assert.Equal(t, session.WebSocket, changes[0].Path)
	assert.Equal(t, session.UDP, changes[1].Path)
	assert.Equal(t, 60*time.Millisecond, changes[1].Time.Sub(changes[0].Time), "one round trip")
}

func TestAutoFallsBackWithinASecondAndReturns(t *testing.T) {
	for name, dir := range map[string]netsim.Direction{"up": netsim.Up, "down": netsim.Down, "both": netsim.Both} {
		for _, busy := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				p := settledPair(t, "loss5", session.Auto)
				if busy {
					defer finish(p.startFlows())
				}
				p.Run(3 * time.Second)
				events(p.client, "")

				p.host.SetFaults(netsim.Faults{BlockUDP: dir})
				p.awaitPath(time.Second, session.WebSocket)
				p.Run(20 * time.Second)
				p.host.SetFaults(netsim.Faults{})
				p.awaitPath(2*time.Second, session.UDP)
				p.Run(5 * time.Second)

				changes := events(p.client, session.PathChanged)
				require.Len(t, changes, 2)
				assert.Equal(t, "datagrams are not answered", changes[0].Reason)
			})
		}
	}
}

func TestAutoDoesNotFlap(t *testing.T) {
	t.Run("under heavy loss", func(t *testing.T) {
		p := settledPair(t, "loss20", session.Auto)
		events(p.client, "")
		p.Run(time.Minute)
		defer finish(p.startFlows())
		p.Run(time.Minute)
		assert.Empty(t, events(p.client, session.PathChanged))
	})
	t.Run("when UDP comes and goes", func(t *testing.T) {
		p := settledPair(t, "clean", session.Auto)
		defer finish(p.startFlows())
		events(p.client, "")
		for range 20 {
			p.host.SetFaults(netsim.Faults{BlockUDP: netsim.Both})
			p.Run(1500 * time.Millisecond)
			p.host.SetFaults(netsim.Faults{})
			p.Run(1500 * time.Millisecond)
		}
		assert.LessOrEqual(t, len(events(p.client, session.PathChanged)), 5)
	})
}

func TestUDPBlockedFromTheStart(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	host := w.newHost("clean")
	host.SetFaults(netsim.Faults{BlockUDP: netsim.Both})
	for _, path := range []session.Path{session.Auto, session.Hybrid} {
		p := w.connect(host, session.DialOptions{Path: path})
		up, down := p.startFlows()
		w.Run(time.Minute)
		finish(up, down)
		assert.Equal(t, session.WebSocket, p.client.Stats().Path)
		assert.Less(t, up.worst(reliableChannel), 40*time.Millisecond)
	}
	conn := w.try(host, w.listener.URL().String(), session.DialOptions{Path: session.UDP})
	assert.ErrorIs(t, conn.Err(), session.ErrNoUDP)
}

func TestEachPathUsesItsOwnLanes(t *testing.T) {
	datagramsFor := func(path session.Path, send func(*session.Conn, uint8, []byte) error) bool {
		p := settledPair(t, "clean", path)
		large := false
		p.Tap(func(d netsim.Datagram) { large = large || len(d.Data) > 300 })
		require.NoError(t, send(p.client, 0, make([]byte, 300)))
		p.Run(time.Second)
		_, err := p.server.Receive(ended())
		require.NoError(t, err)
		return large
	}
	for path, want := range map[session.Path][2]bool{
		session.Auto: {true, true}, session.UDP: {true, true}, session.Hybrid: {false, true}, session.WebSocket: {false, false},
	} {
		assert.Equal(t, want, [2]bool{datagramsFor(path, (*session.Conn).Send), datagramsFor(path, (*session.Conn).SendUnreliable)}, path)
	}
}

func TestAPathThatDropsLargeDatagramsDoesNotHang(t *testing.T) {
	p := settledPair(t, "loss5", session.UDP)
	p.host.SetFaults(netsim.Faults{MaxDatagram: 600})
	up, down := p.startFlows()
	require.NoError(t, p.server.Send(bulkChannel, make([]byte, 100_000)))
	p.await(15*time.Second, "the large message", func() bool { return down.bulk == 100_000 })
	assert.Len(t, events(p.server, session.Resized), 1)
	assert.Equal(t, 548, p.server.Stats().MaxDatagram)

	p.host.SetFaults(netsim.Faults{})
	p.await(time.Minute, "the full size", func() bool { return p.server.Stats().MaxDatagram == 1200 })
	finish(up, down)
}

func TestLossIsNotTakenForASizeLimit(t *testing.T) {
	p := settledPair(t, "loss20", session.UDP)
	p.Every(100*time.Millisecond, func() { require.NoError(t, p.client.SendUnreliable(0, make([]byte, 1000))) })
	p.Run(2 * time.Minute)
	assert.Empty(t, events(p.client, session.Resized))
}

func TestTheSmallerDatagramSizeBindsBothEnds(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	largest := 0
	w.Tap(func(d netsim.Datagram) { largest = max(largest, len(d.Data)) })
	p := w.connect(w.newHost("clean"), session.DialOptions{Path: session.UDP, Options: session.Options{MaxDatagram: 600}})
	_, down := p.startFlows()
	w.Run(time.Second)
	require.NoError(t, p.server.Send(bulkChannel, make([]byte, 50_000)))
	require.NoError(t, p.server.SendUnreliable(bulkChannel, make([]byte, session.MaxUnreliable)))
	w.await(5*time.Second, "both messages", func() bool { return down.bulk == 50_000+session.MaxUnreliable })
	assert.InDelta(t, 595, largest, 5)
}

func TestOneBrokenIPVersion(t *testing.T) {
	addr := netip.MustParseAddr
	udpOnly := func(broken func(netip.Addr) bool) netsim.Faults {
		return netsim.Faults{Drop: func(d netsim.Datagram) bool { return broken(d.To.Addr()) }}
	}
	for name, faults := range map[string]netsim.Faults{
		"IPv6": {BlockIPv6: true}, "IPv4": {BlockIPv4: true},
		"UDP over IPv6": udpOnly(netip.Addr.Is6), "UDP over IPv4": udpOnly(netip.Addr.Is4),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, session.ListenOptions{}, addr("2001:db8::1"), addr("198.51.100.1"))
			host := w.newHost("clean", addr("2001:db8::2"), addr("198.51.100.2"))
			host.SetFaults(faults)
			p := w.connect(host, session.DialOptions{})
			p.awaitPath(time.Second, session.UDP)
			up, down := p.startFlows()
			w.Run(5 * time.Second)
			finish(up, down)
			assert.Equal(t, session.UDP, p.client.Stats().Path)
		})
	}
}

func TestRepliesComeFromTheAddressThatWasReached(t *testing.T) {
	second := netip.MustParseAddrPort("198.51.100.9:7777")
	w := newWorld(t, 1, session.ListenOptions{}, netip.MustParseAddr("198.51.100.1"), second.Addr())
	w.Tap(func(d netsim.Datagram) { assert.Contains(t, []netip.AddrPort{d.From, d.To}, second) })
	conn := w.try(w.newHost("clean"), session.URL{Host: second.String()}.String(), session.DialOptions{Path: session.UDP})
	assert.NoError(t, conn.Err())
}

func TestAGapInTheWholeLinkDoesNotMoveMessagesOntoTCP(t *testing.T) {
	p := settledPair(t, "clean", session.Auto)
	up, down := p.startFlows()
	p.Run(2 * time.Second)
	events(p.client, session.PathChanged)
	p.host.SetFaults(netsim.Blackout())
	p.Run(1300 * time.Millisecond)
	p.host.SetFaults(netsim.Faults{})
	p.Run(2 * time.Second)
	for _, e := range events(p.client, session.PathChanged) {
		require.NotEqual(t, session.WebSocket, e.Path)
	}
	finish(up, down)
}
