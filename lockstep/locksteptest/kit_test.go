package locksteptest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
	"github.com/stepwire/stepwire/lockstep/snapshot"
)

// tally is a sound game, to which a test may add a bug.
type tally struct {
	sum    uint64
	hidden uint64
	bug    func(g *tally, f *lockstep.Frame)
}

func (g *tally) Step(f *lockstep.Frame) {
	g.sum = lockstep.Checksum(fmt.Append(nil, g.sum, f.Inputs, f.Commands))
	if g.bug != nil {
		g.bug(g, f)
	}
}

func (g *tally) Save(dst []byte) []byte { return binary.BigEndian.AppendUint64(dst, g.sum) }

func (g *tally) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &g.sum)
	return err
}

// plain cannot save its state.
type plain struct{ game tally }

func (g *plain) Step(f *lockstep.Frame) { g.game.Step(f) }
func (g *plain) Checksum() uint64       { return g.game.sum }

// slotted keeps its state in a copy-on-write array.
type slotted struct {
	*snapshot.Array[uint64]
}

func (g slotted) Step(f *lockstep.Frame) {
	*g.Edit(int(f.Inputs[0].Data[0]) * 8) += uint64(f.Tick) + uint64(f.Inputs[1].Data[1])
}

func options(newGame func() lockstep.Stepper) Options {
	return Options{
		Rules:   lockstep.Rules{Seats: 3, InputSize: 2},
		NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return newGame(), nil },
		Ticks:   200,
		Link:    "loss20",
	}
}

func withBug(bug func(*tally, *lockstep.Frame)) Options {
	return options(func() lockstep.Stepper { return &tally{bug: bug} })
}

func TestSoundGamesOfEveryKindPass(t *testing.T) {
	for name, opts := range map[string]Options{
		"serialised": withBug(nil),
		"plain":      options(func() lockstep.Stepper { return new(plain) }),
		"slotted":    options(func() lockstep.Stepper { return slotted{snapshot.NewArray[uint64](2048)} }),
	} {
		require.NoError(t, Check(opts), name)
		players, err := Play(opts)
		require.NoError(t, err, name)
		for _, p := range players {
			assert.Equal(t, opts.Ticks, p.Status.Confirmed, name)
			assert.Equal(t, name != "plain", p.Status.Rollbacks > 0, name)
		}
	}
}

func TestCheckNamesTheCauseAndTheTick(t *testing.T) {
	var global uint64
	for _, c := range []struct {
		name  string
		cause error
		bug   func(g *tally, f *lockstep.Frame)
	}{
		{"a global", ErrNondeterministic, func(g *tally, _ *lockstep.Frame) { global++; g.sum += global }},
		{"an event", ErrNondeterministic, func(_ *tally, f *lockstep.Frame) { global++; f.Emit(lockstep.Event{Value: int64(global)}) }},
		{"timing", ErrReadsTiming, func(g *tally, f *lockstep.Frame) {
			if f.Timing != (lockstep.Timing{}) {
				g.sum++
			}
		}},
		{"a counter", ErrUnsavedState, func(g *tally, _ *lockstep.Frame) { g.hidden++; g.sum += g.hidden }},
	} {
		var fault *FaultError
		require.ErrorAs(t, Check(withBug(func(g *tally, f *lockstep.Frame) {
			if f.Tick >= 50 {
				c.bug(g, f)
			}
		})), &fault, c.name)
		assert.ErrorIs(t, fault, c.cause, c.name)
		assert.Equal(t, lockstep.Tick(50), fault.Tick, c.name)
	}
}

func TestCheckFindsWhatOnlyALateJoinerLacks(t *testing.T) {
	assert.ErrorIs(t, Check(withBug(func(g *tally, f *lockstep.Frame) {
		if f.Tick == 0 {
			g.hidden = 7
		}
		g.sum += g.hidden
	})), ErrUnserializedState)
}

func TestCheckTriesLeavingForcingAndCommands(t *testing.T) {
	seen := map[string]bool{}
	opts := withBug(func(_ *tally, f *lockstep.Frame) {
		in := f.Inputs[2]
		for name, now := range map[string]bool{
			"left": in.Left, "returned": in.Joined && f.Tick > 0, "forced": in.Status == lockstep.Forced, "command": len(f.Commands) > 0,
		} {
			seen[name] = seen[name] || now
		}
	})
	opts.Command = func(lockstep.Tick, int) []byte { return []byte("go") }
	require.NoError(t, Check(opts))
	assert.Equal(t, map[string]bool{"left": true, "returned": true, "forced": true, "command": true}, seen)
}

type opaque struct{}

func (opaque) Step(*lockstep.Frame) {}

func TestWhatCannotBeTestedDoesNotPass(t *testing.T) {
	opts := options(func() lockstep.Stepper { return opaque{} })
	assert.ErrorContains(t, Check(opts), "cannot be compared")
	_, err := Play(opts)
	assert.ErrorContains(t, err, "cannot be compared")
	assert.ErrorIs(t, Check(Options{}), lockstep.ErrInvalidRules)
	opts = withBug(nil)
	opts.Link = "los20"
	_, err = Play(opts)
	assert.ErrorContains(t, err, "Options.Link")
	opts.Link = "loss=100%"
	_, err = Play(opts)
	assert.ErrorIs(t, err, ErrStuck)
}

func TestPlayIsTheSameForTheSameSeed(t *testing.T) {
	status := func(seed uint64) lockstep.Status {
		opts := withBug(nil)
		opts.Seed = seed
		players, err := Play(opts)
		require.NoError(t, err)
		return players[1].Status
	}
	assert.Equal(t, status(1), status(1))
	assert.NotEqual(t, status(1), status(2))
}

func TestPlayCarriesChoicesAndCommands(t *testing.T) {
	opts := withBug(nil)
	opts.Rules.MinPlayers = 1 // the first to be ready must not start without the others
	opts.Choices = [][]byte{[]byte("red"), []byte("green"), []byte("blue")}
	opts.Command = func(tick lockstep.Tick, seat int) []byte {
		if seat == 1 && (tick == 20 || tick == 21) {
			return fmt.Append(nil, tick)
		}
		return nil
	}
	var choices [][]byte
	var commands []string
	opts.Configure = func(seat int, cfg *lockstep.Config) {
		if seat == 0 {
			cfg.OnStart = func(s lockstep.Setup) { choices = s.Choices }
			cfg.OnConfirmed = func(f *lockstep.Frame, _ uint64) {
				for _, c := range f.Commands {
					commands = append(commands, string(c.Data))
				}
			}
		}
	}
	_, err := Play(opts)
	require.NoError(t, err)
	assert.Equal(t, opts.Choices, choices)
	assert.Equal(t, []string{"20", "21"}, commands)
}

func TestPlayStopsWhenTheGameEndsItself(t *testing.T) {
	for seed := range uint64(10) {
		opts := withBug(func(_ *tally, f *lockstep.Frame) {
			if f.Tick >= 50 {
				f.End()
			}
		})
		opts.Seed, opts.Command = seed, func(lockstep.Tick, int) []byte { return []byte("go") }
		opts.Configure = func(_ int, cfg *lockstep.Config) { cfg.NoPrediction = seed%2 == 0 }
		seats, err := Play(opts)
		require.NoError(t, err)
		for _, s := range seats {
			assert.Greater(t, s.Status.Confirmed, lockstep.Tick(50))
			assert.Less(t, s.Status.Confirmed, opts.Ticks)
			assert.Equal(t, seats[0].Game.(*tally).sum, s.Game.(*tally).sum)
		}
	}
}

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

func TestAMatchWithRollbacksAndForcedFramesReplaysToTheSameHashes(t *testing.T) {
	var file memoryFile
	var recorder *replay.Recorder
	opts := withBug(nil)
	opts.Ticks = 900
	opts.Link = "delay=50ms,jitter=30ms,loss=50%"
	opts.Configure = func(seat int, cfg *lockstep.Config) {
		if seat == 0 {
			recorder = replay.Record(cfg, "tally", func(lockstep.Setup) (io.WriteCloser, error) { return &file, nil })
		}
	}
	players, err := Play(opts)
	require.NoError(t, err)
	require.NoError(t, recorder.Close())
	require.Positive(t, players[0].Status.Rollbacks)
	require.Positive(t, players[0].Status.Forced)

	reader, err := replay.NewReader(&file)
	require.NoError(t, err)
	p := replay.NewPlayback(reader, new(tally))
	require.NoError(t, p.Run())
	assert.Equal(t, 900, p.Verified())
	assert.Equal(t, players[0].Status.Checksum, p.Checksum())
}
