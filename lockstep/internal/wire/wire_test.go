package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

var testRules = Rules{
	Seats: 3, InputSize: 9, TickRate: 60, MinPlayers: 2, Grace: 3, InputScale: 1, InputOffset: 4, CommandBytes: 16,
	ChecksumInterval: 5, Wait: true, WaitTimeout: time.Second, Buttons: []byte{0xff},
}

// roundTrip checks that m parses to itself, and that no shorter body parses.
func roundTrip[M Message](t *testing.T, m M, parse func(*codec.Reader) M) {
	t.Helper()
	e, ok := ParseEnvelope(AppendControl(nil, 7, 300, m))
	require.True(t, ok)
	require.Equal(t, Envelope{7, 300, m.Kind(), m.Append(nil)}, e)
	in := codec.NewReader(e.Body)
	require.Equal(t, m, parse(&in))
	require.True(t, in.Done())
	for n := range e.Body {
		in := codec.NewReader(e.Body[:n])
		parse(&in)
		require.Error(t, in.Err(), "%T cut to %d bytes", m, n)
	}
}

func TestEveryControlMessageParsesToItself(t *testing.T) {
	data := []byte("data")
	profile, command := Profile{data, map[string]string{"a": "1", "b": "2"}}, Command{2, 900, data}
	sums := Checksums{Match: 1, First: 200}
	sums.Add(1 << 40)

	roundTrip(t, Greeting{Version, Epoch{2, 7}, 0b110, Host, true}, ParseGreeting)
	roundTrip(t, Hello{Version, 296, data}, ParseHello)
	roundTrip(t, HeldCommand{command}, func(in *codec.Reader) HeldCommand { return ParseHeldCommand(in, &testRules) })
	roundTrip(t, Goodbye{CauseDesync}, ParseGoodbye)
	roundTrip(t, Room{Paused, 301, 300, -time.Millisecond, data}, ParseRoom)
	roundTrip(t, SetProfile{2, profile}, ParseSetProfile)
	roundTrip(t, SeatNews{2, true, false, true, false, Host, "ann", profile}, func(in *codec.Reader) SeatNews { return ParseSeatNews(in, &testRules) })
	roundTrip(t, Ready{3, true}, ParseReady)
	roundTrip(t, Request{3, VerbKick, 2}, ParseRequest)
	roundTrip(t, Say{0b101, data}, ParseSay)
	roundTrip(t, Heard{-1, "bob", data}, ParseHeard)
	roundTrip(t, Follow{3, 296, 200, true, false, true}, ParseFollow)
	roundTrip(t, NewCommand{3, command}, func(in *codec.Reader) NewCommand { return ParseNewCommand(in, &testRules) })
	roundTrip(t, sums, ParseChecksums)
	roundTrip(t, Desync{295, 0b10, true, false}, ParseDesync)
	roundTrip(t, Result{3, 1 << 60, data}, ParseResult)
	roundTrip(t, Vouch{3, Snapshot{300, data}.Voucher()}, ParseVouch)
	roundTrip(t, Upload{300}, ParseUpload)
	roundTrip(t, Recall{0, 300}, ParseRecall)
	roundTrip(t, Recalled{3, Run{200, data}}, ParseRecalled)
	roundTrip(t, Evidence{3, 295, true, 1 << 60, data}, ParseEvidence)
}

func TestRecordsParseToThemselvesInRunsAndSnapshots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := NewRecord(&testRules), NewRecord(&testRules)
		got.Set(0, []byte("left over"))
		for seat := range Seats(rapid.IntRange(0, 7).Draw(t, "present")).All() {
			want.Set(seat, rapid.SliceOfN(rapid.ByteMax(2), 9, 9).Draw(t, "input"))
			if rapid.Bool().Draw(t, "forced") {
				want.Force(seat, testRules.Buttons)
			}
		}
		inputsOnly := want
		want.Flags = rapid.SampledFrom([]Flags{0, FlagPause, FlagEnd | FlagSnapshot}).Draw(t, "flags")
		for n := range rapid.Int64Range(0, 2).Draw(t, "commands") {
			want.Commands = append(want.Commands, Command{1, n, []byte("go")})
		}
		sealed := append(want.AppendUnsealed(nil, 200, &testRules), "seal"...)
		run, next := Run{5, append(sealed, sealed...)}, Turn(5)
		require.True(t, run.Each(&got, &testRules, func(turn Turn, s Sealed) bool {
			require.Equal(t, next, turn)
			require.Equal(t, want, got)
			require.EqualValues(t, 200, s.Epoch())
			next++
			return true
		}))
		require.EqualValues(t, 7, next)
		require.False(t, Run{5, sealed[:len(sealed)-1]}.Each(&got, &testRules, nil))

		head, state, err := Snapshot{5, append(SnapshotHead{want, []int64{1, 2, 3}}.Append(nil, &testRules), "state"...)}.Split(&testRules)
		require.NoError(t, err)
		require.Equal(t, SnapshotHead{inputsOnly, []int64{1, 2, 3}}, head)
		require.Equal(t, "state", string(state))
	})
}

func TestInputScaleMapsTicksToTurns(t *testing.T) {
	for offset, turns := range map[int]map[Tick]Turn{
		4: {0: 0, 7: 0, 8: 1, 11: 1, 368: 91, 371: 91, 372: 92},
		5: {368: 90, 369: 91, 372: 91},
	} {
		base := (&Rules{InputScale: 2, InputOffset: offset}).Timebase()
		for tick, turn := range turns {
			require.Equal(t, turn, base.TurnOf(tick), "offset %d, tick %d", offset, tick)
			require.True(t, base.FirstTick(turn) <= tick && tick < base.FirstTick(turn+1))
			require.Equal(t, turn+1, base.TurnsIn(tick+1))
		}
	}
}

func TestChecksumsAreNumberedByTheirInterval(t *testing.T) {
	for tick := range Tick(20) {
		require.Equal(t, tick%5 == 4, testRules.SumFollows(tick))
		require.Equal(t, tick%5 == 4, testRules.TickOf(testRules.SumsIn(tick)) == tick)
	}
	require.Zero(t, new(Rules).SumsIn(100))
	require.False(t, new(Rules).SumFollows(0))
}

func TestRulesParseToThemselvesAndNotWhenCutShort(t *testing.T) {
	data := testRules.Append(nil)
	in := codec.NewReader(data)
	require.Equal(t, testRules, ParseRules(&in))
	require.True(t, in.Done())
	for n := range data {
		in := codec.NewReader(data[:n])
		ParseRules(&in)
		require.Error(t, in.Err(), "cut to %d bytes", n)
	}
}

func FuzzCharter(f *testing.F) {
	seal := make([]byte, LongSeal)
	c := Charter{Match: 1, Rules: testRules, Seats: 0b11, Choices: [][]byte{{1}}, Frozen: true, Eras: []Era{{Epoch{2, 7}, 200, 203}}}
	f.Add(append(c.Append(nil), seal...))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, ok := ParseCharter(data)
		if !ok {
			return
		}
		require.LessOrEqual(t, c.Rules.Seats, MaxSeats)
		require.LessOrEqual(t, c.Rules.InputSize, codec.MaxInputSize)
		again, ok := ParseCharter(append(c.Append(nil), seal...))
		require.True(t, ok)
		require.Equal(t, c, again)
	})
}
