package wire

import (
	"encoding/binary"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// The messages in this file are new in version 2.

// An Access says what a member may do, and whether newcomers may take seats.
type Access struct {
	Role   Role
	Locked bool
}

// Kind implements Message.
func (Access) Kind() Kind { return KindAccess }

// Append implements Message.
func (m Access) Append(dst []byte) []byte {
	return codec.AppendBool(append(dst, byte(m.Role)), m.Locked)
}

// ParseAccess reads the body of an Access.
func ParseAccess(in *codec.Reader) Access {
	return Access{Role: parseRole(in), Locked: in.Bool()}
}

// Limits on a Connection.
const (
	MaxRTT  = time.Minute
	MaxLoss = 1000
	MaxPath = 32
)

// A Connection is the link of a seat's holder, as the Sequencer's owner sees it.
type Connection struct {
	CutOff bool
	RTT    time.Duration
	Loss   int // in a thousand
	Path   string
}

// A ConnectionNews is what the room shows of one seat's link.
type ConnectionNews struct {
	Seat int
	Connection
}

// Kind implements Message.
func (ConnectionNews) Kind() Kind { return KindConnection }

// Append implements Message.
func (m ConnectionNews) Append(dst []byte) []byte {
	dst = codec.AppendInt(dst, m.Seat)
	dst = codec.AppendBool(dst, m.CutOff)
	dst = codec.AppendInt(dst, m.RTT.Microseconds())
	dst = codec.AppendInt(dst, m.Loss)
	return codec.AppendBytes(dst, []byte(m.Path))
}

// ParseConnectionNews reads the body of a ConnectionNews.
func ParseConnectionNews(in *codec.Reader, rules *Rules) ConnectionNews {
	return ConnectionNews{Seat: in.Int(rules.Seats - 1), Connection: Connection{
		CutOff: in.Bool(), RTT: time.Duration(in.Int(int(MaxRTT/time.Microsecond))) * time.Microsecond,
		Loss: in.Int(MaxLoss), Path: string(in.Bytes(MaxPath)),
	}}
}

// A SpectatorNews says that a spectator has come or gone.
type SpectatorNews struct {
	ID      uint64 // a later arrival has a greater one
	Present bool
	Name    string
}

// Kind implements Message.
func (SpectatorNews) Kind() Kind { return KindSpectator }

// Append implements Message.
func (m SpectatorNews) Append(dst []byte) []byte {
	dst = codec.AppendBool(binary.AppendUvarint(dst, m.ID), m.Present)
	return codec.AppendBytes(dst, []byte(m.Name))
}

// ParseSpectatorNews reads the body of a SpectatorNews.
func ParseSpectatorNews(in *codec.Reader) SpectatorNews {
	return SpectatorNews{ID: in.Uvarint(), Present: in.Bool(), Name: string(in.Bytes(MaxName))}
}

// A SetLocked is a host's order to lock or unlock the room.
type SetLocked struct{ Locked bool }

// Kind implements Message.
func (SetLocked) Kind() Kind { return KindSetLocked }

// Append implements Message.
func (m SetLocked) Append(dst []byte) []byte { return codec.AppendBool(dst, m.Locked) }

// ParseSetLocked reads the body of a SetLocked.
func ParseSetLocked(in *codec.Reader) SetLocked { return SetLocked{Locked: in.Bool()} }

// A KickSpectator is a host's order to drop the spectator with that id.
type KickSpectator struct{ ID uint64 }

// Kind implements Message.
func (KickSpectator) Kind() Kind { return KindKickSpectator }

// Append implements Message.
func (m KickSpectator) Append(dst []byte) []byte { return binary.AppendUvarint(dst, m.ID) }

// ParseKickSpectator reads the body of a KickSpectator.
func ParseKickSpectator(in *codec.Reader) KickSpectator { return KickSpectator{ID: in.Uvarint()} }
