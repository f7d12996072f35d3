package session

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

// A wiredEnd is a Network, Driver and Pipe that hands everything straight to the
// other end, and that allocates nothing for a datagram. It shows the core alone.
type wiredEnd struct {
	now     *time.Time
	slept   time.Duration // for this long, its clock has stood still
	rand    io.Reader
	addr    netip.AddrPort
	e       *Endpoint
	control *Control

	packets  []udp.Packet
	queued   int
	messages [][]byte
}

func (w *wiredEnd) Now() time.Time                              { return w.now.Add(-w.slept) }
func (w *wiredEnd) Rand() io.Reader                             { return w.rand }
func (w *wiredEnd) AfterFunc(time.Duration, func()) func() bool { return func() bool { return true } }
func (w *wiredEnd) Open(e *Endpoint, _ string) (Driver, error)  { w.e = e; return w, nil }
func (w *wiredEnd) Addr() netip.AddrPort                        { return w.addr }
func (w *wiredEnd) LocalAddr(netip.Addr) netip.AddrPort         { return w.Addr() }
func (w *wiredEnd) Dial(_ URL, c *Control) Pipe                 { w.control = c; return w }
func (w *wiredEnd) Write(msg []byte)                            { w.messages = append(w.messages, bytes.Clone(msg)) }
func (w *wiredEnd) WakeAt(time.Time)                            {}
func (w *wiredEnd) Reopen()                                     {}
func (w *wiredEnd) Close()                                      {}
func (w *wiredEnd) Abort()                                      {}
func (w *wiredEnd) Wait()                                       {}

func (w *wiredEnd) WriteDatagrams(packets []udp.Packet) {
	for _, p := range packets[:min(len(packets), len(w.packets)-w.queued)] {
		w.packets[w.queued] = udp.Packet{Data: append(w.packets[w.queued].Data[:0], p.Data...), Remote: w.addr}
		w.queued++
	}
}

func (w *wiredEnd) deliverTo(other *wiredEnd) {
	for ; len(w.messages) > 0; w.messages = w.messages[1:] {
		other.control.Receive(other.Now(), w.messages[0])
	}
	other.e.Receive(other.Now(), w.packets[:w.queued])
	w.queued = 0
}

// A wiredPair is a client, and a server that echoes from a handler.
type wiredPair struct {
	now            time.Time
	client, server *wiredEnd
	conn           *Conn
}

func (*wiredPair) Receive(_ time.Time, p *Peer, channel uint8, msg []byte) { _ = p.Send(channel, msg) }
func (*wiredPair) Leave(time.Time, *Peer, error)                           {}
func (*wiredPair) Wake(time.Time) time.Time                                { return time.Time{} }

// newWiredPair returns a pair whose client has queued its hello.
func newWiredPair(t testing.TB) *wiredPair { return newWiredPairOn(t, Auto) }

func newWiredPairOn(t testing.TB, path Path) *wiredPair {
	w := &wiredPair{now: time.Unix(1000, 0)}
	end := func(addr string) *wiredEnd {
		return &wiredEnd{now: &w.now, rand: rand.NewChaCha8([32]byte{}), addr: netip.MustParseAddrPort(addr), packets: udp.NewBatch(64, wire.MaxDatagram)}
	}
	w.client, w.server = end("192.0.2.1:1"), end("192.0.2.2:2")
	listener, err := Listen("", ListenOptions{
		Options: Options{Network: w.server},
		Login: func(_ context.Context, r *Request) (Admission, error) {
			return Admission{Group: r.Listener.NewGroup(w)}, nil
		},
	})
	require.NoError(t, err)
	w.conn, err = Connect(listener.URL().String(), DialOptions{Path: path, Options: Options{Network: w.client}})
	require.NoError(t, err)
	w.client.control.Connected([]netip.AddrPort{w.server.addr})
	w.server.control = w.server.e.Accept(w.server, w.client.addr)
	return w
}

func (w *wiredPair) step(d time.Duration) {
	w.now = w.now.Add(d)
	w.client.deliverTo(w.server)
	w.server.e.Advance(w.server.Now())
	w.server.deliverTo(w.client)
	w.client.e.Advance(w.client.Now())
}

func (w *wiredPair) settle() *wiredPair {
	for range 5 {
		w.step(time.Millisecond)
	}
	return w
}

// echo sends one message there and back.
func (w *wiredPair) echo(msg []byte) (ok bool) {
	if w.conn.Send(0, msg) != nil {
		return false
	}
	w.conn.Flush()
	w.step(time.Millisecond)
	return w.conn.Poll(func(_ uint8, back []byte) { ok = bytes.Equal(msg, back) }) == nil && ok
}

func TestASteadyPacketAllocatesNothing(t *testing.T) {
	w, msg := newWiredPair(t).settle(), make([]byte, 16)
	echoes := 0
	// One run warms up and one is counted, both between two pings of the control channel.
	allocations := testing.AllocsPerRun(1, func() {
		for range 400 {
			if w.echo(msg) {
				echoes++
			}
		}
	})
	require.Equal(t, 800, echoes)
	require.Equal(t, UDP, w.conn.Stats().Path)
	require.Zero(t, allocations)
}

// BenchmarkEcho costs four messages: one sent and one received at each end.
func BenchmarkEcho(b *testing.B) {
	w, msg := newWiredPair(b).settle(), make([]byte, 16)
	b.ReportAllocs()
	for b.Loop() {
		if !w.echo(msg) {
			b.Fatal("no echo")
		}
	}
}
