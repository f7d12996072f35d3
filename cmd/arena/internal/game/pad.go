package game

import (
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/fixed"
)

// InputSize is the length of an encoded [Pad].
const InputSize = 6

// Buttons is a set of button bits.
type Buttons uint16

// Any bit of an action triggers it. The bits are those of a GameCube
// controller, so that recordings of one make a lively match.
const (
	Kick  Buttons = 0x0110 // A and Z
	Boost Buttons = 0x0e00 // B, X and Y
	Brake Buttons = 0x0060 // L and R
)

// FullTilt is a stick's reach along each axis. More counts as no more.
const FullTilt = 80

// Stick is an analogue stick, with Y pointing up.
type Stick struct{ X, Y int8 }

// StickToward returns the stick for a vector of length 0 to 1.
func StickToward(v fixed.Vec) Stick {
	return Stick{int8((v.X * FullTilt).Round().Int()), int8((v.Y * FullTilt).Round().Int())}
}

func (s Stick) vec() fixed.Vec {
	return fixed.Vec{X: fixed.FromInt(s.X) / FullTilt, Y: fixed.FromInt(s.Y) / FullTilt}.Limit(fixed.One)
}

// Pad is one seat's controls for one tick. The zero Pad is at rest.
type Pad struct {
	Buttons   Buttons
	Move, Aim Stick
}

// DecodePad reads an input of [InputSize] bytes.
func DecodePad(in []byte) Pad {
	return Pad{
		Buttons: Buttons(binary.BigEndian.Uint16(in)),
		Move:    Stick{int8(in[2]), int8(in[3])},
		Aim:     Stick{int8(in[4]), int8(in[5])},
	}
}

// Encode fills an input of [InputSize] bytes.
func (p Pad) Encode(in []byte) {
	binary.BigEndian.PutUint16(in, uint16(p.Buttons))
	in[2], in[3], in[4], in[5] = byte(p.Move.X), byte(p.Move.Y), byte(p.Aim.X), byte(p.Aim.Y)
}
