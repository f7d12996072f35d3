package lockstep

import (
	"bytes"
	"encoding/json"
	"fmt"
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
		return fmt.Errorf("%w: %w", ErrInvalidRules, err)
	}
	if ms, most := read.WaitTimeoutMS, maxWaitTimeout.Milliseconds(); ms < 0 || ms > most {
		return invalidRule("wait_timeout_ms", fmt.Sprintf("is %d, and must be from 0 to %d", ms, most))
	}
	*r = Rules(read.ruleFields)
	r.WaitTimeout = time.Duration(read.WaitTimeoutMS) * time.Millisecond
	return nil
}
