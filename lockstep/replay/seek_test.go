package replay

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/snapshot"
)

// A script writes a replay, and knows the state before each of its ticks.
type script struct {
	t    testing.TB
	file bytes.Buffer
	w    *Writer
	sums []uint64
}

func newScript(t testing.TB, length lockstep.Tick) *script {
	s, game := &script{t: t, sums: []uint64{0}}, new(tally)
	for tick := range length {
		game.Step(frameAt(tick))
		s.sums = append(s.sums, game.sum)
	}
	var err error
	s.w, err = NewWriter(&s.file, header)
	require.NoError(t, err)
	return s
}

func (s *script) saved(tick lockstep.Tick) []byte { return (&tally{s.sums[tick]}).Save(nil) }

func (s *script) frames(from, to lockstep.Tick) *script {
	for tick := from; tick < to; tick++ {
		require.NoError(s.t, s.w.WriteFrame(frameAt(tick), lockstep.Checksum(s.saved(tick+1))))
	}
	return s
}

func (s *script) state(tick lockstep.Tick) *script {
	require.NoError(s.t, s.w.WriteState(lockstep.Restored{Tick: tick, State: s.saved(tick)}))
	return s
}

func (s *script) whole() []byte {
	require.NoError(s.t, s.w.Close())
	return s.file.Bytes()
}

// counted counts its steps.
type counted struct {
	tally
	steps int
}

func (g *counted) Step(f *lockstep.Frame) {
	g.steps++
	g.tally.Step(f)
}

func TestSeekingInWhatHasBeenPlayedTakesFewSteps(t *testing.T) {
	const length = 36_000
	s, game := newScript(t, length), new(counted)
	p := open(t, s.frames(0, length).whole(), game)
	require.NoError(t, p.Run())
	dice := fixed.Rand(1)
	targets := []lockstep.Tick{length - 60, 0, length, 1, keyframeTicks, keyframeTicks - 1}
	for range 100 {
		targets = append(targets, lockstep.Tick(dice.IntN(length)))
	}
	for _, tick := range targets {
		game.steps = 0
		require.NoError(t, p.Seek(tick))
		require.Equal(t, tick, p.Tick())
		require.Equal(t, s.sums[tick], game.sum, "tick %d", tick)
		require.Equal(t, int(tick), p.Verified())
		require.LessOrEqual(t, game.steps, keyframeTicks)
	}
	assert.NoError(t, p.Run())
}

func TestWithLittleMemoryAShortJumpBackStaysQuick(t *testing.T) {
	const length = 36_000
	s, game := newScript(t, length), new(counted)
	p := open(t, s.frames(0, length).whole(), game)
	p.SeekMemory = 5000
	for _, tick := range []lockstep.Tick{length, 20_000, 7000, 30_000} {
		require.NoError(t, p.Seek(tick))
		game.steps = 0
		require.NoError(t, p.Seek(tick-60))
		assert.Equal(t, s.sums[tick-60], game.sum)
		assert.LessOrEqual(t, game.steps, keyframeTicks)
		assert.LessOrEqual(t, p.keyframes.Size(), p.SeekMemory)
	}
}

func TestSeekingInTheGoldenFile(t *testing.T) {
	golden, err := os.Open("testdata/golden.replay")
	require.NoError(t, err)
	defer golden.Close()
	r, err := NewReader(golden)
	require.NoError(t, err)
	s, game := newScript(t, ticks), new(tally)
	p := NewPlayback(r, game)
	for _, tick := range []lockstep.Tick{30, 5, ticks, 0, 6} {
		require.NoError(t, p.Seek(tick))
		assert.Equal(t, s.sums[tick], game.sum)
	}
	assert.ErrorIs(t, p.Seek(3), ErrNoState, "its recorder joined at tick 5")
	assert.Equal(t, lockstep.Tick(5), p.Tick())
	assert.NoError(t, p.Run())
}

func TestSeekingAcrossJumpsAndRepairs(t *testing.T) {
	s, game := newScript(t, 1500), new(tally)
	p := open(t, s.frames(0, 300).state(600).frames(600, 1000).state(700).frames(700, 1500).whole(), game)
	dice := fixed.Rand(2)
	for range 300 {
		tick := lockstep.Tick(dice.IntN(1501))
		if err := p.Seek(tick); tick > 300 && tick < 600 {
			require.ErrorIs(t, err, ErrNoState)
			tick = 600
		} else {
			require.NoError(t, err)
		}
		require.Equal(t, tick, p.Tick())
		for range dice.IntN(50) {
			require.Equal(t, s.sums[p.Tick()], game.sum)
			_, _ = p.Step() // it may reach the end
		}
	}
}

func TestASeekPastTheEndStopsThereAndSaysWhy(t *testing.T) {
	s := newScript(t, 500)
	whole := s.frames(0, 500).whole()
	damaged := bytes.Clone(whole)
	damaged[len(damaged)/2]++
	for want, file := range map[error][]byte{io.EOF: whole, ErrCut: whole[:len(whole)/2], ErrCorrupt: damaged} {
		game := new(tally)
		p := open(t, file, game)
		for range 2 {
			require.ErrorIs(t, p.Seek(1<<62), want)
			end := p.Tick()
			require.Equal(t, s.sums[end], game.sum)
			require.NoError(t, p.Seek(end))
			require.NoError(t, p.Seek(end-1))
			require.Equal(t, s.sums[end-1], game.sum)
		}
		assert.ErrorContains(t, p.Seek(-1), "tick -1")
	}
}

// forgetful loads nothing.
type forgetful struct{ tally }

func (*forgetful) Load([]byte) error { return nil }

func TestASeekVerifiesWhatTheGameLoaded(t *testing.T) {
	p := open(t, newScript(t, 500).frames(0, 500).whole(), new(forgetful))
	require.NoError(t, p.Run())
	var mismatch *MismatchError
	require.ErrorAs(t, p.Seek(2*keyframeTicks), &mismatch)
	assert.Equal(t, lockstep.Tick(keyframeTicks), mismatch.Tick)
	assert.Equal(t, lockstep.Tick(2*keyframeTicks), p.Tick())
}

// unserializable has slots, and no bytes.
type unserializable struct {
	snapshot.Rewinder
	game tally
}

func (g *unserializable) Step(f *lockstep.Frame) { g.game.Step(f) }
func (g *unserializable) Checksum() uint64       { return lockstep.Checksum(g.game.Save(nil)) }

func TestAGameWithSlotsAloneGoesBackByWayOfTheStart(t *testing.T) {
	s, g := newScript(t, 500), new(unserializable)
	g.Rewinder = snapshot.Serialized(&g.game)
	p := open(t, s.frames(0, 500).whole(), g)
	for _, tick := range []lockstep.Tick{400, 300, 450, 0} {
		require.NoError(t, p.Seek(tick))
		assert.Equal(t, s.sums[tick], g.game.sum)
	}
}

func TestAPlaybackThatCannotGoBackSaysWhyAndPlaysOn(t *testing.T) {
	file := newScript(t, 500).frames(0, 500).whole()
	stream, err := NewReader(bytes.NewBuffer(file))
	require.NoError(t, err)
	frugal := open(t, file, new(tally))
	frugal.SeekMemory = -1
	for cause, p := range map[string]*Playback{
		"io.Seeker": NewPlayback(stream, new(tally)), "neither Save and Load": open(t, file, idle{}), "SeekMemory": frugal,
	} {
		require.NoError(t, p.Seek(300))
		err := p.Seek(200)
		assert.ErrorIs(t, err, ErrNoRewind)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, lockstep.Tick(300), p.Tick())
		assert.NoError(t, p.Run())
	}
}

func TestAReplayNeedNotStartItsFile(t *testing.T) {
	const prefix = "a thumbnail"
	file := bytes.NewReader(append([]byte(prefix), newScript(t, 500).frames(0, 500).whole()...))
	_, err := file.Seek(int64(len(prefix)), io.SeekStart)
	require.NoError(t, err)
	r, err := NewReader(file)
	require.NoError(t, err)
	p := NewPlayback(r, new(tally))
	require.NoError(t, p.Run())
	require.NoError(t, p.Seek(200))
	assert.NoError(t, p.Run())
}
