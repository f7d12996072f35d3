package replay_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/locksteptest"
	"github.com/stepwire/stepwire/lockstep/replay"
)

// brittle panics with its state, so that an equal panic needs equal inputs all the way.
type brittle struct {
	Counter
	breaks func(*lockstep.Frame) bool
}

func (g *brittle) Step(f *lockstep.Frame) {
	g.total = lockstep.Checksum(fmt.Append(nil, g.total, f.Inputs, f.Commands))
	if g.breaks != nil && g.breaks(f) {
		panic(fmt.Sprint("tick ", f.Tick, ", state ", g.total))
	}
}

func panicOf(f func()) (cause any) {
	defer func() { cause = recover() }()
	f()
	return nil
}

// recordCrash returns the file of the player whose panic ends a match.
func recordCrash(t *testing.T, breaks func(*lockstep.Frame) bool, tune func(*lockstep.Config)) (file []byte, cause any) {
	dir := t.TempDir()
	path := func(seat int) string { return filepath.Join(dir, fmt.Sprint(seat)) }
	var recorders []*replay.Recorder
	cause = panicOf(func() {
		_, err := locksteptest.Play(locksteptest.Options{
			Rules: lockstep.Rules{Seats: 2, InputSize: 1}, Link: "delay=50ms",
			NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return &brittle{breaks: breaks}, nil },
			Configure: func(seat int, cfg *lockstep.Config) {
				tune(cfg)
				recorders = append(recorders, replay.Record(cfg, "brittle", func(lockstep.Setup) (io.WriteCloser, error) { return os.Create(path(seat)) }))
			},
		})
		require.NoError(t, err)
	})
	require.NotNil(t, cause)
	for seat, r := range recorders {
		unclosed, err := os.ReadFile(path(seat))
		require.NoError(t, err)
		require.NoError(t, r.Close())
		if closed, _ := os.ReadFile(path(seat)); bytes.Equal(unclosed, closed) {
			require.Nil(t, file, "only the one that crashed is complete without Close")
			file = closed
		}
	}
	require.NotNil(t, file)
	return file, cause
}

func playback(t *testing.T, file []byte, game lockstep.Stepper) *replay.Playback {
	reader, err := replay.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	return replay.NewPlayback(reader, game)
}

func TestTheReplayOfACrashRunsIntoIt(t *testing.T) {
	atTick := func(f *lockstep.Frame) bool { return f.Tick == 200 }
	for name, c := range map[string]struct {
		breaks func(*lockstep.Frame) bool
		tune   func(*lockstep.Config)
	}{
		"on a guess":         {atTick, func(*lockstep.Config) {}},
		"without prediction": {atTick, func(cfg *lockstep.Config) { cfg.NoPrediction = true }},
		"with one slot":      {atTick, func(cfg *lockstep.Config) { cfg.SaveConfirmedOnly = true }},
		"on the first tick":  {func(*lockstep.Frame) bool { return true }, func(*lockstep.Config) {}},
		"only in a rollback": {func(f *lockstep.Frame) bool { return f.Tick > 200 && f.Timing.Rollback && f.Timing.Predicted }, func(*lockstep.Config) {}},
	} {
		t.Run(name, func(t *testing.T) {
			file, cause := recordCrash(t, c.breaks, c.tune)

			p := playback(t, file, &brittle{breaks: c.breaks})
			require.Equal(t, cause, panicOf(func() { _ = p.Run() }))
			fatal := p.Tick()
			require.NoError(t, p.Seek(fatal), "a debugger goes back to just before")
			require.Equal(t, cause, panicOf(func() { _, _ = p.Step() }))

			err := playback(t, file, new(brittle)).Run()
			assert.ErrorIs(t, err, replay.ErrCut)
			assert.ErrorIs(t, err, replay.ErrCrashed)
			assert.ErrorContains(t, err, fmt.Sprint("crashed in tick ", fatal))
		})
	}
}

func TestACrashInATickThatWasConfirmedLeavesEachFrameOnce(t *testing.T) {
	file, _ := recordCrash(t, func(f *lockstep.Frame) bool { return f.Tick == 200 && f.Timing.Rollback },
		func(cfg *lockstep.Config) { cfg.NoPrediction, cfg.ExtraRollback = true, 4 })
	p := playback(t, file, new(brittle))
	assert.ErrorContains(t, p.Run(), "crashed in tick 200")
	assert.Equal(t, int(p.Tick()), p.Verified())
}
