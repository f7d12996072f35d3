package stream_test

import (
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xtaci/kcp-go/v5"

	"github.com/stepwire/stepwire/session"
)

// A contender makes both ends of a stream, across a link or, without a profile, over loopback.
type contender func(b *testing.B, profile string) (client, server net.Conn)

func stepwirePair(b *testing.B, profile string) (client, server net.Conn) {
	p := connect(b, profile, session.DialOptions{})
	for p.client.Session().Stats().Path != session.UDP || p.server.Session().Stats().Path != session.UDP {
		time.Sleep(time.Millisecond)
	}
	return p.client, p.server
}

// kcpPair is kcp-go in its fastest mode, with AES-GCM and no congestion control.
func kcpPair(b *testing.B, profile string) (client, server net.Conn) {
	cipher, err := kcp.NewAESGCMCrypt(make([]byte, 16))
	require.NoError(b, err)
	listener, err := kcp.ListenWithOptions("127.0.0.1:0", cipher, 0, 0)
	require.NoError(b, err)
	b.Cleanup(func() { listener.Close() })
	const socketBuffer, window = 4 << 20, 1024
	require.NoError(b, listener.SetReadBuffer(socketBuffer))
	addr := listener.Addr().String()
	if profile != "" {
		addr = newLink(b, addr, profile).Addr().String()
	}
	tune := func(s *kcp.UDPSession, err error) net.Conn {
		require.NoError(b, err)
		b.Cleanup(func() { s.Close() })
		s.SetNoDelay(1, 10, 2, 1)
		s.SetWindowSize(window, window)
		s.SetWriteDelay(false)
		return s
	}
	client = tune(kcp.DialWithOptions(addr, cipher, 0, 0))
	// The server learns of a client from its first data.
	_, err = client.Write([]byte{0})
	require.NoError(b, err)
	server = tune(listener.AcceptKCP())
	_, err = server.Read(make([]byte, 1))
	require.NoError(b, err)
	return client, server
}

func sideBySide(b *testing.B, run func(b *testing.B, connect func() (client, server net.Conn))) {
	for _, link := range []struct{ name, profile string }{
		{"loopback", ""}, {"clean", "clean,rate=100mbit"}, {"loss5", "loss5,rate=100mbit"}, {"loss20", "loss20,rate=100mbit"},
	} {
		for _, c := range []struct {
			name string
			pair contender
		}{{"stepwire", stepwirePair}, {"kcp", kcpPair}} {
			b.Run(link.name+"/"+c.name, func(b *testing.B) {
				run(b, func() (client, server net.Conn) { return c.pair(b, link.profile) })
			})
		}
	}
}

// answer reads requests of one size, and answers each with a short reply.
func answer(conn net.Conn, size int) {
	request := make([]byte, size)
	for {
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		if _, err := conn.Write(request[:callSize]); err != nil {
			return
		}
	}
}

const callSize = 64

func call(b *testing.B, conn net.Conn, request, reply []byte) {
	if _, err := conn.Write(request); err != nil {
		b.Fatal(err)
	}
	if _, err := io.ReadFull(conn, reply); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkSmallCalls makes calls of 64 bytes each way, one after another.
func BenchmarkSmallCalls(b *testing.B) {
	sideBySide(b, func(b *testing.B, connect func() (client, server net.Conn)) {
		client, server := connect()
		go answer(server, callSize)
		var times []time.Duration
		for msg := make([]byte, callSize); b.Loop(); {
			start := time.Now()
			call(b, client, msg, msg)
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
	})
}

// Benchmark4MiB times a transfer on a new connection, until the receiver's reply is back.
func Benchmark4MiB(b *testing.B) {
	data := randomBytes(4 << 20)
	sideBySide(b, func(b *testing.B, connect func() (client, server net.Conn)) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			b.StopTimer()
			client, server := connect()
			go answer(server, len(data))
			b.StartTimer()
			call(b, client, data, make([]byte, callSize))
		}
	})
}
