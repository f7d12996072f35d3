package evidence

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestAPatchTurnsOneStateIntoAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() []byte {
			state := make([]byte, rapid.IntRange(0, 3*spanBytes).Draw(t, "size"))
			for _, at := range rapid.SliceOfN(rapid.IntRange(0, 3*spanBytes), 0, 9).Draw(t, "set") {
				if at < len(state) {
					state[at] = 1
				}
			}
			return state
		}
		from, to := draw(), draw()
		patch := appendPatch(nil, from, to)
		got, err := applyPatch(bytes.Clone(from), patch)
		require.NoError(t, err)
		require.True(t, bytes.Equal(to, got))
		require.True(t, bytes.Equal(from, copyChanges(got, from, patch)))
	})
}

func FuzzEvidence(f *testing.F) {
	f.Add(caseOf(stateAt(9, 20), stateAt(10, 20)).Offer().Append(nil))
	f.Fuzz(func(t *testing.T, msg []byte) {
		in, c := codec.NewReader(msg), caseOf(stateAt(9, 20), stateAt(10, 20))
		c.Accept(wire.ParseEvidence(&in))
		require.Equal(t, stateAt(9, 20), c.Before.Data)
		if c.Theirs != nil {
			require.LessOrEqual(t, len(c.Theirs.Data), 20+len(msg))
		}
	})
}

// stateAt differs from tick to tick in each of its bytes.
func stateAt(tick wire.Tick, size int) []byte { return bytes.Repeat([]byte{byte(tick)}, size) }

func caseOf(before, after []byte) *Case {
	return &Case{Tick: 9, Excerpt: Excerpt{Before: &State{9, before}, After: &State{10, after}}}
}

// walk plays at 50 Hz, and offers the trail every so many states.
func walk(trail *Trail, ticks, every wire.Tick, size int) {
	trail.Start(0, State{0, stateAt(0, size)})
	for tick := range ticks {
		now := time.Duration(tick) * 20 * time.Millisecond
		trail.Add(Step{Record: wire.Sealed{byte(tick)}, Checksum: uint64(tick)})
		if (tick+1)%every == 0 && trail.Wants(now) {
			trail.Keep(now, stateAt(tick+1, size))
		}
	}
}

func TestATrailHasEveryStateOfTheLastFiveSeconds(t *testing.T) {
	for _, every := range []wire.Tick{1, 10} {
		trail := NewTrail(1 << 20)
		walk(trail, 2010, every, 100)
		for tick := wire.Tick(2010 - 250); tick < 2010; tick++ {
			x, before := trail.Around(tick), tick-tick%every
			require.Equal(t, &State{before, stateAt(before, 100)}, x.Before)
			require.Equal(t, &State{before + every, stateAt(before+every, 100)}, x.After)
			require.Equal(t, stateAt(x.Start.Tick, 100), x.Start.Data)
			require.Equal(t, Step{Record: wire.Sealed{byte(tick)}, Checksum: uint64(tick)}, x.Steps[tick-x.Start.Tick])
		}
		assert.Nil(t, trail.Around(1400).Before)
	}
}

func TestAFullTrailSkipsStatesAndKeepsItsFrames(t *testing.T) {
	const limit, size = 200_000, 10_000
	trail := NewTrail(limit)
	walk(trail, 2000, 1, size)
	assert.Less(t, trail.older.size()+trail.newer.size(), limit+4*size+500*(entryBytes+1))
	x := trail.Around(1900)
	assert.Equal(t, stateAt(x.Start.Tick, size), x.Start.Data)
	assert.Len(t, x.Steps, int(2000-x.Start.Tick))
	assert.LessOrEqual(t, x.Start.Tick, wire.Tick(1750))
}

func TestAFullTrailKeepsStatesAtEvenIntervals(t *testing.T) {
	trail := NewTrail(1_000_000) // 50 states to a stretch of 250 ticks
	walk(trail, 2000, 1, 10_000)
	for tick := wire.Tick(1750); tick < 1990; tick++ {
		x := trail.Around(tick)
		require.LessOrEqual(t, x.After.Tick-x.Before.Tick, wire.Tick(8), "around tick %d", tick)
		require.Equal(t, stateAt(x.After.Tick, 10_000), x.After.Data)
	}
}

func TestATrailThatIsGivenNoStatesStopsGrowing(t *testing.T) {
	trail := NewTrail(1000)
	walk(trail, 200_000, 1<<40, 10)
	assert.Less(t, trail.newer.size(), recordBytes+1000)
	assert.Nil(t, trail.Around(199_990).Before)
	trail.Keep(time.Hour, []byte("again"))
	assert.Equal(t, &State{200_000, []byte("again")}, trail.Around(200_000).Before)
}

func TestAnOfferIsTakenOnlyIfItComesOutRight(t *testing.T) {
	const size = 2 * wire.MaxEvidence
	agreed, slipped := stateAt(1, size), stateAt(1, size)
	slipped[size/2]++
	offer := caseOf(agreed, slipped).Offer()

	c := caseOf(agreed, agreed)
	c.Accept(offer)
	assert.Equal(t, &State{10, slipped}, c.Theirs)

	c = caseOf(stateAt(2, size), agreed)
	c.Accept(offer)
	assert.Nil(t, c.Theirs, "it starts from another state")

	tooLarge := caseOf(agreed, stateAt(2, size)).Offer()
	assert.Empty(t, tooLarge.Patch)
	c.Accept(tooLarge)
	assert.Nil(t, c.Theirs)
}

// BenchmarkKeep changes a hundredth of the state on each tick, and compares the trail's work
// with the checksum that a session takes anyway.
func BenchmarkKeep(b *testing.B) {
	for _, size := range []int{1 << 10, 64 << 10, 4 << 20} {
		state, trail := make([]byte, size), NewTrail(32<<20)
		trail.Start(0, State{0, state})
		b.Run(fmt.Sprint("checksum/", size), func(b *testing.B) {
			for b.Loop() {
				rollback.Checksum(state)
			}
		})
		b.Run(fmt.Sprint("keep/", size), func(b *testing.B) {
			b.ReportAllocs()
			for tick := 0; b.Loop(); tick++ {
				for i := range size / 100 {
					state[(tick*size/100+i)%size]++
				}
				trail.Add(Step{})
				trail.Keep(time.Duration(tick)*time.Second/60, state)
			}
		})
	}
}
