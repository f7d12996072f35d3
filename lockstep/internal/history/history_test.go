package history

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

var (
	rules  = wire.Rules{Seats: 2, InputSize: 1, TickRate: 10, CommandBytes: 8}
	sealer = NewSealer([]byte("key"))
)

func era(epoch uint64, fork, end wire.Turn) wire.Era {
	return wire.Era{Epoch: wire.Epoch{Number: epoch}, Fork: fork, End: end}
}

// charter has the first epoch's era, and then the given ones.
func charter(later ...wire.Era) *wire.Charter {
	return &wire.Charter{Match: 1, Rules: rules, Seats: 0b11, Frozen: true, Eras: append([]wire.Era{era(1, 0, 0)}, later...)}
}

// play returns a log of some turns, in which seat 0's input is the epoch's number,
// and it gives a command in every tenth turn.
func play(c *wire.Charter, from, to wire.Turn) *Log {
	log, r := NewLog(sealer, c, from, 1<<20), wire.NewRecord(&rules)
	r.Present = 0b11
	r.Set(0, []byte{byte(c.Epoch().Number)})
	for turn := from; turn < to; turn++ {
		r.Commands = nil
		if turn%10 == 0 {
			r.Commands = []wire.Command{{Number: int64(turn / 10)}}
		}
		log.Seal(&r)
	}
	return &log
}

// report has seat 0 show log's charter, and its records between pairs of turns.
func report(t *testing.T, r *Rebuild, log *Log, turnsRun wire.Turn, spans ...wire.Turn) *Report {
	from := r.BeginReport(0b01, wire.Hello{TurnsRun: turnsRun, Charter: log.SealedCharter()})
	require.NotNil(t, from)
	for ; len(spans) > 0; spans = spans[2:] {
		run, _ := log.Run(spans[0], spans[1], 1<<20)
		require.True(t, r.AddFrames(from, run))
	}
	return from
}

func TestHistoriesForkAtTheLowestTurnDecidedSinceTheyWereOne(t *testing.T) {
	for want, pair := range map[wire.Turn][2]*wire.Charter{
		wire.NoTurn: {charter(era(2, 50, 50)), charter(era(2, 50, 50))},
		50:          {charter(), charter(era(2, 50, 60))},
		40:          {charter(era(2, 10, 10)), charter(era(2, 10, 10), era(3, 70, 70), era(4, 40, 40))},
		30:          {charter(era(2, 30, 30)), charter(era(3, 90, 90))},
		0:           {charter(), {Eras: []wire.Era{era(20, 90, 90)}}},
	} {
		require.Equal(t, want, Fork(pair[0], pair[1]))
		require.Equal(t, want, Fork(pair[1], pair[0]))
	}
}

func TestALogKeepsRecentTurnsAndOnlyASnapshotThatTheyFollow(t *testing.T) {
	log := play(charter(), 0, 1000)
	require.True(t, log.Keep(link.Parcel{Turn: 800}, 40))
	require.EqualValues(t, 40, log.Start(), "a member still needs these")
	require.True(t, log.Keep(link.Parcel{Turn: 900}, wire.NoTurn))
	require.EqualValues(t, 700, log.Start(), "30 s are kept")
	require.False(t, log.Keep(link.Parcel{Turn: 699}, wire.NoTurn))
	_, end := log.Run(701, 1000, 1)
	require.EqualValues(t, 702, end, "a run has at least one record")

	log.maxBytes = log.Bytes()
	for r := wire.NewRecord(&rules); log.Start() <= 900; log.Seal(&r) {
		require.EqualValues(t, 900, log.Snapshot().Turn)
		require.LessOrEqual(t, log.Bytes(), log.maxBytes)
	}
	require.Equal(t, wire.NoSnapshot, log.Snapshot().Turn)
}

func TestWhichTurnsARebuiltLogHas(t *testing.T) {
	old := play(charter(), 0, 1000)
	for name, c := range map[string]struct {
		turnsRun         wire.Turn
		spans            []wire.Turn
		start, fork, end wire.Turn
	}{
		"all are held":            {990, []wire.Turn{500, 1000}, 500, 1000, 1000},
		"some were in flight":     {990, []wire.Turn{500, 990, 995, 1000}, 500, 990, 1000},
		"an old gap is no hole":   {990, []wire.Turn{0, 100, 500, 1000}, 500, 1000, 1000},
		"nobody has run the rest": {980, []wire.Turn{995, 1000}, 980, 980, 1000},
		"a false claim":           {5000, []wire.Turn{500, 1000}, 500, 1000, 1000},
		"only a claim":            {700, nil, 700, 700, 700},
	} {
		r := NewRebuild(sealer, &rules)
		p := r.Plan(wire.Epoch{Number: 2}, []*Report{report(t, r, old, c.turnsRun, c.spans...)})
		require.Equal(t, [2]wire.Turn{c.start, c.end}, [2]wire.Turn{p.Start, p.End}, name)
		require.Equal(t, charter(era(2, c.fork, c.end)).Eras, p.Charter.Eras, name)
	}
}

// replay returns each turn's input for seat 0, and the turns with its commands.
func replay(p *Plan) (inputs []byte, commands []wire.Turn) {
	log, last := NewLog(sealer, p.Charter, p.Start, 1<<20), p.Before()
	for log.Next() < p.End {
		r := wire.NewRecord(&rules)
		p.Replay(&log, &r, &last)
		inputs = append(inputs, r.Input(0)...)
		for range r.Commands {
			commands = append(commands, log.Next()-1)
		}
		last = r
	}
	return inputs, commands
}

func TestTurnsThatALaterEpochDecidedAnewNeverComeBack(t *testing.T) {
	r := NewRebuild(sealer, &rules)
	late := report(t, r, play(charter(), 0, 9), 9, 0, 9)
	current := report(t, r, play(charter(era(2, 3, 4)), 3, 6), 6, 3, 6)
	inputs, _ := replay(r.Plan(wire.Epoch{Number: 3}, []*Report{late, current}))
	require.Equal(t, []byte{1, 1, 1, 2, 2, 2}, inputs)
}

func TestAHoleIsFilledFromTheSeatsOwnReport(t *testing.T) {
	r := NewRebuild(sealer, &rules)
	from := report(t, r, play(charter(), 0, 21), 9, 0, 9, 12, 21)
	log := rules.NewInputLog()
	log.Put(10, []byte{7})
	for seat, ok := range []bool{true, false} {
		field, _ := wire.AppendBundle(nil, seat, log, 10, wire.MaxBundle)
		in := codec.NewReader(field)
		r.AddInputs(from, &in)
		require.Equal(t, ok, in.Err() == nil)
		for number := range int64(4) {
			require.Equal(t, ok, from.AddCommand(wire.Command{Seat: seat, Number: number}))
		}
	}
	inputs, commands := replay(r.Plan(wire.Epoch{Number: 2}, []*Report{from}))
	require.Equal(t, []byte{1, 1, 7, 7, 1}, inputs[8:13])
	require.Equal(t, []wire.Turn{0, 9, 20}, commands, "only command 1 was lost before a survivor")
}

func TestForgeriesAreRefused(t *testing.T) {
	log, r := play(charter(), 0, 5), NewRebuild(sealer, &rules)
	other := *charter()
	other.Rules.Seats = 3
	for _, sealed := range [][]byte{nil, NewSealer([]byte("guess")).sealCharter(charter()), sealer.sealCharter(&other)} {
		require.Nil(t, r.BeginReport(1, wire.Hello{Charter: sealed}))
	}
	require.Nil(t, r.Charter())

	from := report(t, r, log, 0)
	run, _ := log.Run(2, 3, 100)
	require.False(t, r.AddFrames(from, wire.Run{First: 3, Records: run.Records}), "it is another turn's")
	for i := 1; i < len(run.Records); i++ {
		changed := bytes.Clone(run.Records)
		changed[i] ^= 8
		require.False(t, r.AddFrames(from, wire.Run{First: 2, Records: changed}))
	}
	require.Empty(t, r.records)
}

func TestAppendedCheckpointsBringTheLogBack(t *testing.T) {
	log := play(charter(), 0, 20)
	require.True(t, log.Checkpoint(false).Replace)
	snapshot := link.ParcelOf(wire.Snapshot{Turn: 15, Data: []byte("state")})
	log.Keep(snapshot, wire.NoTurn)
	first := log.Checkpoint(false)
	require.True(t, first.Replace, "the snapshot is new")
	record := wire.NewRecord(&rules)
	log.Seal(&record)
	second := log.Checkpoint(false)
	require.False(t, second.Replace)
	require.Nil(t, log.Checkpoint(false).Bytes())

	log.Keep(link.Parcel{Turn: 21}, wire.NoTurn)
	log.trim(20) // which must not show in those that were begun before
	stored, more := first.Bytes(), second.Bytes()
	require.Equal(t, first.Size(), cap(stored), "it was written in one piece of memory")
	r := NewRebuild(sealer, &rules)
	got, err := r.ReadCheckpoint(append(stored, more...))
	require.NoError(t, err)
	require.Equal(t, rules, *got)
	p := r.Plan(wire.Epoch{Number: 2}, nil)
	require.Equal(t, [2]wire.Turn{0, 21}, [2]wire.Turn{p.Start, p.End})
	require.Equal(t, snapshot, p.Snapshot)

	_, err = NewRebuild(sealer, &rules).ReadCheckpoint(append([]byte{wire.CheckpointVersion}, more...))
	require.EqualError(t, err, "see the entry at byte 1")
}

func TestWhenTheWindowCloses(t *testing.T) {
	over, next := new(Window).Advance(time.Hour, true, wire.Never)
	require.False(t, over, "nobody has been heard")
	require.Equal(t, wire.Never, next)

	for name, c := range map[string]struct {
		allAttached           bool
		reportingSince, pause time.Duration
		want                  time.Duration
	}{
		"all have reported":       {true, wire.Never, 0, 0},
		"one is missing":          {false, wire.Never, 0, windowTime},
		"one is still reporting":  {true, time.Second, 0, 2 * windowTime},
		"one came too late":       {false, 2 * time.Second, 0, windowTime},
		"the Sequencer was stuck": {false, wire.Never, time.Minute, time.Minute + windowTime},
	} {
		var w Window
		w.Open(0)
		w.Open(time.Second)
		for now := c.pause; ; {
			over, next := w.Advance(now, c.allAttached, c.reportingSince)
			if over {
				require.Equal(t, c.want, now, name)
				break
			}
			now = next
		}
	}
}
