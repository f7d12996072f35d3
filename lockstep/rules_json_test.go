package lockstep_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

func TestErrorsInJSONRulesSpeakOfJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"seats": "2"}`:            `"seats" must be a whole number, not this string`,
		`{"tick_rate": 59.94}`:      `"tick_rate" must be a whole number, not this number 59.94`,
		`{"wait_timeout_ms": "1s"}`: `"wait_timeout_ms" must be a whole number, not this string`,
		`{"late": 1}`:               `"late" must be "deadline" or "wait", not this number`,
		`{"buttons": 255}`:          `"buttons" must be a string in base64, not this number`,
		`{"buttons": "0xff!"}`:      `"buttons" must be a string in base64`,
		`{"players": 2}`:            `unknown field "players"`,
		`"{\"seats\": 2}"`:          `they must be an object such as {"seats": 2}, not this string`,
	} {
		err := json.Unmarshal([]byte(text), new(lockstep.Rules))
		require.ErrorIs(t, err, lockstep.ErrInvalidRules, text)
		assert.EqualError(t, err, "invalid rules: "+want)
	}
}
