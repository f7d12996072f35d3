package keyframe

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stateAt is a state in which that many pages depend on the tick.
func stateAt(tick int64, pages, changing int) []byte {
	state := make([]byte, pages*pageBytes+7)
	for page := range pages {
		binary.BigEndian.PutUint64(state[page*pageBytes:], uint64(page))
		if page < changing {
			binary.BigEndian.PutUint64(state[page*pageBytes+8:], uint64(tick))
		}
	}
	return state
}

func TestAFullStoreThinsEvenlyAndSparesTheNewest(t *testing.T) {
	const added, room = 1000, 50
	var s Store[int64]
	limit := room * 5 * pageBytes
	for tick := range int64(added) {
		s.Add(tick, -tick, 0, stateAt(tick, 4, 4), limit)
		require.LessOrEqual(t, s.Size(), limit)
	}
	for tick := range int64(added) {
		latest, ok := s.Latest(tick)
		require.True(t, ok)
		require.LessOrEqual(t, tick-latest, int64(2*added/room))
		if tick >= added-nearby {
			require.Equal(t, tick, latest)
		}
		place, state := s.Get(latest)
		require.Equal(t, -latest, place)
		require.Equal(t, stateAt(latest, 4, 4), state)
	}
}

func TestPlayingTheStartAgainDoesNotWearTheEndAway(t *testing.T) {
	const added, room = 1000, 50
	var s Store[int]
	for _, until := range []int64{added, added / 2} {
		for tick := range until {
			if latest, ok := s.Latest(tick); !ok || latest != tick {
				s.Add(tick, 0, 0, nil, room*keyframeOverhead)
			}
		}
	}
	latest, _ := s.Latest(added)
	assert.GreaterOrEqual(t, latest, int64(added-2*added/room))
}

func TestPagesThatDoNotChangeAreKeptOnce(t *testing.T) {
	var s Store[int]
	for tick := range int64(100) {
		s.Add(tick, 0, 0, stateAt(tick, 100, 1), 1<<30)
	}
	assert.Less(t, s.Size(), 3*100*pageBytes)
}

func TestTheEarliestOutlastsAnyLimit(t *testing.T) {
	var s Store[int]
	s.Add(5, 0, 0, stateAt(5, 2, 2), 1)
	alone := s.Size()
	s.Add(9, 0, 0, stateAt(9, 2, 1), 1)
	latest, _ := s.Latest(9)
	assert.Equal(t, int64(5), latest)
	assert.Equal(t, alone, s.Size())
	_, ok := s.Latest(4)
	assert.False(t, ok)
}
