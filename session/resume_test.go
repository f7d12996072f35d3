package session_test

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestTheClientsPortChangesAndThenItsAddress(t *testing.T) {
	eachPath(t, func(t *testing.T, path session.Path) {
		p := settledPair(t, "clean", path)
		up, down := p.startFlows()
		p.Run(time.Second)
		p.host.Rebind()
		p.Run(2 * time.Second)
		moved := netip.MustParseAddr("203.0.113.77")
		p.host.SetAddrs(moved)
		p.Run(10 * time.Second)
		finish(up, down)

		assert.Equal(t, moved, p.server.RemoteAddr().Addr())
		assert.Equal(t, bestPath(path), p.client.Stats().Path)
		assert.Equal(t, 1, p.client.Stats().Resumes)
		if path == session.UDP || path == session.Auto {
			assert.Len(t, events(p.server, session.Moved), 2)
			assert.Less(t, down.worst(reliableChannel), 250*time.Millisecond)
		}
	})
}

func TestANetworkChangeThatIsAnnouncedIsQuick(t *testing.T) {
	p := settledPair(t, "clean", session.WebSocket)
	up, down := p.startFlows()
	p.Run(time.Second)
	p.host.SetAddrs(netip.MustParseAddr("203.0.113.77"))
	p.client.NetworkChanged()
	p.Run(time.Second)
	finish(up, down)
	assert.Less(t, up.worst(reliableChannel), 400*time.Millisecond)
}

func TestAClientWhoseSocketIsDeadOpensAnother(t *testing.T) {
	p := settledPair(t, "clean", session.UDP)
	dead := p.server.RemoteAddr()
	p.host.SetFaults(netsim.Faults{Drop: func(d netsim.Datagram) bool { return d.From == dead || d.To == dead }})
	up, down := p.startFlows()
	p.Run(7 * time.Second)
	finish(up, down)
	assert.NotEqual(t, dead, p.server.RemoteAddr())
}

func TestACopyFromAThirdAddressDoesNotMoveTraffic(t *testing.T) {
	p := settledPair(t, "clean", session.UDP)
	home, third := p.server.RemoteAddr(), netip.AddrPortFrom(p.NewHost("third").Addr(), 999)
	var copied, reflected int
	p.Tap(func(d netsim.Datagram) {
		switch {
		case d.From == home: // the copy wins the race, as it crosses no slow link
			copied += len(d.Data)
			d.From, d.Data = third, bytes.Clone(d.Data)
			p.AfterFunc(0, func() { p.Inject(d) })
		case d.To == third:
			reflected += len(d.Data)
		}
	})
	up, down := p.startFlows()
	require.NoError(t, p.server.Send(bulkChannel, make([]byte, 1<<20)))
	p.Run(5 * time.Second)
	finish(up, down)

	assert.Equal(t, home, p.server.RemoteAddr())
	assert.Equal(t, 1<<20, down.bulk)
	assert.Positive(t, reflected, "the address is challenged")
	assert.LessOrEqual(t, reflected, 3*copied)
}

func TestAfterAnOutageCurrentInputComesFirst(t *testing.T) {
	eachPath(t, func(t *testing.T, path session.Path) {
		p := settledPair(t, "clean", path)
		up, down := p.startFlows()
		p.Run(2 * time.Second)
		p.host.SetFaults(netsim.Blackout())
		p.Run(3 * time.Second)
		assert.Equal(t, session.NoPath, p.client.Stats().Path)
		assert.False(t, isClosed(p.client.Done()))
		p.host.SetFaults(netsim.Faults{})

		limit := 300 * time.Millisecond
		if path == session.WebSocket {
			limit = 1500 * time.Millisecond // TCP has backed off
		}
		before := [2]int{len(up.inputs), len(down.inputs)}
		p.await(limit, "input", func() bool { return len(up.inputs) > before[0] && len(down.inputs) > before[1] })
		p.Run(5 * time.Second)
		finish(up, down)
		assert.Less(t, up.worst(inputChannel), 550*time.Millisecond)
		assert.Less(t, down.worst(inputChannel), 550*time.Millisecond)
		assert.Equal(t, bestPath(path), p.client.Stats().Path)
	})
}

func TestTheResumeWindow(t *testing.T) {
	eachPath(t, func(t *testing.T, path session.Path) {
		p := settledPair(t, "loss5", path)
		up, down := p.startFlows()
		p.Run(time.Second)
		p.host.SetFaults(netsim.Blackout())
		p.Run(resumeWindow - 100*time.Millisecond)
		p.host.SetFaults(netsim.Faults{})
		p.Run(10 * time.Second)
		finish(up, down)

		p.host.SetFaults(netsim.Blackout())
		p.Run(resumeWindow + 7*time.Second)
		assert.ErrorIs(t, p.client.Err(), session.ErrTimeout)
		assert.ErrorIs(t, p.server.Err(), session.ErrTimeout)
		assert.Empty(t, p.listener.Stats().Conns)
	})
}

func TestUDPPlayGoesOnWhileTheControlChannelReconnects(t *testing.T) {
	p := settledPair(t, "clean", session.Auto)
	up, down := p.startFlows()
	p.host.SetFaults(netsim.Faults{BlockTCP: netsim.Both})
	p.host.CutStreams()
	p.Run(time.Minute)
	p.host.SetFaults(netsim.Faults{})
	p.await(4*time.Second, "the resume", func() bool { return p.client.Stats().Resumes == 1 })
	finish(up, down)
	assert.Less(t, up.worst(reliableChannel), 40*time.Millisecond)
}

func TestKeysAreRenewedWithoutLosingAPacket(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{KeyLifetime: 3 * time.Second})
	p := w.connect(w.newHost("clean"), session.DialOptions{Path: session.UDP})
	var stolen []netsim.Datagram
	p.host.SetFaults(netsim.Faults{Drop: func(d netsim.Datagram) bool {
		if stolen == nil && d.To.Port() == 7777 {
			stolen = append(stolen, netsim.Datagram{From: d.From, To: d.To, Data: bytes.Clone(d.Data)})
			return true
		}
		return false
	}})
	w.Run(3200 * time.Millisecond)
	w.Inject(stolen[0])
	up, down := p.startFlows()
	w.Run(30 * time.Second)
	finish(up, down)
	assert.Equal(t, session.Drops{Expired: 1}, w.listener.Stats().Drops, "only the packet that outlived its key")
	assert.Len(t, down.inputs, len(down.sentAt))
}

func TestWithoutTCPTheKeyExpiresAndThenTheWindowStarts(t *testing.T) {
	start := func() (*pair, *flow, *flow) {
		w := newWorld(t, 1, session.ListenOptions{KeyLifetime: time.Minute})
		p := w.connect(w.newHost("clean"), session.DialOptions{})
		p.host.SetFaults(netsim.Faults{BlockTCP: netsim.Both})
		up, down := p.startFlows()
		w.Run(59 * time.Second)
		require.Equal(t, session.UDP, p.client.Stats().Path)
		w.Run(2 * time.Second)
		require.Equal(t, session.NoPath, p.client.Stats().Path)
		w.Run(28 * time.Second)
		return p, up, down
	}
	p, up, down := start()
	p.host.SetFaults(netsim.Faults{})
	p.awaitPath(6*time.Second, session.UDP)
	finish(up, down)

	p, _, _ = start()
	p.Run(10 * time.Second)
	assert.ErrorIs(t, p.client.Err(), session.ErrTimeout)
}

func TestAListeningClientThatMissedAKeyHearsTheServerAfterAResume(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{KeyLifetime: 9 * time.Second})
	p := w.connect(w.newHost("clean"), session.DialOptions{Path: session.UDP})
	w.Run(5500 * time.Millisecond)
	p.host.SetFaults(netsim.Blackout()) // over the renewal at 6 s, and past the time for the next
	w.Run(6600 * time.Millisecond)
	p.host.SetFaults(netsim.Faults{})
	p.client.NetworkChanged()
	w.Run(time.Second)
	require.NoError(t, p.server.Send(0, []byte("news")))
	w.Run(100 * time.Millisecond)
	_, err := p.client.Receive(ended())
	assert.NoError(t, err)
}

func TestAClientLearnsThatItsServerRestarted(t *testing.T) {
	p := settledPair(t, "clean", session.Auto)
	p.listener.Abort()
	p.Run(2 * time.Second)
	_, err := session.Listen(":7777", session.ListenOptions{Options: session.Options{Network: simnet.On(p.world.host)}})
	require.NoError(t, err)
	p.await(1500*time.Millisecond, "the end", func() bool { return isClosed(p.client.Done()) })
	assert.ErrorIs(t, p.client.Err(), session.ErrNoSession)
}
