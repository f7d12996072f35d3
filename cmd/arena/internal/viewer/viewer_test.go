package viewer

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

const length = 1200

// view shows a match that is recorded from a tick on, with a false checksum after another.
func view(t *testing.T, from, bad lockstep.Tick) *Viewer {
	var file bytes.Buffer
	w, err := replay.NewWriter(&file, replay.Header{Setup: lockstep.Setup{Rules: game.Rules(1, 0), Seats: 1}})
	require.NoError(t, err)
	world := game.New(1, 0)
	for tick := range lockstep.Tick(length) {
		if tick == from {
			require.NoError(t, w.WriteState(lockstep.Restored{Tick: tick, State: world.Save(nil)}))
		}
		f := &lockstep.Frame{Tick: tick, Inputs: []lockstep.Input{{Data: make([]byte, game.InputSize), Status: lockstep.Present}}}
		world.Step(f)
		sum := world.Hash()
		if tick == bad {
			sum++
		}
		if tick >= from {
			require.NoError(t, w.WriteFrame(f, sum))
		}
	}
	require.NoError(t, w.Close())
	r, err := replay.NewReader(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	return New(replay.NewPlayback(r, game.New(1, 0)), length)
}

func TestKeysPauseStepScrubAndChangeSpeed(t *testing.T) {
	v := view(t, 0, -1)
	for _, c := range []struct {
		keys   string
		tick   lockstep.Tick // a second after them
		notice string
	}{
		{"", 60, ""}, {"w", 180, ""}, {"ss", 210, ""}, {"w ", 210, ""}, {"..", 212, ""}, {",,,", 209, ""},
		{"d", 509, ""}, {"aaa", 0, ""}, {"5 ", 660, ""}, {"9d", length, "the end"}, {"a", 960, ""},
	} {
		for _, key := range c.keys {
			v.Press(key)
		}
		v.Pass(time.Second)
		require.Equal(t, c.tick, v.playback.Tick(), "after %q", c.keys)
		require.Equal(t, c.notice, v.Notice())
		require.False(t, v.Over())
	}
	assert.Regexp(t, `0:16 \[={24}-{6}\] +0:20 +tick 960 +1x`, v.Readout()[0])
}

func TestAReplayThatNobodyTouchesEndsByItself(t *testing.T) {
	v := view(t, 0, -1)
	v.Pass(time.Minute)
	assert.True(t, v.Over())
	assert.Equal(t, io.EOF, v.Err())
}

func TestScrubbingStopsWhereALatecomersRecordingStarts(t *testing.T) {
	v := view(t, 700, -1)
	v.Pass(time.Second)
	v.Press('a')
	assert.Equal(t, lockstep.Tick(700), v.playback.Tick())
	assert.Contains(t, v.Notice(), "lacks")
	v.Pass(time.Second)
	assert.Equal(t, lockstep.Tick(760), v.playback.Tick())
}

func TestScrubbingOverAFalseChecksumFails(t *testing.T) {
	v := view(t, 0, 100)
	v.Press('d')
	assert.True(t, v.Over())
	assert.ErrorIs(t, v.Err(), lockstep.ErrDesync)
}
