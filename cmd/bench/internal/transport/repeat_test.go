package transport

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARepeaterCarriesWhatIsUnackedAndItsAckRidesAlong(t *testing.T) {
	a, b := &repeater{size: 2}, &repeater{size: 2}
	a.add([]byte("m0"))
	a.flush() // lost
	a.add([]byte("m1"))
	sent := a.flush()
	require.Equal(t, [][]byte{[]byte("\x00\x00\x00\x00m0m1")}, sent)
	assert.Equal(t, [][]byte{[]byte("m0"), []byte("m1")}, b.receive(sent[0]))

	b.add([]byte("r0"))
	answer := b.flush()
	require.Len(t, answer, 1)
	a.receive(answer[0])
	ack := a.flush()
	require.Equal(t, [][]byte{{0, 1, 0, 2}}, ack)
	b.receive(ack[0])
	assert.Empty(t, a.flush())
	assert.Empty(t, b.flush())
}

func TestARepeaterDeliversEachMessageOnceThroughLossAndReordering(t *testing.T) {
	const size, messages = 300, 70_000 // few fit in a datagram, and the numbers wrap
	r := rand.New(rand.NewPCG(1, 1))
	a, b := &repeater{size: size}, &repeater{size: size}
	carry := func(inFlight *[][]byte, from, to *repeater) (fresh [][]byte) {
		*inFlight = append(*inFlight, from.flush()...)
		*inFlight = slices.DeleteFunc(*inFlight, func(datagram []byte) bool {
			fate := r.IntN(4)
			if fate >= 2 {
				fresh = append(fresh, to.receive(datagram)...)
			}
			return fate != 0 // 0 holds it back, and 1 loses it
		})
		return fresh
	}
	var there, back [][]byte
	arrivals := make([]int, messages)
	msg := make([]byte, size)
	for i := range messages + 100 {
		if i < messages {
			binary.BigEndian.PutUint32(msg, uint32(i))
			require.True(t, a.add(msg))
		}
		for _, got := range carry(&there, a, b) {
			arrivals[binary.BigEndian.Uint32(got)]++
		}
		carry(&back, b, a)
	}
	assert.Equal(t, []int{1}, slices.Compact(arrivals))
	assert.Zero(t, a.outstanding())
}

func TestARepeatersWindowCloses(t *testing.T) {
	r := &repeater{size: 1}
	for range repeatWindow {
		require.True(t, r.add([]byte{1}))
	}
	assert.False(t, r.add([]byte{1}))
}
