package wire

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Rules are a room's rules, with their defaults filled in.
type Rules struct {
	Seats            int
	InputSize        int
	TickRate         int
	MinPlayers       int
	Grace            int
	InputScale       int
	InputOffset      int
	CommandBytes     int
	ChecksumInterval int  // 0 for never
	Wait             bool // the late policy is wait, not deadline
	Repair           bool // the desync policy is repair, not halt
	WaitTimeout      time.Duration
	Buttons          []byte
}

// numbers lists the whole-number fields in their order on the wire.
func (r *Rules) numbers() [9]*int {
	return [...]*int{
		&r.Seats, &r.InputSize, &r.TickRate, &r.MinPlayers, &r.Grace,
		&r.InputScale, &r.InputOffset, &r.CommandBytes, &r.ChecksumInterval,
	}
}

// Append appends the rules.
func (r *Rules) Append(dst []byte) []byte {
	for _, n := range r.numbers() {
		dst = codec.AppendInt(dst, *n)
	}
	dst = codec.AppendBool(dst, r.Wait)
	dst = codec.AppendBool(dst, r.Repair)
	dst = codec.AppendInt(dst, r.WaitTimeout.Milliseconds())
	return codec.AppendBytes(dst, r.Buttons)
}

// ParseRules reads a copy of the rules. It checks only the sizes that other
// messages depend on; lockstep.Rules.Validate checks the rest.
func ParseRules(in *codec.Reader) Rules {
	var r Rules
	for _, n := range r.numbers() {
		*n = in.Int(1 << 16)
	}
	r.Wait = in.Bool()
	r.Repair = in.Bool()
	r.WaitTimeout = time.Duration(in.Index()) * time.Millisecond
	r.Buttons = cloneOrNil(in.Bytes(codec.MaxInputSize))
	if r.Seats > MaxSeats || r.InputSize > codec.MaxInputSize {
		in.Fail()
		return Rules{}
	}
	return r
}

// Equal reports whether r and other are the same on the wire.
func (r *Rules) Equal(other *Rules) bool { return bytes.Equal(r.Append(nil), other.Append(nil)) }

// AllSeats returns the set of the room's seats.
func (r *Rules) AllSeats() Seats { return 1<<uint(r.Seats) - 1 }

// NewInputLog returns an empty log for one seat's unconfirmed inputs.
func (r *Rules) NewInputLog() *InputLog { return codec.NewInputLog[Turn](r.InputSize, InputTurns) }

func cloneOrNil(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return bytes.Clone(b)
}
