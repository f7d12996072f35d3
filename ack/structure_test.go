package ack

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRangeSetMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set rangeSet
		naive := map[uint64]bool{}
		for range rapid.IntRange(1, 30).Draw(t, "adds") {
			lo := rapid.Uint64Range(0, 60).Draw(t, "lo")
			hi, before := lo+rapid.Uint64Range(1, 8).Draw(t, "length"), len(naive)
			for n := lo; n < hi; n++ {
				naive[n] = true
			}
			require.Equal(t, len(naive) == before, set.covers(lo, hi))
			set.add(lo, hi)
			for n := range uint64(70) {
				if naive[n] != set.covers(n, n+1) {
					t.Fatalf("%v is wrong about %d", set, n)
				}
			}
		}
	})
}

func TestAnAckNamesExactlyThePacketsThatArrived(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h history
		arrived, next := map[uint64]bool{}, uint64(0)
		for range rapid.IntRange(1, 10).Draw(t, "runs") {
			next += rapid.Uint64Range(0, 16).Draw(t, "gap")
			for range rapid.IntRange(1, 200).Draw(t, "run") {
				h.admit(0, next, 0)
				arrived[next] = true
				next++
			}
		}
		in := cursor{rest: h.appendAck(0, []byte{0})}
		a := readAck(&in, in.byte(), 0)
		require.False(t, in.bad)
		require.Empty(t, in.rest)
		var acked []uint64
		a.each(0, func(n uint64) { acked = append(acked, n) })
		slices.Reverse(acked)
		require.Equal(t, slices.Sorted(maps.Keys(arrived)), acked)
	})
}

func TestPacketNumbersExpandToWhatWasSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sender, receiver := New(time.Time{}, Config{}), New(time.Time{}, Config{})
		acked := rapid.Uint64Range(0, 1<<60).Draw(t, "acked")
		pn := acked + rapid.Uint64Range(0, 1<<33).Draw(t, "ahead")
		sender.flight.ackedEnd = acked
		receiver.history.end = rapid.Uint64Range(acked, pn+maxTracked).Draw(t, "received")
		size := sender.NumberSize(PacketNumber(pn))
		require.Equal(t, PacketNumber(pn), receiver.ExpandNumber(pn&(1<<(8*size)-1), size))
	})
}

func TestAJumpInPacketNumbersIsThatManyLosses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h history
		var naive average
		arrived := map[uint64]bool{}
		for range rapid.IntRange(1, 20).Draw(t, "packets") {
			gap := rapid.Uint64Range(0, 2*maxTracked).Draw(t, "gap")
			for range gap {
				naive.add(true, lossMemory)
			}
			naive.add(false, lossMemory)
			n := h.end + gap
			h.admit(0, n, 0)
			require.True(t, h.serve(n))
			arrived[n] = true
		}
		require.InDelta(t, naive.share(), h.loss.share(), 1e-9)
		for n := h.end - min(h.end, maxTracked); n < h.end; n++ {
			if h.seen.has(n) != arrived[n] || h.served.has(n) != arrived[n] {
				t.Fatalf("wrong about packet %d", n)
			}
		}
	})
}
