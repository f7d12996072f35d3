package lockstep_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestInvalidRulesNameTheirField(t *testing.T) {
	for _, c := range []struct {
		field string
		rules lockstep.Rules
	}{
		{"Seats", lockstep.Rules{}},
		{"Seats", lockstep.Rules{Seats: 65}},
		{"InputSize", lockstep.Rules{Seats: 2, InputSize: 65}},
		{"InputSize", lockstep.Rules{Seats: 2, InputSize: -1}},
		{"TickRate", lockstep.Rules{Seats: 2, TickRate: 9}},
		{"TickRate", lockstep.Rules{Seats: 2, TickRate: 241}},
		{"MinPlayers", lockstep.Rules{Seats: 2, MinPlayers: 3}},
		{"Buttons", lockstep.Rules{Seats: 2, InputSize: 1, Buttons: []byte{1, 1}}},
		{"Late", lockstep.Rules{Seats: 2, Late: 2}},
		{"Grace", lockstep.Rules{Seats: 2, Grace: -1}},
		{"WaitTimeout", lockstep.Rules{Seats: 2, WaitTimeout: 10}},
		{"InputScale", lockstep.Rules{Seats: 2, InputScale: 7}},
		{"InputOffset", lockstep.Rules{Seats: 2, InputOffset: -1}},
		{"CommandBytes", lockstep.Rules{Seats: 2, CommandBytes: 5000}},
		{"Desync", lockstep.Rules{Seats: 2, Desync: 2}},
	} {
		_, err := lockstep.NewSequencer(time.Now(), lockstep.SequencerConfig{Rules: c.rules})
		require.ErrorIs(t, err, lockstep.ErrInvalidRules)
		require.ErrorContains(t, err, "invalid rules: "+c.field+" ")
	}
	require.EqualError(t, lockstep.Rules{Seats: 65}.Validate(), "invalid rules: Seats is 65, and must be from 1 to 64")
}

func TestRulesAreComparedByMeaning(t *testing.T) {
	rules := lockstep.Rules{Seats: 2, InputSize: 2, Buttons: []byte{3}}
	require.Empty(t, rules.Diff(lockstep.Rules{Seats: 2, InputSize: 2, Buttons: []byte{3, 0}, TickRate: 60, Grace: 3}))
	require.Equal(t, "Seats is 2, not 4", rules.Diff(lockstep.Rules{Seats: 4}))
	require.Equal(t, "Buttons is [03], not []", rules.Diff(lockstep.Rules{Seats: 2, InputSize: 2}))
	require.Equal(t, 12, lockstep.Rules{TickRate: 240}.WithDefaults().Grace)
}

func TestRulesSurviveJSONAndTheWire(t *testing.T) {
	var rules lockstep.Rules
	require.NoError(t, json.Unmarshal([]byte(`{"seats":3,"input_size":1,"late":"Wait","desync":"repair","checksum_interval":-4}`), &rules))
	w := room(t, "clean", rules, lockstep.Config{})
	w.phase(lockstep.Running)
	require.Equal(t, lockstep.Rules{Seats: 3, InputSize: 1, Late: lockstep.Wait, Desync: lockstep.Repair, ChecksumInterval: -1}.WithDefaults(), w.players[0].Rules())
	require.ErrorContains(t, json.Unmarshal([]byte(`{"late":"never"}`), &rules), `unknown late policy "never": use one of deadline, wait`)
}

func TestEveryRuleHasItsNameInJSON(t *testing.T) {
	const golden = `{"seats":4,"input_size":2,"tick_rate":30,"min_players":3,"buttons":"/wE=","late":"wait","grace":5,
		"wait_timeout_ms":2500,"input_scale":1,"input_offset":6,"command_bytes":64,"checksum_interval":7,"desync":"repair"}`
	want := lockstep.Rules{4, 2, 30, 3, []byte{0xff, 1}, lockstep.Wait, 5, 2500 * ms, 1, 6, 64, 7, lockstep.Repair}
	written, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, golden, string(written))
	var read lockstep.Rules
	require.NoError(t, json.Unmarshal([]byte(golden), &read))
	require.Equal(t, want, read)

	for _, field := range []string{"wait_timeout", "wait_timeout_ms"} {
		err := json.Unmarshal([]byte(`{"seats":2,"`+field+`":10000000000}`), &read)
		require.ErrorIs(t, err, lockstep.ErrInvalidRules)
		require.ErrorContains(t, err, field)
	}
}

func TestInvalidConfigsAreRefusedAtOnce(t *testing.T) {
	for field, cfg := range map[string]lockstep.Config{
		"Window":        {Window: 241},
		"Delay":         {Delay: lockstep.AdaptiveDelay(3, 2)},
		"MaxSteps":      {MaxSteps: -1},
		"ExtraRollback": {ExtraRollback: -1},
		"StopAt":        {StopAt: -1},
		"NoPrediction":  {},
	} {
		_, err := lockstep.NewSession(netmodel.Transport{}, stepOnly{}, cfg)
		require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
		require.ErrorContains(t, err, field)
	}

	_, err := lockstep.NewSequencer(time.Now(), lockstep.SequencerConfig{Rules: lockstep.Rules{Seats: 2}, MaxSnapshot: wire.MaxSnapshot + 1})
	require.ErrorContains(t, err, "at most 1 GiB")

	q, err := lockstep.NewSequencer(time.Now(), lockstep.SequencerConfig{Rules: lockstep.Rules{Seats: 2}})
	require.NoError(t, err)
	for _, a := range []lockstep.Attachment{{}, {Seats: lockstep.Seats(2)}, {Seats: lockstep.Seats(0), Role: lockstep.Spectator}, {Role: 9}} {
		_, err := q.Attach(time.Now(), new(link.Pipe), a)
		require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
	}
}
