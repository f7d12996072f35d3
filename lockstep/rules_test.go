package lockstep

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal"
)

func TestInvalidRulesNameTheirField(t *testing.T) {
	for _, c := range []struct {
		field string
		rules Rules
	}{
		{"Seats", Rules{}},
		{"Seats", Rules{Seats: 65}},
		{"InputSize", Rules{Seats: 2, InputSize: 65}},
		{"InputSize", Rules{Seats: 2, InputSize: -1}},
		{"TickRate", Rules{Seats: 2, TickRate: 9}},
		{"TickRate", Rules{Seats: 2, TickRate: 241}},
		{"MinPlayers", Rules{Seats: 2, MinPlayers: 3}},
		{"Buttons", Rules{Seats: 2, InputSize: 1, Buttons: []byte{1, 1}}},
		{"Late", Rules{Seats: 2, Late: 2}},
		{"Grace", Rules{Seats: 2, Grace: -1}},
		{"WaitTimeout", Rules{Seats: 2, WaitTimeout: 10}},
		{"InputScale", Rules{Seats: 2, InputScale: 7}},
		{"InputOffset", Rules{Seats: 2, InputOffset: -1}},
		{"CommandBytes", Rules{Seats: 2, CommandBytes: 5000}},
		{"Desync", Rules{Seats: 2, Desync: 2}},
	} {
		_, err := NewSequencer(time.Now(), SequencerConfig{Rules: c.rules})
		require.ErrorIs(t, err, ErrInvalidRules)
		require.ErrorContains(t, err, "invalid rules: "+c.field+" ")
	}
	require.EqualError(t, Rules{Seats: 65}.Validate(), "invalid rules: Seats is 65, and must be from 1 to 64")
}

func TestRulesAreComparedByMeaning(t *testing.T) {
	rules := Rules{Seats: 2, InputSize: 2, Buttons: []byte{3}}
	require.Empty(t, rules.Diff(Rules{Seats: 2, InputSize: 2, Buttons: []byte{3, 0}, TickRate: 60, Grace: 3}))
	require.Equal(t, "Seats is 2, not 4", rules.Diff(Rules{Seats: 4}))
	require.Equal(t, "Buttons is [03], not []", rules.Diff(Rules{Seats: 2, InputSize: 2}))
	require.Equal(t, 12, Rules{TickRate: 240}.WithDefaults().Grace)
}

func TestRulesSurviveJSONAndTheWire(t *testing.T) {
	var rules Rules
	require.NoError(t, json.Unmarshal([]byte(`{"seats":3,"input_size":1,"late":"Wait","desync":"repair","checksum_interval":-4}`), &rules))
	data := rules.WithDefaults().encode(nil)
	whole, cut := internal.NewReader(data), internal.NewReader(data[:len(data)-1])
	require.Equal(t, Rules{Seats: 3, InputSize: 1, Late: Wait, Desync: Repair, ChecksumInterval: -1}.WithDefaults(), readRules(&whole))
	require.True(t, whole.Done())

	readRules(&cut)
	require.Error(t, cut.Err())
	require.ErrorContains(t, json.Unmarshal([]byte(`{"late":"never"}`), &rules), `unknown late policy "never": use one of deadline, wait`)
}

func TestEveryRuleHasItsNameInJSON(t *testing.T) {
	const golden = `{"seats":4,"input_size":2,"tick_rate":30,"min_players":3,"buttons":"/wE=","late":"wait","grace":5,
		"wait_timeout_ms":2500,"input_scale":1,"input_offset":6,"command_bytes":64,"checksum_interval":7,"desync":"repair"}`
	want := Rules{4, 2, 30, 3, []byte{0xff, 1}, Wait, 5, 2500 * ms, 1, 6, 64, 7, Repair}
	written, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, golden, string(written))
	var read Rules
	require.NoError(t, json.Unmarshal([]byte(golden), &read))
	require.Equal(t, want, read)

	for _, field := range []string{"wait_timeout", "wait_timeout_ms"} {
		err := json.Unmarshal([]byte(`{"seats":2,"`+field+`":10000000000}`), &read)
		require.ErrorIs(t, err, ErrInvalidRules)
		require.ErrorContains(t, err, field)
	}
}

func TestInputScaleMapsTicksToTurns(t *testing.T) {
	for offset, turns := range map[int]map[Tick]int64{
		4: {0: 0, 7: 0, 8: 1, 11: 1, 368: 91, 371: 91, 372: 92},
		5: {368: 90, 369: 91, 372: 91},
	} {
		for tick, turn := range turns {
			require.Equal(t, turn, Rules{InputScale: 2, InputOffset: offset}.timebase().turnOf(int64(tick)), "offset %d, tick %d", offset, tick)
		}
	}
}

func TestInvalidConfigsAreRefusedAtOnce(t *testing.T) {
	for field, cfg := range map[string]Config{
		"Window":        {Window: 241},
		"Delay":         {Delay: AdaptiveDelay(3, 2)},
		"MaxSteps":      {MaxSteps: -1},
		"ExtraRollback": {ExtraRollback: -1},
		"StopAt":        {StopAt: -1},
		"NoPrediction":  {},
	} {
		_, err := NewSession(new(loopback), stepOnly{}, cfg)
		require.ErrorIs(t, err, ErrInvalidConfig)
		require.ErrorContains(t, err, field)
	}

	_, err := NewSequencer(time.Now(), SequencerConfig{Rules: Rules{Seats: 2}, MaxSnapshot: maxSnapshotBytes + 1})
	require.ErrorContains(t, err, "at most 1 GiB")

	q, err := NewSequencer(time.Now(), SequencerConfig{Rules: Rules{Seats: 2}})
	require.NoError(t, err)
	for _, a := range []Attachment{{}, {Seats: Seats(2)}, {Seats: Seats(0), Role: Spectator}, {Role: 9}} {
		_, err := q.Attach(time.Now(), new(pipe), a)
		require.ErrorIs(t, err, ErrInvalidConfig)
	}
}
