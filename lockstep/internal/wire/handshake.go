package wire

import "github.com/stepwire/stepwire/lockstep/internal/codec"

// A Knock asks the Sequencer for a Greeting.
type Knock struct{}

// Kind implements Message.
func (Knock) Kind() Kind { return KindKnock }

// Append implements Message.
func (Knock) Append(dst []byte) []byte { return dst }

// A Greeting opens every handshake.
type Greeting struct {
	Version    byte
	Epoch      Epoch
	Seats      Seats
	Role       Role
	Rebuilding bool // the Session is to report what it holds
}

// Kind implements Message.
func (Greeting) Kind() Kind { return KindGreeting }

// Append implements Message.
func (m Greeting) Append(dst []byte) []byte {
	dst = append(dst, m.Version)
	dst = appendEpoch(dst, m.Epoch)
	dst = appendSeats(dst, m.Seats)
	dst = append(dst, byte(m.Role))
	return codec.AppendBool(dst, m.Rebuilding)
}

// ParseGreeting reads the body of a Greeting.
func ParseGreeting(in *codec.Reader) Greeting {
	return Greeting{
		Version: parseVersion(in), Epoch: parseEpoch(in), Seats: Seats(in.Uvarint()), Role: parseRole(in), Rebuilding: in.Bool(),
	}
}

// A Hello answers a Greeting.
type Hello struct {
	Version  byte
	TurnsRun Turn
	Charter  []byte // the last that the Session was given, sealed; or none
}

// Kind implements Message.
func (Hello) Kind() Kind { return KindHello }

// Append implements Message.
func (m Hello) Append(dst []byte) []byte {
	dst = append(dst, m.Version)
	dst = codec.AppendInt(dst, m.TurnsRun)
	return codec.AppendBytes(dst, m.Charter)
}

// ParseHello reads the body of a Hello.
func ParseHello(in *codec.Reader) Hello {
	return Hello{Version: parseVersion(in), TurnsRun: parseTurn(in), Charter: in.Bytes(MaxCharter)}
}

// HeldFrames reports confirmed records for a rebuild. ParseRun reads its body.
type HeldFrames struct{ Run }

// Kind implements Message.
func (HeldFrames) Kind() Kind { return KindHeldFrames }

// HeldInputs reports a local seat's unconfirmed inputs for a rebuild. Its body
// is one field, as AppendBundle writes it.
type HeldInputs struct{ Field []byte }

// Kind implements Message.
func (HeldInputs) Kind() Kind { return KindHeldInputs }

// Append implements Message.
func (m HeldInputs) Append(dst []byte) []byte { return append(dst, m.Field...) }

// A HeldCommand reports a command that was sent and not seen confirmed.
type HeldCommand struct{ Command }

// Kind implements Message.
func (HeldCommand) Kind() Kind { return KindHeldCommand }

// Append implements Message.
func (m HeldCommand) Append(dst []byte) []byte { return appendCommand(dst, m.Command) }

// ParseHeldCommand reads the body of a HeldCommand.
func ParseHeldCommand(in *codec.Reader, rules *Rules) HeldCommand {
	return HeldCommand{parseCommand(in, rules)}
}

// HeldAll ends a report.
type HeldAll struct{}

// Kind implements Message.
func (HeldAll) Kind() Kind { return KindHeldAll }

// Append implements Message.
func (HeldAll) Append(dst []byte) []byte { return dst }

// A Leave gives up the Session's seats.
type Leave struct{}

// Kind implements Message.
func (Leave) Kind() Kind { return KindLeave }

// Append implements Message.
func (Leave) Append(dst []byte) []byte { return dst }

// A Cause says why a member was dropped.
type Cause byte

// The causes.
const (
	CauseProtocol Cause = iota
	CauseLeft
	CauseKicked
	CauseReplaced
	CauseTooSlow
	CauseNoSnapshot
	CauseDesync
)

// A Goodbye tells a member that it has been dropped.
type Goodbye struct{ Cause Cause }

// Kind implements Message.
func (Goodbye) Kind() Kind { return KindGoodbye }

// Append implements Message.
func (m Goodbye) Append(dst []byte) []byte { return append(dst, byte(m.Cause)) }

// ParseGoodbye reads the body of a Goodbye. An unknown cause gives CauseProtocol.
func ParseGoodbye(in *codec.Reader) Goodbye { return Goodbye{Cause(in.Int(int(CauseDesync)))} }
