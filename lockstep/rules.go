package lockstep

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// MaxInputSize is the most bytes in one seat's input.
const MaxInputSize = codec.MaxInputSize

const (
	maxCommandBytes = 4096
	maxWaitTimeout  = time.Hour
)

// A Tick numbers one step of the simulation, from 0.
type Tick int64

// A LatePolicy says what happens when a seat's input is late.
type LatePolicy uint8

const (
	// Deadline forces the frame a grace period after it was due.
	Deadline LatePolicy = iota
	// Wait holds everybody until the input comes, up to Rules.WaitTimeout.
	Wait
)

var lateNames = []string{"deadline", "wait"}

func (p LatePolicy) String() string { return nameOf(lateNames, p) }

// MarshalText returns the policy's name.
func (p LatePolicy) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText accepts "deadline" and "wait".
func (p *LatePolicy) UnmarshalText(text []byte) error {
	return parseName("late policy", lateNames, text, p)
}

// A DesyncPolicy says what happens when participants' checksums differ.
type DesyncPolicy uint8

const (
	// Halt stops those who are outvoted, or everybody if there is no majority.
	Halt DesyncPolicy = iota
	// Repair gives those who are outvoted a snapshot. With no majority, the
	// host's state stands, or else the lowest seat's.
	Repair
)

var desyncNames = []string{"halt", "repair"}

func (p DesyncPolicy) String() string { return nameOf(desyncNames, p) }

// MarshalText returns the policy's name.
func (p DesyncPolicy) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText accepts "halt" and "repair".
func (p *DesyncPolicy) UnmarshalText(text []byte) error {
	return parseName("desync policy", desyncNames, text, p)
}

// Rules are what everybody in a room must agree on. Only Seats is required.
// In JSON, WaitTimeout is "wait_timeout_ms" and Buttons is in base64.
type Rules struct {
	// Seats is the number of seats, from 1 to MaxSeats.
	Seats int `json:"seats"`
	// InputSize is the bytes in one seat's input, from 0 to MaxInputSize.
	InputSize int `json:"input_size"`
	// TickRate is ticks a second, from 10 to 240. Zero means 60.
	TickRate int `json:"tick_rate,omitempty"`
	// MinPlayers is how many seats must be ready for a start. Zero means all.
	MinPlayers int `json:"min_players,omitempty"`
	// Buttons is a mask of the input's bits that are buttons. A button counts as pressed
	// if any sample for the tick had it pressed, so that no short press is lost. Buttons
	// are cleared in a forced input. The mask may be shorter than the input.
	Buttons []byte `json:"buttons,omitempty"`

	// Late says what happens when an input is late.
	Late LatePolicy `json:"late,omitempty"`
	// Grace is how many ticks late an input may be, up to 120. Zero means 50 ms.
	Grace int `json:"grace,omitempty"`
	// WaitTimeout is the longest hold under Wait, up to an hour. Zero means 10 s.
	WaitTimeout time.Duration `json:"-"`

	// InputScale, up to 6, makes 2^InputScale ticks, called a turn, share one input.
	InputScale int `json:"input_scale,omitempty"`
	// InputOffset lengthens turn 0, whose input is neutral, by that many ticks.
	InputOffset int `json:"input_offset,omitempty"`
	// CommandBytes caps one seat's commands in one turn, each of which counts
	// two bytes more than its size. Zero means 256; the most is 4,096.
	CommandBytes int `json:"command_bytes,omitempty"`

	// ChecksumInterval is the ticks between checksums. Zero means every tick,
	// and a negative number never.
	ChecksumInterval int `json:"checksum_interval,omitempty"`
	// Desync says what happens when checksums differ.
	Desync DesyncPolicy `json:"desync,omitempty"`
}

// WithDefaults returns r with every zero replaced by what it means.
func (r Rules) WithDefaults() Rules {
	r.TickRate = cmp.Or(r.TickRate, 60)
	r.MinPlayers = cmp.Or(r.MinPlayers, r.Seats)
	r.Grace = cmp.Or(r.Grace, int(wire.From60Hz(3, r.TickRate)))
	r.WaitTimeout = cmp.Or(r.WaitTimeout, 10*time.Second)
	r.CommandBytes = cmp.Or(r.CommandBytes, 256)
	r.ChecksumInterval = max(cmp.Or(r.ChecksumInterval, 1), -1)
	r.Buttons = bytes.Clone(r.Buttons)
	for len(r.Buttons) > 0 && r.Buttons[len(r.Buttons)-1] == 0 {
		r.Buttons = r.Buttons[:len(r.Buttons)-1]
	}
	if len(r.Buttons) == 0 {
		r.Buttons = nil
	}
	return r
}

// IsZero reports whether no field is set.
func (r Rules) IsZero() bool {
	for _, f := range r.numbers() {
		if *f.value != 0 {
			return false
		}
	}
	return len(r.Buttons) == 0 && r.Late == 0 && r.Desync == 0 && r.WaitTimeout == 0
}

type ruleNumber struct {
	name        string
	value       *int
	least, most int
}

// numbers lists the whole-number fields with their ranges.
func (r *Rules) numbers() []ruleNumber {
	return []ruleNumber{
		{"Seats", &r.Seats, 1, MaxSeats},
		{"InputSize", &r.InputSize, 0, MaxInputSize},
		{"TickRate", &r.TickRate, 10, 240},
		{"MinPlayers", &r.MinPlayers, 1, r.Seats},
		{"Grace", &r.Grace, 1, 120},
		{"InputScale", &r.InputScale, 0, 6},
		{"InputOffset", &r.InputOffset, 0, 240},
		{"CommandBytes", &r.CommandBytes, wire.CommandOverhead + 1, maxCommandBytes},
		{"ChecksumInterval", &r.ChecksumInterval, -1, 1 << 16},
	}
}

// Validate names the first field that is out of range, in an error that matches
// ErrInvalidRules.
func (r Rules) Validate() error {
	r = r.WithDefaults()
	for _, f := range r.numbers() {
		if *f.value < f.least || *f.value > f.most {
			return invalidRule(f.name, fmt.Sprintf("is %d, and must be from %d to %d", *f.value, f.least, f.most))
		}
	}
	switch {
	case len(r.Buttons) > r.InputSize:
		return invalidRule("Buttons", fmt.Sprintf("has %d bytes, more than the InputSize of %d", len(r.Buttons), r.InputSize))
	case r.Late > Wait:
		return invalidRule("Late", "must be Deadline or Wait")
	case r.Desync > Repair:
		return invalidRule("Desync", "must be Halt or Repair")
	case r.WaitTimeout < time.Millisecond || r.WaitTimeout > maxWaitTimeout:
		return invalidRule("WaitTimeout", fmt.Sprintf("is %v, and must be from 1ms to %v", r.WaitTimeout, maxWaitTimeout))
	}
	return nil
}

// Diff describes the first field in which r differs from other, as in "Seats
// is 2, not 4". It returns "" if they mean the same.
func (r Rules) Diff(other Rules) string {
	r, other = r.WithDefaults(), other.WithDefaults()
	theirs := other.numbers()
	for i, f := range r.numbers() {
		if *f.value != *theirs[i].value {
			return fmt.Sprintf("%s is %d, not %d", f.name, *f.value, *theirs[i].value)
		}
	}
	switch {
	case !bytes.Equal(r.Buttons, other.Buttons):
		return fmt.Sprintf("Buttons is [%x], not [%x]", r.Buttons, other.Buttons)
	case r.Late != other.Late:
		return fmt.Sprintf("Late is %v, not %v", r.Late, other.Late)
	case r.Desync != other.Desync:
		return fmt.Sprintf("Desync is %v, not %v", r.Desync, other.Desync)
	case r.WaitTimeout.Milliseconds() != other.WaitTimeout.Milliseconds():
		return fmt.Sprintf("WaitTimeout is %v, not %v", r.WaitTimeout, other.WaitTimeout)
	}
	return ""
}

// TickDuration returns the length of a tick, rounded down to a nanosecond.
func (r Rules) TickDuration() time.Duration {
	return time.Second / time.Duration(cmp.Or(r.TickRate, 60))
}

// toWire converts rules whose defaults are filled in.
func (r Rules) toWire() wire.Rules {
	return wire.Rules{
		Seats: r.Seats, InputSize: r.InputSize, TickRate: r.TickRate, MinPlayers: r.MinPlayers, Buttons: r.Buttons,
		Wait: r.Late == Wait, Grace: r.Grace, WaitTimeout: r.WaitTimeout,
		InputScale: r.InputScale, InputOffset: r.InputOffset, CommandBytes: r.CommandBytes,
		ChecksumInterval: max(r.ChecksumInterval, 0), Repair: r.Desync == Repair,
	}
}

// rulesOf returns a copy of w as every participant knows it.
func rulesOf(w *wire.Rules) Rules {
	r := Rules{
		Seats: w.Seats, InputSize: w.InputSize, TickRate: w.TickRate, MinPlayers: w.MinPlayers, Buttons: w.Buttons,
		Grace: w.Grace, WaitTimeout: w.WaitTimeout.Truncate(time.Millisecond),
		InputScale: w.InputScale, InputOffset: w.InputOffset, CommandBytes: w.CommandBytes,
		ChecksumInterval: cmp.Or(w.ChecksumInterval, -1),
	}
	if w.Wait {
		r.Late = Wait
	}
	if w.Repair {
		r.Desync = Repair
	}
	return r.WithDefaults()
}
