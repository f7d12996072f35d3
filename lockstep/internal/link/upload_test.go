package link

import (
	"bytes"
	"compress/flate"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// carry sends a parcel over a connection that often pushes back, and gives its
// chunks to d in reverse.
func carry(t *testing.T, p Parcel, coding Coding, d Download) Parcel {
	var conn tap
	s := NewStream(&conn, 1)
	for u := NewUpload(1, p, coding); u.Active(); conn.full = !conn.full {
		u.Pump(&s, ShareAmong(1))
	}
	for _, msg := range slices.Backward(conn.sent) {
		c, ok := wire.ParseChunk(msg)
		require.True(t, ok)
		require.False(t, d.Parcel().Complete() && d.Parcel().Turn == p.Turn)
		require.True(t, d.Add(c))
		require.False(t, d.Add(c))
	}
	return d.Parcel()
}

// FuzzSnapshot sends a snapshot's bytes down the whole way that they take: to a
// room, through its store, and on to a reader of each version.
func FuzzSnapshot(f *testing.F) {
	stray := wire.Chunk{Turn: 300, Size: wire.ChunkBytes + 1, Index: 1, Data: []byte{1}}.Append(nil)
	f.Add([]byte{3, 4, 2, 3, 1, 2, 2, 9, 5, 0, 0, 0}, stray)
	f.Add(bytes.Repeat([]byte("abc"), wire.ChunkBytes), stray)
	f.Add([]byte{1}, wire.Chunk{Turn: 300, Size: 999, Data: appendDeflated(nil, make([]byte, 999))}.Append(nil))
	f.Fuzz(func(t *testing.T, data, stray []byte) {
		var d Download
		if c, ok := wire.ParseChunk(stray); ok && c.Turn < codec.MaxIndex && d.Add(c) && d.Parcel().Complete() {
			if opened, err := d.Parcel().Open(); err == nil {
				require.Len(t, opened.Data, c.Size)
			}
		}
		if len(data) == 0 {
			return
		}
		kept := carry(t, ParcelOf(wire.Snapshot{Turn: codec.MaxIndex, Data: data}), Deflate, d)
		in := codec.NewReader(kept.Append(nil))
		stored := ParseParcel(&in, kept.EntryKind())
		require.True(t, in.Done())
		for _, coding := range []Coding{Inflate, AsHeld} {
			got := carry(t, stored, coding, Download{})
			require.Equal(t, coding == AsHeld && kept.Deflated(), got.Deflated())
			whole, err := got.Open()
			require.NoError(t, err)
			require.Equal(t, data, whole.Data)
			if head, state, err := whole.Split(&wire.Rules{Seats: 3, InputSize: 2, CommandBytes: 256}); err == nil {
				require.Len(t, head.Commands, 3)
				require.True(t, bytes.HasSuffix(data, state))
			}
		}
	})
}

func TestOnlyChunksThatShrinkAreDeflated(t *testing.T) {
	data := make([]byte, 3*wire.ChunkBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[:wire.ChunkBytes])
	got := carry(t, ParcelOf(wire.Snapshot{Turn: 1, Data: data}), Deflate, Download{})
	require.Equal(t, data[:wire.ChunkBytes], got.chunks[0])
	require.Less(t, got.held, wire.ChunkBytes+200)
}

func TestAChunkOfSeveralBlocksOrTheWrongSizeIsRefused(t *testing.T) {
	raw := make([]byte, 1000)
	var blocks bytes.Buffer
	w, _ := flate.NewWriter(&blocks, flate.BestSpeed)
	require.NoError(t, w.Flush())
	_, _ = w.Write(raw)
	require.NoError(t, w.Close())
	for _, bad := range [][]byte{blocks.Bytes(), appendDeflated(nil, raw[1:]), appendDeflated(nil, make([]byte, 1001)), append(appendDeflated(nil, raw), 0), {0xff}, nil} {
		require.ErrorIs(t, inflate(raw, bad), ErrBadChunk)
	}
}

// A meter is a MeteredConn whose reader acks when a test says so.
type meter struct {
	tap
	unacked int
}

func (m *meter) Send(_ uint8, msg []byte) error {
	m.unacked += len(msg)
	return nil
}

func (m *meter) Unacked(uint8) int { return m.unacked }

func TestTheWindowOpensWithProgressUpToItsShare(t *testing.T) {
	parcel := ParcelOf(wire.Snapshot{Turn: 1, Data: make([]byte, 8<<20)})
	for uploads, most := range map[int]int{1: mostWindow, 128: roomWindow / 128, 1000: leastWindow} {
		var conn meter
		s, u := NewStream(&conn, 1), NewUpload(1, parcel, AsHeld)
		fill := func() {
			for range 20 {
				u.Pump(&s, ShareAmong(uploads))
			}
		}
		fill()
		require.InDelta(t, leastWindow, conn.unacked, wire.ChunkBytes)
		require.False(t, u.Progressed(&s))
		for range 7 {
			conn.unacked = 0
			fill()
			require.True(t, u.Progressed(&s))
		}
		require.InDelta(t, most, conn.unacked, wire.ChunkBytes)
	}
}
