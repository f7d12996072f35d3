package rollback

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep/internal/budget"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

var rules = wire.Rules{Seats: 1, InputSize: 1, TickRate: 10, CommandBytes: 8, ChecksumInterval: 1}

// A tape is a game whose state is every input that it has been given.
type tape struct {
	sim    *Simulation
	inputs []byte
	sums   []uint64 // of each confirmed state
}

func (g *tape) Step(s *Step)           { g.inputs = append(g.inputs, s.Record.Input(0)...) }
func (g *tape) Confirm(*Step)          { g.sums = append(g.sums, g.sim.Checksum()) }
func (g *tape) Cancel(wire.Tick)       {}
func (g *tape) Save(dst []byte) []byte { return append(dst, g.inputs...) }

func (g *tape) Load(state []byte) error {
	g.inputs = bytes.Clone(state)
	return nil
}

func newTape(opts Options) (*tape, *Knowledge, *Stats) {
	g, known, stats := new(tape), NewKnowledge(&rules), new(Stats)
	g.sim = NewSimulation(g, NewStates(g), known, opts, stats)
	return g, known, stats
}

func confirm(k *Knowledge, turn wire.Turn, input byte) {
	r := wire.NewRecord(&rules)
	r.Set(0, []byte{input})
	if k.Wants(turn) {
		k.Confirm(turn, append(r.AppendUnsealed(nil, 1, &rules), "seal"...), &r)
	}
}

func TestConfirmedStatesDependOnlyOnTheRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const ticks = 30
		opts := Options{
			Window: wire.Tick(rapid.IntRange(0, 6).Draw(t, "window")), ExtraRollback: wire.Tick(rapid.IntRange(0, 2).Draw(t, "extra")),
			MaxSteps: 4, StopAt: ticks, SaveConfirmedOnly: rapid.Bool().Draw(t, "confirmed only"),
		}
		g, known, _ := newTape(opts)
		known.Predict = func(turn wire.Turn, _ int, input []byte) { input[0] ^= byte(turn % 3 / 2) }
		truth := rapid.SliceOfN(rapid.ByteMax(1), ticks+6, ticks+6).Draw(t, "inputs")
		for !g.sim.Done() {
			turn := known.Complete() + wire.Turn(rapid.IntRange(0, 3).Draw(t, "turn"))
			if turn < ticks {
				confirm(known, turn, truth[turn])
			}
			known.Learn(0, turn+1, []byte{rapid.ByteMax(1).Draw(t, "hint")})
			plan := budget.Unbounded
			plan.Trial = rapid.Bool().Draw(t, "trial")
			_, fresh := g.sim.Advance(ticks, wire.NoTick, 0, plan)
			require.LessOrEqual(t, fresh, 4)
			require.Len(t, g.inputs, int(g.sim.Next()))
			require.LessOrEqual(t, g.sim.Next()-g.sim.Confirmed(), opts.Window)
		}
		require.Equal(t, truth[:ticks], g.inputs)
		require.Len(t, g.sums, ticks)
		for tick, sum := range g.sums {
			require.Equal(t, Checksum(truth[:tick+1]), sum)
		}
	})
}

func TestOnlyAWrongGuessIsRunAgain(t *testing.T) {
	g, known, stats := newTape(Options{Window: 4, MaxSteps: 16, StopAt: wire.NoTick})
	g.sim.Advance(10, wire.NoTick, 0, budget.Unbounded)
	require.Empty(t, g.inputs, "turn 0 says who is playing")
	confirm(known, 0, 7)
	g.sim.Advance(10, wire.NoTick, 0, budget.Unbounded)
	require.Equal(t, []byte{7, 7, 7, 7, 7}, g.inputs)

	confirm(known, 1, 7)
	confirm(known, 3, 9)
	g.sim.Advance(5, wire.NoTick, 0, budget.Unbounded)
	require.Equal(t, []byte{7, 7, 7, 9, 9}, g.inputs)
	require.Equal(t, Stats{Rollbacks: 1, RollbackMax: 2, ReplayedTicks: 2, Predictions: 4, Mispredictions: 1}, *stats)

	g.sim.Advance(5, 3, 0, budget.Unbounded)
	require.Equal(t, []byte{7, 7, 7}, g.inputs, "a limit unwinds")
}

func TestASimulationGoesOnFromALoadedState(t *testing.T) {
	g, known, _ := newTape(Options{Window: 2, MaxSteps: 16, StopAt: wire.NoTick})
	last := wire.NewRecord(&rules)
	last.Set(0, []byte{3})
	require.NoError(t, g.sim.Load(3, &last, []byte{1, 2, 3}))
	require.Equal(t, Checksum([]byte{1, 2, 3}), g.sim.Checksum())
	g.sim.Advance(10, wire.NoTick, 0, budget.Unbounded)
	require.Equal(t, []byte{1, 2, 3, 3, 3}, g.inputs)
	confirm(known, 3, 4)
	g.sim.Advance(5, wire.NoTick, 0, budget.Unbounded)
	require.Equal(t, []byte{1, 2, 3, 4, 4}, g.inputs)
}

func TestDirectInputsAreIgnoredForAWhileAfterALie(t *testing.T) {
	k := NewKnowledge(&rules)
	require.True(t, k.LearnDirect(0, 0, []byte{1}))
	for turn := range wire.Turn(25) {
		confirm(k, turn, 2)
		require.Equal(t, turn+1 >= 20, k.LearnDirect(0, turn+1, []byte{2}), turn)
	}
}

func TestForgettingAForkKeepsOnlyWhatCameBeforeIt(t *testing.T) {
	for local, kept := range []bool{false, true} {
		k := NewKnowledge(&rules)
		for _, turn := range []wire.Turn{0, 1, 3, 6} {
			confirm(k, turn, 1)
		}
		k.Learn(0, 5, []byte{1})
		k.Forget(5, wire.Seats(local))
		require.Equal(t, [2]wire.Turn{2, 4}, [2]wire.Turn{k.Complete(), k.Highest()})
		require.True(t, k.Wants(6))
		_, held := k.Inputs(0).Get(5)
		require.Equal(t, kept, held)
	}
}
