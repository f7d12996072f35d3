package session_test

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// intercept keeps the client's next datagram from the server, and returns it.
func (p *pair) intercept() (held []byte) {
	p.host.SetFaults(netsim.Faults{Drop: func(d netsim.Datagram) bool {
		if held != nil || d.To.Port() != 7777 {
			return false
		}
		held = bytes.Clone(d.Data)
		return true
	}})
	p.await(time.Second, "a datagram", func() bool { return held != nil })
	p.host.SetFaults(netsim.Faults{})
	return held
}

func TestBadPacketsAreCountedAndChangeNothing(t *testing.T) {
	p := settledPair(t, "clean", session.UDP)
	up, down := p.startFlows()
	p.Run(time.Second)
	valid, home := p.intercept(), p.server.RemoteAddr()
	flip := func(i int) []byte {
		packet := bytes.Clone(valid)
		packet[i] ^= 0x40
		return packet
	}
	stranger := netip.AddrPortFrom(p.NewHost("stranger").Addr(), 9)
	p.Tap(func(d netsim.Datagram) { assert.NotEqual(t, stranger, d.To, "a bad packet gets no reply") })
	inject := func(from netip.AddrPort, packets ...[]byte) {
		for _, packet := range packets {
			p.Inject(netsim.Datagram{From: from, To: p.listener.Addr(), Data: packet})
		}
		p.Run(time.Millisecond)
	}

	inject(stranger, nil, valid[:10], flip(0), flip(1), flip(8), valid[:len(valid)-1], append(bytes.Clone(valid), make([]byte, 1200)...))
	inject(home, valid)
	inject(stranger, valid)
	p.Run(time.Second)
	finish(up, down)
	assert.Equal(t, session.Drops{Malformed: 3, Unknown: 1, Forged: 2, Oversized: 1, Replayed: 1}, p.listener.Stats().Drops)
}

func TestAFloodWithoutAKeyLeavesNoStateAndARealClientJoins(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	flooder := w.NewHost("flooder")
	packet, sent := make([]byte, 60), 0
	flood := w.Every(10*time.Millisecond, func() {
		for range 1000 {
			_, _ = flooder.Rand().Read(packet)
			packet[0] = []byte{packet[0], 0x80, 22}[sent%3] // noise, our header, a DTLS handshake
			w.Inject(netsim.Datagram{From: netip.AddrPortFrom(flooder.Addr(), uint16(sent)), To: w.listener.Addr(), Data: packet})
			sent++
		}
	})
	w.Tap(func(d netsim.Datagram) { assert.NotEqual(t, flooder.Addr(), d.To.Addr()) })
	w.connect(w.newHost("clean"), session.DialOptions{Path: session.UDP})
	w.await(time.Second, "the flood", func() bool { return sent == 100_000 })
	flood.Stop()
	w.Run(time.Second)

	stats := w.listener.Stats()
	assert.Equal(t, map[session.Path]int{session.UDP: 1}, stats.Conns)
	assert.EqualValues(t, 100_000, stats.Drops.Malformed+stats.Drops.Unknown)
}

func TestAConnectionOverItsRateIsSlowedAndLosesNothing(t *testing.T) {
	t.Run("bytes", func(t *testing.T) { slowedBy(t, session.ListenOptions{BytesPerSecond: 100_000}) })
	t.Run("packets", func(t *testing.T) { slowedBy(t, session.ListenOptions{PacketsPerSecond: 80}) })
}

func slowedBy(t *testing.T, limit session.ListenOptions) {
	w := newWorld(t, 1, limit)
	p := w.connect(w.newHost("delay=5ms"), session.DialOptions{Path: session.UDP})
	require.NoError(t, p.client.Send(0, make([]byte, 600_000)))
	began := w.Now()
	w.await(time.Minute, "the message", func() bool { return p.server.Stats().MessagesReceived == 1 })
	assert.Greater(t, w.Now().Sub(began), 5*time.Second)
	assert.Positive(t, w.listener.Stats().Drops.Limited)
}

func TestPacketNumbersCrossTheirWireSize(t *testing.T) {
	p := settledPair(t, "delay=1ms", session.UDP)
	for range 70_000 {
		require.NoError(t, p.client.SendUnreliable(0, []byte("x")))
		p.client.Flush()
		p.Run(time.Millisecond)
	}
	require.NoError(t, p.server.Poll(func(uint8, []byte) {}))
	require.NoError(t, p.client.Send(1, []byte("reliable")))
	p.client.Flush()
	p.Run(time.Millisecond)
	m, err := p.server.Receive(ended())
	require.NoError(t, err)
	assert.Equal(t, "reliable", string(m.Data))
	assert.Zero(t, p.listener.Stats().Drops)
}
