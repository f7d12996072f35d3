package ack

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// lastMessage is a Receiver that keeps a copy of the last message.
type lastMessage []byte

func (l *lastMessage) Deliver(m Message) bool {
	*l = bytes.Clone(m.Data)
	return false
}

// A fragmenter writes a hostile sender's packets, of one fragment each.
type fragmenter struct {
	t    *testing.T
	conn *Conn
	next PacketNumber
	sent int
	got  lastMessage
}

func newFragmenter(t *testing.T) *fragmenter {
	return &fragmenter{t: t, conn: New(time.Unix(1, 0), Config{})}
}

func (f *fragmenter) send(id, total, offset int, data []byte) {
	payload := []byte{0, kindExtended | bodySized, extFragment | byte(idFull)<<extIDShift}
	for _, n := range []int{id, total, offset, len(data)} {
		payload = binary.AppendUvarint(payload, uint64(n))
	}
	payload = append(payload, data...)
	require.NoError(f.t, f.conn.ReceivePacket(time.Unix(1, 0), f.next, payload, &f.got))
	f.next++
	f.sent += len(payload)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryFollowsWhatHasArrived(t *testing.T) {
	for name, send := range map[string]func(f *fragmenter){
		"a byte of each of two huge messages": func(f *fragmenter) {
			f.send(0, 16<<20, 0, []byte{1})
			f.send(1, 16<<20, 16<<20-1, []byte{1})
		},
		"bytes far apart": func(f *fragmenter) {
			for offset := 0; offset < 16<<20; offset += 4096 {
				f.send(0, 16<<20, offset, []byte{1})
			}
		},
		"a byte of each of many": func(f *fragmenter) {
			for id := range 2000 {
				f.send(id, 16<<10, 0, []byte{1})
			}
		},
		"just enough to earn the buffer": func(f *fragmenter) {
			for offset := 0; offset < 2<<20; offset += 1000 {
				f.send(0, 16<<20, offset, make([]byte, 1000))
			}
		},
	} {
		f := newFragmenter(t)
		before := liveHeap()
		send(f)
		grown := liveHeap() - before
		require.Less(t, f.conn.Memory(), 30*f.sent, name)
		require.InDelta(t, grown, f.conn.Memory(), float64(grown/4+256<<10), name)

		f.conn.StopReceiving()
		f.send(3000, 100, 0, make([]byte, 100))
		require.Less(t, f.conn.Memory(), 1000, name)
		require.Nil(t, f.got)
	}
}

func TestEarlyFragmentsAreInTheMessageAndLeaveNothingBehind(t *testing.T) {
	f, want := newFragmenter(t), bytes.Repeat([]byte("0123456"), 100_000)
	for offset := len(want) - 1000; offset >= 0; offset -= 500 {
		f.send(0, len(want), offset, want[offset:offset+1000])
	}
	require.Equal(t, want, []byte(f.got))
	require.Zero(t, f.conn.Memory())
}
