package session_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
)

// A mirror returns each message to its sender.
type mirror struct{ room }

func (mirror) Receive(_ time.Time, p *session.Peer, channel uint8, msg []byte) {
	_ = p.Send(channel, msg)
}

// crowd logs clients in to one group of one server. They share this process, so
// the figures below are for both ends and the simulator.
func crowd(b *testing.B, size int) (*world, []*session.Conn) {
	w := newWorld(b, 1, session.ListenOptions{Handler: mirror{}})
	conns := make([]*session.Conn, size)
	for i := range conns {
		var err error
		opts := session.Options{Network: simnet.On(w.newHost("clean"))}
		conns[i], err = session.Connect(w.listener.URL().String(), session.DialOptions{Options: opts})
		require.NoError(b, err)
		w.Run(tick / time.Duration(size))
	}
	w.Run(time.Second)
	require.Equal(b, map[session.Path]int{session.UDP: size}, w.listener.Stats().Conns)
	return w, conns
}

func eachCrowd(b *testing.B, run func(b *testing.B, size int)) {
	for _, size := range []int{200, 2000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { run(b, size) })
	}
}

func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// Each client sends a message every tick, and gets it back.
func BenchmarkScaleConnections(b *testing.B) {
	eachCrowd(b, func(b *testing.B, size int) {
		before, msg, echoes := liveHeap(), make([]byte, 16), 0
		w, conns := crowd(b, size)
		count := func(uint8, []byte) { echoes++ }
		play := func() {
			for _, c := range conns {
				if c.Send(0, msg) != nil || c.Poll(count) != nil {
					b.Fatal(c.Err())
				}
				c.Flush()
				w.Run(tick / time.Duration(size))
			}
		}
		for range 10 {
			play()
		}
		echoes = 0
		for b.Loop() {
			play()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(echoes), "ns/echo")
		b.ReportMetric((liveHeap()-before)/float64(size), "B/conn")
		runtime.KeepAlive(conns)
	})
}

// Every client logs in, stays for a second and leaves.
func BenchmarkScaleLogins(b *testing.B) {
	eachCrowd(b, func(b *testing.B, size int) {
		for b.Loop() {
			w, conns := crowd(b, size)
			for _, c := range conns {
				c.Disconnect(session.ErrClosed, "")
			}
			w.Run(time.Second)
			require.Empty(b, w.listener.Stats().Conns)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/conn")
	})
}
