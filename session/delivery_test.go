package session_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestASteadyPacketHasAtMost28BytesOfOverhead(t *testing.T) {
	const size, framing = 16, 4 // a message's own framing: its kind, channel, id and length
	p := settledPair(t, "clean", session.UDP)
	for i, conn := range []*session.Conn{p.client, p.server} {
		p.Run(time.Duration(i) * tick / 2)
		p.Every(tick, func() {
			require.NoError(t, conn.Poll(func(uint8, []byte) {}))
			var msg [size]byte
			_, _ = p.host.Rand().Read(msg[:])
			require.NoError(t, conn.Send(0, msg[:]))
			conn.Flush()
		})
	}
	p.Run(20 * time.Second)
	sizes := map[int]int{}
	packets := 0
	p.Tap(func(d netsim.Datagram) { sizes[len(d.Data)]++; packets++ })
	p.Run(600 * tick)
	assert.Equal(t, 1200, packets, "acks ride on data, and nothing probes")
	for bytes := range sizes {
		assert.LessOrEqual(t, bytes, size+framing+28, "sizes: %v", sizes)
	}
}

func TestSendsCoalesceUntilAFlushOrAShortTimer(t *testing.T) {
	p := settledPair(t, "clean", session.UDP)
	before := p.server.Stats()
	for range 10 {
		require.NoError(t, p.client.Send(0, []byte("x")))
	}
	p.Run(31 * time.Millisecond)
	assert.Equal(t, before.MessagesReceived, p.server.Stats().MessagesReceived)
	p.Run(time.Millisecond)
	assert.Equal(t, before.MessagesReceived+10, p.server.Stats().MessagesReceived)
	assert.Equal(t, before.PacketsReceived+1, p.server.Stats().PacketsReceived)
}

func TestBulkFillsANarrowLinkAndInputDelayStaysBounded(t *testing.T) {
	const size, bytesPerSecond = 2 << 20, 125_000
	for path, limit := range map[session.Path]time.Duration{session.UDP: 300 * time.Millisecond, session.WebSocket: 500 * time.Millisecond} {
		t.Run(string(path), func(t *testing.T) {
			p := settledPair(t, "delay=150ms,rate=1mbit", path)
			up, down := p.startFlows()
			require.NoError(t, p.server.Send(bulkChannel, make([]byte, size)))
			p.await(size*time.Second/bytesPerSecond*3/2, "the bulk", func() bool { return down.bulk == size })
			finish(up, down)
			assert.Less(t, down.worst(reliableChannel), limit)
		})
	}
}

func TestASlowReaderCausesBackPressureAndNothingWorse(t *testing.T) {
	const count, size = 10_000, 1000
	eachPath(t, func(t *testing.T, path session.Path) {
		w := newWorld(t, 1, session.ListenOptions{Options: session.Options{MaxMessage: 1 << 20}})
		p := w.connect(w.newHost("delay=5ms"), session.DialOptions{Path: path})
		p.awaitPath(time.Second, bestPath(path))
		events(p.client, "")

		sent, read, pushedBack := 0, 0, false
		w.Every(10*time.Millisecond, func() {
			for ; sent < count; sent += 10 {
				if err := p.client.Send(0, make([]byte, 10*size)); err != nil {
					require.ErrorIs(t, err, session.ErrBackPressure)
					pushedBack = true
					return
				}
			}
		})
		w.Run(time.Minute)
		require.True(t, pushedBack)
		require.Less(t, sent, count/2)

		w.Every(20*time.Millisecond, func() {
			if m, err := p.server.Receive(ended()); err == nil {
				read += len(m.Data)
			}
		})
		w.await(time.Minute, "all of it", func() bool { return read == count*size })
		assert.Empty(t, events(p.client, session.PathChanged))
		assert.Zero(t, p.client.Stats().PacketsLost)
	})
}

func TestSmallMessagesDoNotWaitForTheLargest(t *testing.T) {
	for _, path := range []session.Path{session.UDP, session.WebSocket} {
		t.Run(string(path), func(t *testing.T) {
			p := settledPair(t, "delay=10ms,rate=100mbit", path)
			up, down := p.startFlows()
			largest := make([]byte, 16<<20)
			require.NoError(t, p.client.Send(bulkChannel, largest))
			require.NoError(t, p.client.Send(bulkChannel, largest))
			p.await(20*time.Second, "both", func() bool { return up.bulk == 2*len(largest) })
			finish(up, down)
			assert.Less(t, up.worst(reliableChannel), 120*time.Millisecond)
		})
	}
}

func TestSlowPollingDoesNotInflateTheRoundTrip(t *testing.T) {
	p := settledPair(t, "delay=1ms", session.UDP)
	read := 0
	p.Every(tick, func() { require.NoError(t, p.client.Send(0, []byte("input"))) })
	p.Every(50*time.Millisecond, func() { require.NoError(t, p.server.Poll(func(uint8, []byte) { read++ })) })
	p.Run(600*tick + 60*time.Millisecond)
	assert.GreaterOrEqual(t, read, 600)
	assert.InDelta(t, 2*time.Millisecond, p.client.Stats().RTT, float64(time.Millisecond))
}

func TestOneBlackHoledClientDoesNotDisturbAnother(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	good, bad := w.connect(w.newHost("clean"), session.DialOptions{}), w.connect(w.newHost("clean"), session.DialOptions{})
	good.awaitPath(time.Second, session.UDP)
	bad.host.SetFaults(netsim.Blackout())
	up, down := good.startFlows()
	var refusal error
	w.Every(tick, func() { refusal = bad.server.Send(0, make([]byte, 100_000)) })
	w.Run(10 * time.Second)
	assert.ErrorIs(t, refusal, session.ErrBackPressure)
	finish(up, down)
	assert.Less(t, down.worst(inputChannel), 30*time.Millisecond+tick/4+time.Millisecond)
}

func TestAnUnreadInboxIsBoundedChannelByChannel(t *testing.T) {
	const plain, newest, chat = 0, 1, 2
	w := newWorld(t, 1, session.ListenOptions{})
	p := w.connect(w.newHost("delay=1ms"), session.DialOptions{Path: session.UDP, Options: session.Options{Newest: []uint8{newest}}})
	require.NoError(t, p.client.Send(chat, []byte("first")))
	for n := range 5000 {
		require.NoError(t, p.client.SendUnreliable(plain, fmt.Append(nil, n)))
		require.NoError(t, p.client.SendUnreliable(newest, fmt.Append(nil, n)))
		w.Run(5 * time.Millisecond)
	}
	got := map[uint8][]string{}
	require.NoError(t, p.server.Poll(func(channel uint8, msg []byte) { got[channel] = append(got[channel], string(msg)) }))
	assert.Equal(t, []string{"first"}, got[chat])
	assert.Equal(t, []string{"4999"}, got[newest])
	require.Len(t, got[plain], 4096)
	assert.Equal(t, "904", got[plain][0], "the oldest are shed")
	assert.EqualValues(t, 904, p.server.Stats().Shed)
}
