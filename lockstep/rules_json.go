package lockstep

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ruleFields is Rules without its methods.
type ruleFields Rules

// rulesJSON is Rules as backends in other languages type them.
type rulesJSON struct {
	ruleFields
	WaitTimeoutMS int64 `json:"wait_timeout_ms,omitempty"`
}

// MarshalJSON writes the rules that are set.
func (r Rules) MarshalJSON() ([]byte, error) {
	return json.Marshal(rulesJSON{ruleFields(r), r.WaitTimeout.Milliseconds()})
}

// UnmarshalJSON refuses a rule that it does not know, since a misspelt or a later
// one must not quietly become its default. The error matches ErrInvalidRules.
func (r *Rules) UnmarshalJSON(data []byte) error {
	var read rulesJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&read); err != nil {
		return explainJSON(err)
	}
	if ms, most := read.WaitTimeoutMS, maxWaitTimeout.Milliseconds(); ms < 0 || ms > most {
		return invalidRule("wait_timeout_ms", fmt.Sprintf("is %d, and must be from 0 to %d", ms, most))
	}
	*r = Rules(read.ruleFields)
	r.WaitTimeout = time.Duration(read.WaitTimeoutMS) * time.Millisecond
	return nil
}

// ruleForms says how to write each rule that is not a whole number.
var ruleForms = map[string]string{
	"buttons": "a string in base64",
	"late":    `"deadline" or "wait"`,
	"desync":  `"halt" or "repair"`,
}

// explainJSON rewords the decoder's error, which speaks of Go's types, for
// somebody who knows only the JSON.
func explainJSON(err error) error {
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return invalidRule(`"buttons"`, "must be "+ruleForms["buttons"])
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return fmt.Errorf("%w: %s", ErrInvalidRules, strings.TrimPrefix(err.Error(), "json: "))
	case wrong.Field == "":
		return fmt.Errorf(`%w: they must be an object such as {"seats": 2}, not this %.32s`, ErrInvalidRules, wrong.Value)
	}
	rule := strings.TrimPrefix(wrong.Field, "ruleFields.")
	form := cmp.Or(ruleForms[rule], "a whole number")
	return invalidRule(strconv.Quote(rule), fmt.Sprintf("must be %s, not this %.32s", form, wrong.Value))
}
