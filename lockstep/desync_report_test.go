package lockstep_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
	"github.com/stepwire/stepwire/lockstep/locksteptest"
	"github.com/stepwire/stepwire/lockstep/snapshot"
)

const slipTick = 700

// A farm may slip on one tick, as on another processor. The next tick covers that up,
// unless the slip is lasting.
type farm struct {
	barn struct {
		hay  uint64
		door uint8
	}
	soil []byte

	slips, lasting bool
	unsaved        *uint64 // if not nil, it feeds the hay
}

func (g *farm) Step(f *lockstep.Frame) {
	input := uint64(f.Inputs[0].Data[0]) + uint64(f.Inputs[1].Data[0])
	g.barn.hay = g.barn.hay*31 + input
	g.soil[g.barn.hay%uint64(len(g.soil))]++
	if !g.lasting {
		g.barn.door = 0
	}
	if g.slips && f.Tick == slipTick {
		g.barn.door = 9
	}
	if g.unsaved != nil && f.Tick >= slipTick {
		*g.unsaved++
		g.barn.hay += *g.unsaved
	}
}

func (g *farm) Save(dst []byte) []byte {
	return append(append(binary.BigEndian.AppendUint64(dst, g.barn.hay), g.barn.door), g.soil...)
}

func (g *farm) Load(state []byte) error {
	if len(state) != 9+len(g.soil) {
		return io.ErrUnexpectedEOF
	}
	g.barn.hay, g.barn.door = binary.BigEndian.Uint64(state), state[8]
	copy(g.soil, state[9:])
	return nil
}

// slottedFarm is serialised only on demand.
type slottedFarm struct {
	snapshot.Part
	*farm
}

func (g slottedFarm) Load(state []byte) error { return g.Part.Load(state) }

// A farmMatch is a room in which one seat's farm slips.
type farmMatch struct {
	seats, culprit int
	policy         lockstep.DesyncPolicy
	soil           int
	slots, lasting bool
	cfg            lockstep.Config
	prepare        func(*world)
}

func (c farmMatch) newGame(slips bool) lockstep.Stepper {
	g := &farm{soil: make([]byte, max(c.soil, 1)), slips: slips, lasting: c.lasting}
	if c.slots {
		return slottedFarm{snapshot.Serialized(g), g}
	}
	return g
}

func (c farmMatch) play(t *testing.T) *world {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: desyncRules(c.seats, c.policy)})
	for seat := range c.seats {
		w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, c.newGame(seat == c.culprit), c.cfg, nil)
	}
	if c.prepare != nil {
		c.prepare(w)
	}
	w.Run(slipTick*tick60 + 4*time.Second)
	return w
}

func (c farmMatch) explain(t *testing.T, players ...*player) *locksteptest.Explanation {
	t.Helper()
	return explain(t, func() lockstep.Stepper { return c.newGame(false) }, players...)
}

func explain(t *testing.T, newGame func() lockstep.Stepper, players ...*player) *locksteptest.Explanation {
	t.Helper()
	var reports []io.Reader
	for _, p := range players {
		report := new(bytes.Buffer)
		require.NoError(t, p.WriteDesyncReport(report))
		reports = append(reports, report)
	}
	e, err := locksteptest.Explain(locksteptest.Options{NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return newGame(), nil }}, reports...)
	require.NoError(t, err)
	return e
}

func TestEitherSidesReportOfADuelNamesTheFieldAndTheSeat(t *testing.T) {
	for name, c := range map[string]farmMatch{
		"seat 0 is wrong":        {seats: 2},
		"seat 1 is wrong":        {seats: 2, culprit: 1},
		"too large to send":      {seats: 2, soil: 3 * wire.MaxEvidence},
		"repaired":               {seats: 2, policy: lockstep.Repair},
		"without prediction":     {seats: 2, cfg: lockstep.Config{NoPrediction: true}},
		"with one slot":          {seats: 2, cfg: lockstep.Config{SaveConfirmedOnly: true}},
		"just before StopAt":     {seats: 2, cfg: lockstep.Config{StopAt: slipTick + 2}},
		"a game that uses slots": {seats: 2, slots: true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, p := range c.play(t).players {
				e := c.explain(t, p)
				require.Len(t, e.Fields, 1, e)
				assert.Equal(t, lockstep.Tick(slipTick+1), e.StateTick)
				assert.Regexp(t, [...]string{
					`agrees with seat 1, and not with seat 0. After tick 700:\s+\S+barn.door: 0 for seat 1, and 9 for seat 0`,
					`agrees with seat 0, and not with seat 1. After tick 700:\s+\S+barn.door: 0 for seat 0, and 9 for seat 1`,
				}[c.culprit], e.String())
				assert.Nil(t, e.Fault)
			}
		})
	}
}

func TestBothSidesOfADuelGetTheStatesOfTheFirstBadTick(t *testing.T) {
	w := farmMatch{seats: 2}.play(t)
	for seat, p := range w.players {
		var halt *lockstep.DesyncError
		require.ErrorAs(t, p.err, &halt)
		assert.Equal(t, lockstep.Tick(slipTick+1), halt.StateTick)
		assert.Equal(t, p.at(slipTick).sum, lockstep.Checksum(halt.Ours))
		assert.Equal(t, w.players[1-seat].at(slipTick).sum, lockstep.Checksum(halt.Theirs))
	}
}

func TestTheReportOfAnOutvotedPlayerIsEnough(t *testing.T) {
	for _, policy := range []lockstep.DesyncPolicy{lockstep.Halt, lockstep.Repair} {
		c := farmMatch{seats: 3, culprit: 2, policy: policy}
		w := c.play(t)
		assert.Contains(t, c.explain(t, w.players[2]).String(), "farm.barn.door: 0 for the replay, and 9 for seat 2")
		assert.Contains(t, c.explain(t, w.players[0]).String(), "nothing wrong with seat 0. Add the report")
		assert.Contains(t, c.explain(t, w.players[0], w.players[2]).String(), "farm.barn.door: 0 for seat 0, and 9 for seat 2")
	}
}

func TestAnEarlierReleaseIsSentNoEvidence(t *testing.T) {
	sent := 0
	c := farmMatch{seats: 2, prepare: func(w *world) {
		old := w.players[0]
		old.conn.up.tamper = rewrite(wire.KindHello, func(body *codec.Reader) wire.Message {
			hello := wire.ParseHello(body)
			hello.Version = wire.Version1
			return hello
		})
		old.conn.down.tamper = rewrite(wire.KindOtherEvidence, func(body *codec.Reader) wire.Message {
			sent++
			return wire.OtherEvidence{Evidence: wire.ParseEvidence(body)}
		})
	}}
	w := c.play(t)
	assert.Zero(t, sent)
	for _, p := range w.players {
		assert.ErrorIs(t, p.err, lockstep.ErrDesync)
	}
	assert.Contains(t, c.explain(t, w.players...).String(), "farm.barn.door: 0 for seat 1, and 9 for seat 0")
}

func TestALargeSlotGameIsComparedAtItsNextSnapshot(t *testing.T) {
	c := farmMatch{seats: 2, slots: true, lasting: true, soil: 10_000}
	for _, p := range c.play(t).players {
		e := c.explain(t, p)
		assert.Greater(t, e.StateTick, lockstep.Tick(slipTick+1))
		assert.Regexp(t, `barn.door: 0 for .*, and 9 for seat 0`, e.String())
	}
}

func TestAPassingSlipInALargeSlotGameNeedsTheMemoryThatTheExplanationAsksFor(t *testing.T) {
	c := farmMatch{seats: 2, slots: true, soil: 10_000}
	assert.Contains(t, c.explain(t, c.play(t).players...).String(), "raise Config.DesyncMemory above 32 MiB")
	c.cfg.DesyncMemory = 33 << 20
	assert.Contains(t, c.explain(t, c.play(t).players[1]).String(), "barn.door: 0 for seat 1, and 9 for seat 0")
}

// A countedFarm has slots and no checksum of its own. It counts how often it is serialised.
type countedFarm struct {
	*farm
	slots      snapshot.Part
	serialised int
}

func (g *countedFarm) SaveSlot(slot int) { g.slots.SaveSlot(slot) }
func (g *countedFarm) LoadSlot(slot int) { g.slots.LoadSlot(slot) }

func (g *countedFarm) AppendSlot(dst []byte, slot int) []byte {
	g.serialised++
	return g.slots.AppendSlot(dst, slot)
}

type summedFarm struct{ *countedFarm }

func (g summedFarm) ChecksumSlot(slot int) uint64 { return g.slots.ChecksumSlot(slot) }

func newCountedFarm(slips bool) *countedFarm {
	g := &farm{soil: make([]byte, 10_000), slips: slips}
	return &countedFarm{farm: g, slots: snapshot.Serialized(g)}
}

func TestByDefaultALargeGameIsNotSerialisedForAReport(t *testing.T) {
	for name, wrap := range map[string]func(*countedFarm) lockstep.Stepper{
		"the session sums it": func(g *countedFarm) lockstep.Stepper { return g },
		"it sums itself":      func(g *countedFarm) lockstep.Stepper { return summedFarm{g} },
	} {
		serialised := func(cfg lockstep.Config) int {
			w, g := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2)}), newCountedFarm(false)
			w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, wrap(g), cfg, nil)
			w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(1)}, wrap(newCountedFarm(false)), cfg, nil)
			w.reach(120)
			return g.serialised
		}
		assert.Equal(t, serialised(lockstep.Config{DesyncMemory: -1}), serialised(lockstep.Config{}), name)
	}
}

func TestTheBytesThatASlotGameIsSummedByAreKept(t *testing.T) {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2)})
	for seat := range 2 {
		w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, newCountedFarm(seat == 0), lockstep.Config{}, nil)
	}
	w.Run(slipTick*tick60 + 4*time.Second)
	e := explain(t, func() lockstep.Stepper { return newCountedFarm(false) }, w.players[1])
	assert.Contains(t, e.String(), "barn.door: 0 for seat 1, and 9 for seat 0")
}

func TestAReportLeadsToAFieldThatIsNeverSaved(t *testing.T) {
	newGame := func() lockstep.Stepper { return &farm{soil: make([]byte, 1), unsaved: new(uint64)} }
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2)})
	for seat := range 2 {
		w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, newGame(), lockstep.Config{Input: noise, NoPrediction: seat == 0}, nil)
	}
	w.Run(slipTick*tick60 + 4*time.Second)
	for _, p := range w.players {
		e := explain(t, newGame, p)
		require.NotNil(t, e.Fault, e)
		assert.ErrorIs(t, e.Fault, locksteptest.ErrUnsavedState)
		assert.Regexp(t, `farm.unsaved: 0, and \d+ after Load`, e.String())
	}
}

func TestAReportOutlastsItsMatch(t *testing.T) {
	c := farmMatch{seats: 2, policy: lockstep.Repair}
	w := c.play(t)
	w.order(wire.VerbEnd)
	w.Run(time.Second)
	w.order(wire.VerbRematch)
	w.Run(3 * time.Second)
	require.Equal(t, uint64(2), w.players[1].Status().Match)
	assert.Contains(t, c.explain(t, w.players[1]).String(), "barn.door")

	w.Run(slipTick * tick60)
	assert.Len(t, noticesOf[lockstep.Desync](w.players[1]), 2)
	assert.Contains(t, c.explain(t, w.players[1]).String(), "agrees with seat 1")
}

func TestThereIsNoReportWithoutADesyncOrWithoutMemory(t *testing.T) {
	assert.ErrorContains(t, room(t, "clean", padRules(1), lockstep.Config{}).players[0].WriteDesyncReport(io.Discard), "no desync to report")
	p := farmMatch{seats: 2, cfg: lockstep.Config{DesyncMemory: -1}}.play(t).players[0]
	assert.ErrorIs(t, p.err, lockstep.ErrDesync)
	assert.ErrorContains(t, p.WriteDesyncReport(io.Discard), "DesyncMemory")
}

func TestAVerdictThatOutlastsTheTrailStillNamesTheField(t *testing.T) {
	c := farmMatch{seats: 2, lasting: true, prepare: func(w *world) {
		w.reach(slipTick - 30)
		w.players[0].freeze(15 * time.Second)
		w.Run(15 * time.Second)
	}}
	for _, p := range c.play(t).players {
		assert.Regexp(t, `barn.door: .*9 for seat 0`, c.explain(t, p).String())
	}
}

func explainFile(file []byte, soil int) (*locksteptest.Explanation, error) {
	newGame := func(lockstep.Setup) (lockstep.Stepper, error) { return farmMatch{soil: soil}.newGame(false), nil }
	return locksteptest.Explain(locksteptest.Options{NewGame: newGame}, bytes.NewReader(file))
}

func gzipped(text []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write(text) // to memory
	_ = w.Close()
	return file.Bytes()
}

// The report is in format 1, which every later version must still read.
func TestTheGoldenReportIsExplainedAndABadOneIsRefused(t *testing.T) {
	golden, err := os.ReadFile("testdata/golden.desync")
	require.NoError(t, err)
	e, err := explainFile(golden, 1)
	require.NoError(t, err)
	assert.Equal(t, []locksteptest.Difference{{Path: "farm.barn.door", Want: "0", Got: "9"}}, e.Fields)

	_, err = explainFile(golden, 2)
	assert.ErrorContains(t, err, "the same version of the game")
	for file, want := range map[string]string{
		"":                             "not a file from",
		"some text of any length":      "not a file from",
		string(gzipped([]byte("{}"))):  "not a file from",
		string(golden[:len(golden)-1]): "cut short",
		string(gzipped([]byte(`{"desync_report":2,"frames":0}`))):                    "format 2",
		string(gzipped([]byte(`{"desync_report":1,"setup":{"Rules":{"seats":2}}}`))): "do not fit",
	} {
		_, err := explainFile([]byte(file), 1)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzDesyncReport(f *testing.F) {
	f.Add([]byte(`{"desync_report":1,"setup":{"Rules":{"seats":2,"input_size":1},"Choices":[null,null]},"seats":1,"tick":0,` +
		`"start":{"tick":0},"frames":[{"frame":{"Inputs":[{"Data":"AQ=="},{"Data":"AQ=="}]}}],"ours":[{"tick":1,"data":"AAAAAAAAAAAAAA=="}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		newGame := func(setup lockstep.Setup) (lockstep.Stepper, error) {
			if setup.Rules.Seats < 2 || setup.Rules.InputSize == 0 {
				return nil, lockstep.ErrInvalidRules
			}
			return farmMatch{}.newGame(false), nil
		}
		if e, err := locksteptest.Explain(locksteptest.Options{NewGame: newGame}, bytes.NewReader(gzipped(text))); err == nil {
			require.NotEmpty(t, e.String())
		}
	})
}
