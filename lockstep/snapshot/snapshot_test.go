package snapshot

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// unit is padded differently on 32-bit machines, and eight fill a chunk.
type unit struct {
	Alive bool
	Path  [50]int64
}

func items[T any](a *Array[T]) (all []T) {
	for _, item := range a.All() {
		all = append(all, item)
	}
	return all
}

func TestArrayBehavesLikeFullCopies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 70).Draw(t, "length")
		a, live, slots := NewArray[unit](n), make([]unit, n), map[int][]unit{}
		slot := rapid.IntRange(0, 3)
		saved := func(t *rapid.T) int {
			s := slot.Draw(t, "slot")
			if slots[s] == nil {
				t.Skip("not saved")
			}
			return s
		}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				i := rapid.IntRange(0, n-1).Draw(t, "index")
				live[i].Path[0] = rapid.Int64().Draw(t, "value")
				a.Set(i, live[i])
			},
			"save": func(t *rapid.T) {
				s := slot.Draw(t, "slot")
				a.SaveSlot(s)
				slots[s] = slices.Clone(live)
			},
			"load": func(t *rapid.T) {
				s := saved(t)
				a.LoadSlot(s)
				copy(live, slots[s])
			},
			"send": func(t *rapid.T) {
				s, other := saved(t), NewArray[unit](n)
				require.NoError(t, other.Load(a.AppendSlot(nil, s)))
				require.True(t, slices.Equal(slots[s], items(other)))
				other.SaveSlot(0)
				require.Equal(t, other.ChecksumSlot(0), a.ChecksumSlot(s))
			},
			"receive": func(t *rapid.T) {
				s := saved(t)
				require.NoError(t, a.Load(a.AppendSlot(nil, s)))
				copy(live, slots[s])
			},
			"": func(t *rapid.T) { require.True(t, slices.Equal(live, items(a))) },
		})
	})
}

func TestAChecksumSeesEveryItemAndItsPlace(t *testing.T) {
	const n = 20
	a, sums := NewArray[unit](n), map[uint64]bool{}
	for i := range n {
		a.Edit(i).Alive = true
		a.SaveSlot(0)
		sums[a.ChecksumSlot(0)] = true
		a.Edit(i).Alive = false
	}
	assert.Len(t, sums, n)
}

func TestTheSmallestArraysAreSummedToo(t *testing.T) {
	one, none := NewArray[byte](1), NewArray[byte](0)
	Group{one, none}.SaveSlot(0)
	assert.Empty(t, none.AppendSlot(nil, 0))
	assert.NoError(t, none.Load(nil))

	other := NewArray[byte](1)
	other.Set(0, 1)
	other.SaveSlot(0)
	assert.NotEqual(t, one.ChecksumSlot(0), other.ChecksumSlot(0))
}

func TestASteadyArrayDoesNotAllocate(t *testing.T) {
	a, tick := NewArray[int32](1<<14), 0
	play := func() {
		for range 100 {
			tick++
			*a.Edit(tick * 1031 % a.Len())++
			a.SaveSlot(tick % 8)
		}
		a.LoadSlot((tick + 1) % 8)
	}
	play()
	assert.Zero(t, testing.AllocsPerRun(10, play))
}

func TestMistakesArePointedOut(t *testing.T) {
	assert.PanicsWithValue(t, "snapshot: struct { x int8 } is not plain data: export the field x",
		func() { NewArray[struct{ x int8 }](1) })
	assert.Panics(t, func() { Value(new(struct{ Count int })) })
	assert.Panics(t, func() { NewArray[byte](-1) })
	assert.Panics(t, func() { Value(new([2][]byte)) })
	assert.PanicsWithError(t, "snapshot: index 3 is outside an Array of 3 items", func() { NewArray[byte](3).At(3) })
}

type name []byte

func (n *name) Save(dst []byte) []byte { return append(dst, *n...) }

func (n *name) Load(state []byte) error {
	*n = bytes.Clone(state)
	return nil
}

type world struct {
	Group
	units *Array[unit]
	score [2]uint16
	name  name
}

func newWorld(units int) *world {
	w := &world{units: NewArray[unit](units)}
	w.Group = Group{w.units, Value(&w.score), Serialized(&w.name)}
	return w
}

func TestAGroupRewindsAndTravelsAsOne(t *testing.T) {
	w := newWorld(9)
	w.units.Edit(8).Alive, w.score[1], w.name = true, 7, name("first")
	w.SaveSlot(2)
	w.units.Edit(8).Alive, w.score[1], w.name = false, 8, name("second")
	Rewinders{w}.SaveSlot(0)
	assert.NotEqual(t, w.ChecksumSlot(0), w.ChecksumSlot(2))

	newcomer := newWorld(9)
	require.NoError(t, newcomer.Load(w.AppendSlot([]byte("prefix"), 2)[len("prefix"):]))
	Rewinders{w}.LoadSlot(2)
	for _, w := range []*world{w, newcomer} {
		assert.True(t, w.units.At(8).Alive)
		assert.Equal(t, [2]uint16{0, 7}, w.score)
		assert.Equal(t, name("first"), w.name)
	}
	assert.ErrorIs(t, newWorld(8).Load(w.AppendSlot(nil, 2)), ErrMismatch)
	assert.ErrorIs(t, w.Group[:2].Load(w.AppendSlot(nil, 2)), ErrMismatch)
}

func TestGoldenChecksum(t *testing.T) {
	w := newWorld(20)
	w.units.Edit(11).Path[3], w.score[0] = -5, 1
	w.SaveSlot(0)
	assert.Equal(t, uint64(0xbc1f027b80d05430), w.ChecksumSlot(0))
}

func TestGoldenBytes(t *testing.T) {
	type cell struct {
		Lit  bool
		_    [1]byte
		Heat int16
		Mass float32
	}
	cells, count, label := NewArray[cell](2), uint64(0x0102), name("hi")
	cells.Set(1, cell{Lit: true, Heat: -2, Mass: 1})
	g := Group{cells, Value(&count), Serialized(&label)}
	g.SaveSlot(0)
	assert.Equal(t, "10000000"+"0000000000000000"+"0100feff0000803f"+"08000000"+"0201000000000000"+"02000000"+"6869",
		hex.EncodeToString(g.AppendSlot(nil, 0)))
}

func FuzzLoad(f *testing.F) {
	w := newWorld(1)
	w.SaveSlot(0)
	f.Add(w.AppendSlot(nil, 0))
	f.Fuzz(func(t *testing.T, state []byte) {
		w := newWorld(1)
		if err := w.Load(state); err != nil {
			require.ErrorIs(t, err, ErrMismatch)
			return
		}
		w.SaveSlot(0)
		require.Len(t, w.AppendSlot(nil, 0), len(state))
	})
}

// BenchmarkSnapshot16MiB plays ticks that each write to 1% of the chunks, picked
// at random, and then save to the next of 8 slots. The copies made on write are
// counted. The same ticks with a full copy for a save give "x-faster".
func BenchmarkSnapshot16MiB(b *testing.B) {
	const size, chunks, slots = 16 << 20, 16 << 20 / chunkBytes, 8
	order, next := rand.New(rand.NewPCG(1, 2)).Perm(chunks), 0
	tick := func(write func(i int)) {
		for range (chunks + 99) / 100 {
			write(order[next%chunks] * chunkBytes)
			next++
		}
	}
	perTick := func(ticks int, play func(n int)) time.Duration {
		start := time.Now()
		for n := range ticks {
			play(n)
		}
		return time.Since(start) / time.Duration(ticks)
	}

	flat, copies := make([]byte, size), make([]byte, slots*size)
	copyAll := func(n int) {
		tick(func(i int) { flat[i]++ })
		copy(copies[n%slots*size:], flat)
	}
	a := NewArray[byte](size)
	copyOnWrite := func(n int) {
		tick(func(i int) { *a.Edit(i)++ })
		a.SaveSlot(n % slots)
	}
	// Warming up gives every page and chunk memory of its own.
	perTick(104, copyAll)
	full := perTick(400, copyAll)
	perTick(208, copyOnWrite)

	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		copyOnWrite(n)
	}
	b.ReportMetric(float64(full), "full-copy-ns/op")
	b.ReportMetric(float64(full)*float64(b.N)/float64(b.Elapsed()), "x-faster")
}

// BenchmarkScaleWorld plays ticks that each write to 40 chunks, save and take a checksum,
// and serialises the whole world for a newcomer.
func BenchmarkScaleWorld(b *testing.B) {
	for _, mebibytes := range []int{16, 160} {
		const slots, writes = 8, 40
		a := NewArray[byte](mebibytes << 20)
		order := rand.New(rand.NewPCG(1, 2)).Perm(a.Len() / chunkBytes)
		for _, place := range order {
			a.Set(place*chunkBytes, 1)
		}
		for slot := range slots {
			a.SaveSlot(slot)
		}
		a.ChecksumSlot(0)
		n := 0
		b.Run(fmt.Sprintf("tick/MiB=%d", mebibytes), func(b *testing.B) {
			for ; b.Loop(); n++ {
				for i := range writes {
					*a.Edit(order[(n*writes+i)%len(order)] * chunkBytes)++
				}
				a.SaveSlot(n % slots)
				a.ChecksumSlot(n % slots)
			}
			b.ReportMetric(float64(len(a.pool.items)*chunkBytes)/float64(a.Len()), "held-B/B")
		})
		b.Run(fmt.Sprintf("serialise/MiB=%d", mebibytes), func(b *testing.B) {
			state := a.AppendSlot(nil, 0)
			b.SetBytes(int64(len(state)))
			for b.Loop() {
				state = a.AppendSlot(state[:0], 0)
			}
		})
	}
}
