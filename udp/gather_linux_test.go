package udp

import (
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// crowded returns a socket that has just found itself busy, and stays so until judged.
func crowded(t *testing.T, judged time.Time) (*Socket, *gatherIO) {
	s := opens(t, newBatchIO, Options{Gather: time.Millisecond})("127.0.0.1:0")
	g := s.io.(*gatherIO)
	g.pacer.gathering, g.pacer.since = true, judged.Add(-judgePeriod)
	return s, g
}

func TestAMutedSocketIsStillRead(t *testing.T) {
	s, g := crowded(t, time.Now().Add(time.Hour))
	packet := []Packet{{Data: []byte("late"), Remote: s.Addr()}}
	time.AfterFunc(5*time.Millisecond, func() { s.Write(packet) })
	assert.Equal(t, "late", string(readOne(t, s).Data))
	assert.True(t, g.muted)

	batch := NewBatch(2, 10)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		s.Write(packet)
		_, _ = s.Read(batch)
	}))
	assert.EqualValues(t, 12, s.Stats().PacketsIn)

	time.AfterFunc(5*time.Millisecond, func() { s.Close() })
	_, err := s.Read(batch)
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestASocketIsHeardAgainOnceTheCrowdHasLeft(t *testing.T) {
	s, g := crowded(t, time.Now().Add(time.Hour))
	packet := []Packet{{Data: []byte("alone"), Remote: s.Addr()}}
	s.Write(packet)
	readOne(t, s)
	require.True(t, g.muted)

	g.pacer.since = time.Now().Add(-judgePeriod)
	time.AfterFunc(10*time.Millisecond, func() { s.Write(packet) })
	assert.Equal(t, "alone", string(readOne(t, s).Data))
	assert.False(t, g.muted)
}

func TestAGatheringSocketLeavesNoDescriptorOpen(t *testing.T) {
	openFiles := func() int {
		fds, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(fds)
	}
	before := openFiles()
	for range 10 {
		s, _ := crowded(t, time.Now())
		require.NoError(t, s.Close())
		assert.ErrorIs(t, s.Close(), net.ErrClosed)
	}
	assert.Less(t, openFiles()-before, 10)
}

func TestThePortIsFreeWhenCloseReturns(t *testing.T) {
	sink := opens(t, newBatchIO, Options{})("127.0.0.1:0")
	batch := slices.Repeat([]Packet{{Remote: sink.Addr()}}, maxBatch)
	for range 20 {
		s, _ := crowded(t, time.Now())
		var writer sync.WaitGroup
		writer.Go(func() {
			for i := 0; i < 1000 && s.Stats().WriteErrors == 0; i++ {
				s.Write(batch)
			}
		})
		for s.Stats().PacketsOut == 0 {
			runtime.Gosched()
		}
		require.NoError(t, s.Close())
		again, err := Listen(s.Addr().String(), Options{})
		require.NoError(t, err)
		again.Close()
		writer.Wait()
	}
}
