package proto

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Limits on a room's settings. They keep its tickets within MaxTicket.
const (
	MaxTag        = 64  // bytes
	MaxValues     = 8   // pairs
	MaxValueBytes = 512 // in all the keys and values together
)

// Settings are what a room's opener chose for it, beside its game and rules. They
// never change, and travel in its tickets and its record, so every epoch has them.
type Settings struct {
	// The relay sets these from the opener's Mode, whatever its hello says.
	Quick bool `json:"quick,omitempty"` // quick match opened it
	Coded bool `json:"coded,omitempty"` // its name is a code that the relay made

	Listed bool              `json:"listed,omitempty"`
	Tag    string            `json:"tag,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	Policy Policy            `json:"policy,omitzero"`
}

// Public reports whether strangers can find the room, by quick match at least.
func (s Settings) Public() bool { return s.Quick || s.Listed }

func (s Settings) validate() error {
	size := 0
	for key, value := range s.Values {
		size += len(key) + len(value)
	}
	switch {
	case len(s.Values) > MaxValues:
		return fmt.Errorf("the room has %d values, and the limit is %d", len(s.Values), MaxValues)
	case size > MaxValueBytes:
		return fmt.Errorf("the room's values have %d bytes with their keys, and the limit is %d", size, MaxValueBytes)
	case len(s.Values) > 0 && !s.Listed:
		return fmt.Errorf("the room has %d values, but only a listed room shows any", len(s.Values))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Values)) {
		if err := cmp.Or(checkText("the key", key, MaxValueBytes), checkText("the value", s.Values[key], MaxValueBytes)); err != nil {
			return err
		}
	}
	return cmp.Or(checkText("the tag", s.Tag, MaxTag), s.RoomPolicy().Validate())
}

// pack returns the settings for a ticket, or nil if there are none. JSON's escapes
// for HTML would make some values six times as long.
func (s Settings) pack() []byte {
	var packed bytes.Buffer
	encoder := json.NewEncoder(&packed)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // it holds nothing that JSON cannot
	if text := bytes.TrimSpace(packed.Bytes()); string(text) != "{}" {
		return text
	}
	return nil
}
