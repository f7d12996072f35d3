package udp

import (
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/ipv4"
)

type opener func(addr string) *Socket

// onEach runs a test on each kind of socket that this system has.
func onEach(t *testing.T, test func(*testing.T, opener)) {
	t.Run("native", func(t *testing.T) { test(t, opens(t, newBatchIO, Options{})) })
	t.Run("gathering", func(t *testing.T) { test(t, opens(t, newBatchIO, Options{Gather: time.Millisecond})) })
	t.Run("portable", func(t *testing.T) { test(t, opens(t, newPortableIO, Options{})) })
}

func opens(t testing.TB, newIO newIOFunc, opts Options) opener {
	return func(addr string) *Socket {
		s, err := listen(net.ListenConfig{}, addr, opts, newIO)
		if err != nil && addr == "[::1]:0" {
			t.Skip("no IPv6 loopback:", err)
		}
		require.NoError(t, err)
		t.Cleanup(func() { s.Close() })
		require.NoError(t, s.SetReadDeadline(time.Now().Add(time.Minute)))
		return s
	}
}

func readOne(t *testing.T, s *Socket) Packet {
	batch := NewBatch(1, 100)
	_, err := s.Read(batch)
	require.NoError(t, err)
	return batch[0]
}

func TestBatchesArriveInOrder(t *testing.T) {
	for _, addr := range []string{"127.0.0.1:0", "[::1]:0"} {
		onEach(t, func(t *testing.T, open opener) {
			a, b := open(addr), open(addr)
			out := make([]Packet, 150)
			for i := range out {
				out[i] = Packet{Data: []byte(strconv.Itoa(i)), Remote: b.Addr()}
			}
			a.Write(out)
			for in, next := NewBatch(100, 10), 0; next < len(out); {
				n, err := b.Read(in)
				require.NoError(t, err)
				for _, p := range in[:n] {
					require.Equal(t, Packet{Data: out[next].Data, Remote: a.Addr(), Local: b.Addr().Addr()}, p)
					next++
				}
			}
			assert.Equal(t, Stats{PacketsOut: 150, BytesOut: 340}, a.Stats())
			assert.Equal(t, Stats{PacketsIn: 150, BytesIn: 340}, b.Stats())
		})
	}
}

func TestRepliesComeFromTheAddressThatWasReached(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		t.Skip("only Linux and Windows have a second loopback address")
	}
	for reached, from := range map[string]string{"127.0.0.2": "127.0.0.1:0", "::1": "[::1]:0"} {
		onEach(t, func(t *testing.T, open opener) {
			server, client := open(":0"), open(from)
			second := netip.AddrPortFrom(netip.MustParseAddr(reached), server.Addr().Port())
			client.Write([]Packet{{Data: []byte("ping"), Remote: second}})
			request := readOne(t, server)
			assert.Equal(t, Packet{Data: []byte("ping"), Remote: client.Addr(), Local: second.Addr()}, request)
			t.Run("reply", func(t *testing.T) {
				server.Write([]Packet{request})
				assert.Equal(t, second, readOne(t, client).Remote)
			})
		})
	}
}

func TestSourceFollowsTheRoute(t *testing.T) {
	s, loopback := opens(t, newBatchIO, Options{})(":0"), netip.MustParseAddr("127.0.0.1")
	assert.Equal(t, netip.AddrPortFrom(loopback, s.Addr().Port()), s.Source(loopback))
}

func TestOddPacketsDoNotHoldUpTheRest(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows drops a datagram that does not fit")
	}
	onEach(t, func(t *testing.T, open opener) {
		a, b := open("127.0.0.1:0"), open("127.0.0.1:0")
		a.Write([]Packet{
			{Data: []byte("nowhere")},
			{Remote: b.Addr()},
			{Data: make([]byte, 70_000), Remote: b.Addr()},
			{Data: []byte("wrong family"), Remote: netip.AddrPortFrom(netip.IPv6Loopback(), b.Addr().Port())},
			{Data: make([]byte, 500), Remote: b.Addr()},
		})
		assert.Empty(t, readOne(t, b).Data)
		assert.Len(t, readOne(t, b).Data, 100)
		assert.Equal(t, Stats{PacketsOut: 2, BytesOut: 500, WriteErrors: 3}, a.Stats())
	})
}

// flakyIO fails each read with the next of its errors.
type flakyIO struct {
	batchIO
	errs []error
}

func (f *flakyIO) read(batch []Packet) (int, error) {
	if len(f.errs) == 0 {
		return f.batchIO.read(batch)
	}
	err := f.errs[0]
	f.errs = f.errs[1:]
	return 0, err
}

func TestTransientReadErrorsAreCountedAndSkipped(t *testing.T) {
	s := opens(t, newBatchIO, Options{})("127.0.0.1:0")
	s.io = &flakyIO{s.io, []error{syscall.EMSGSIZE, syscall.ECONNRESET}}
	s.Write([]Packet{{Data: []byte("still here"), Remote: s.Addr()}})
	assert.Equal(t, "still here", string(readOne(t, s).Data))
	assert.EqualValues(t, 2, s.Stats().ReadErrors)
}

func TestDeadlineAndCloseEndARead(t *testing.T) {
	onEach(t, func(t *testing.T, open opener) {
		s := open("127.0.0.1:0")
		require.NoError(t, s.SetReadDeadline(time.Now().Add(time.Millisecond)))
		_, err := s.Read(NewBatch(1, 10))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)

		require.NoError(t, s.SetReadDeadline(time.Time{}))
		go s.Close()
		_, err = s.Read(NewBatch(1, 10))
		assert.ErrorIs(t, err, net.ErrClosed)
		s.Write([]Packet{{Remote: s.Addr()}})
		assert.EqualValues(t, 1, s.Stats().WriteErrors)
	})
}

func TestWritersMayShareASocket(t *testing.T) {
	onEach(t, func(t *testing.T, open opener) {
		s := open("127.0.0.1:0")
		var writers sync.WaitGroup
		for i := range byte(50) {
			writers.Go(func() { s.Write([]Packet{{Data: []byte{i}, Remote: s.Addr()}}) })
		}
		writers.Wait()
		seen := map[byte]bool{}
		for range 50 {
			seen[readOne(t, s).Data[0]] = true
		}
		assert.Len(t, seen, 50)
	})
}

func TestSteadyTrafficDoesNotAllocate(t *testing.T) {
	onEach(t, func(t *testing.T, open opener) {
		s := open(":0")
		loopback := netip.MustParseAddr("127.0.0.1")
		batch := []Packet{{Data: make([]byte, 50), Remote: netip.AddrPortFrom(loopback, s.Addr().Port()), Local: loopback}}
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			s.Write(batch)
			_, _ = s.Read(batch)
		}))
		assert.EqualValues(t, 101, s.Stats().PacketsIn)
	})
}

func TestOptionsReachTheSocket(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems round sizes and may ignore DSCP")
	}
	s := opens(t, newPortableIO, Options{ReadBuffer: 50_000, WriteBuffer: 60_000, DSCP: Expedited})("127.0.0.1:0")
	assert.Equal(t, Buffers{Read: 50_000, Write: 60_000}, s.Buffers())
	tos, err := ipv4.NewPacketConn(s.io.(*portableIO).conn).TOS()
	require.NoError(t, err)
	assert.Equal(t, 0xb8, tos)

	_, err = Listen("127.0.0.1:0", Options{DSCP: 64})
	assert.ErrorContains(t, err, "DSCP 64")
	_, err = Listen("127.0.0.1:0", Options{Gather: time.Second})
	assert.ErrorContains(t, err, "Gather is 1s")
}

func TestOnlyAShortLivedPacketHasALowTimeToLive(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("not every system reports a packet's time to live")
	}
	onEach(t, func(t *testing.T, open opener) {
		sender, receiver := open(":0"), opens(t, newPortableIO, Options{})("127.0.0.1:0")
		conn := ipv4.NewPacketConn(receiver.io.(*portableIO).conn)
		require.NoError(t, conn.SetControlMessage(ipv4.FlagTTL, true))
		nextTTL := func() int {
			_, control, _, err := conn.ReadFrom(make([]byte, 10))
			require.NoError(t, err)
			return control.TTL
		}
		packet := Packet{Data: []byte("hop"), Remote: receiver.Addr()}
		sender.Write([]Packet{packet})
		usual := nextTTL()
		sender.WriteShortLived(packet, 2)
		sender.Write([]Packet{packet})
		assert.Equal(t, []int{2, usual}, []int{nextTTL(), nextTTL()})
	})
}

func TestARefusedBufferIsReportedAndNotFatal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows grants any size")
	}
	s, err := Listen("127.0.0.1:0", Options{ReadBuffer: 1<<31 - 1})
	require.NoError(t, err)
	defer s.Close()
	assert.True(t, s.Buffers().Short)
	assert.Positive(t, s.Buffers().Read)
}

func BenchmarkWriteAndRead(b *testing.B) {
	for _, size := range []int{1, 16} {
		b.Run("native/"+strconv.Itoa(size), func(b *testing.B) { benchmarkLoop(b, opens(b, newBatchIO, Options{}), size) })
	}
	b.Run("portable/1", func(b *testing.B) { benchmarkLoop(b, opens(b, newPortableIO, Options{}), 1) })
}

func benchmarkLoop(b *testing.B, open opener, size int) {
	s := open("127.0.0.1:0")
	in, out := NewBatch(32, 1500), make([]Packet, size)
	for i := range out {
		out[i] = Packet{Data: make([]byte, 60), Remote: s.Addr()}
	}
	b.ReportAllocs()
	for b.Loop() {
		s.Write(out)
		for left := size; left > 0; {
			n, err := s.Read(in)
			if err != nil {
				b.Fatal(err)
			}
			left -= n
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/packet")
}
