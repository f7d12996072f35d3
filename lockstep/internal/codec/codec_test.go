package codec

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestInputLogMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const capacity = 8
		log, model, floor := NewInputLog[int64](1, capacity), map[int64]byte{}, int64(0)
		for range 60 {
			i := floor + rapid.Int64Range(-2, capacity+2).Draw(t, "index")
			switch rapid.IntRange(0, 9).Draw(t, "action") {
			case 0:
				log.Trim(i)
				floor = max(floor, i)
			case 1:
				floor = max(i, 0)
				log.Reset(floor)
				clear(model)
			default:
				v := rapid.Byte().Draw(t, "input")
				_, held := model[i]
				fits := !held && i >= floor && i < floor+capacity
				require.Equal(t, fits, log.Put(i, []byte{v}))
				if fits {
					model[i] = v
				}
			}
			next, end := floor, floor
			for i := floor - 2; i < floor+2*capacity; i++ {
				want, held := model[i]
				got, ok := log.Get(i)
				if ok != (held && i >= floor) || ok && got[0] != want {
					t.Fatalf("input %d is %v, want %v (held: %v)", i, got, want, held)
				}
				if ok {
					end = i + 1
				}
				if ok && i == next {
					next++
				}
			}
			require.Equal(t, [3]int64{floor, next, end}, [3]int64{log.Floor(), log.Next(), log.End()})
		}
	})
}

func TestBundlesRoundTripWithinTheirLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(0, MaxInputSize).Draw(t, "size")
		first := rapid.Int64Range(0, MaxIndex-400).Draw(t, "first")
		limit := rapid.IntRange(MinBundle, 600).Draw(t, "limit")
		log, input := NewInputLog[int64](size, 300), make([]byte, size)
		log.Reset(first)
		for i := range rapid.Int64Range(1, 300).Draw(t, "count") {
			copy(input, rapid.SliceOfN(rapid.Byte(), 0, size).Draw(t, "change"))
			log.Put(first+i, input)
		}
		tail := log.Tail(first, limit)
		for _, from := range []int64{first, tail} {
			bundle, next := AppendBundle(nil, log, from, limit)
			require.LessOrEqual(t, len(bundle), limit)
			require.Greater(t, next, from)
			if from == tail {
				require.Equal(t, log.End(), next)
			}
			r, at := NewReader(bundle), from
			new(BundleReader[int64]).Read(&r, size, func(i int64, got []byte) {
				if want, _ := log.Get(at); i != at || !bytes.Equal(want, got) {
					t.Fatalf("input %d is %x, want %d: %x", i, got, at, want)
				}
				at++
			})
			require.True(t, r.Done())
			require.Equal(t, next, at)
		}
	})
}

func FuzzReadBundle(f *testing.F) {
	f.Add([]byte{5, 3, 0b101, 1, 9, 2, 7}, uint8(2))
	f.Add([]byte{5, 3, 0b101, 1, 9, 4, 7}, uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		r, calls := NewReader(data), 0
		new(BundleReader[int64]).Read(&r, int(size)%(MaxInputSize+1), func(int64, []byte) { calls++ })
		if r.Err() != nil {
			require.Zero(t, calls, "a malformed bundle must have no effect")
		}
		require.LessOrEqual(t, calls, MaxBundle)
	})
}
