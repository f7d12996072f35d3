package wire

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A Phase is a stage in a room's life.
type Phase uint8

// The phases. Connecting is never sent.
const (
	Connecting Phase = iota
	Lobby
	Loading
	Running
	Paused
	Ended
)

// A Room is the state of the room. The first one ends the handshake.
type Room struct {
	Phase    Phase
	Turns    Turn          // confirmed so far
	Snapshot Turn          // the turn that the room's snapshot comes before, or NoSnapshot
	Origin   time.Duration // when tick 0 is due, on the Sequencer's clock
	Charter  []byte        // sealed
}

// Kind implements Message.
func (Room) Kind() Kind { return KindRoom }

// Append implements Message.
func (m Room) Append(dst []byte) []byte {
	dst = append(dst, byte(m.Phase))
	dst = codec.AppendInt(dst, m.Turns)
	dst = codec.AppendInt(dst, m.Snapshot)
	dst = appendTime(dst, m.Origin)
	return codec.AppendBytes(dst, m.Charter)
}

// ParseRoom reads the body of a Room.
func ParseRoom(in *codec.Reader) Room {
	return Room{
		Phase: Phase(in.Int(int(Ended))), Turns: parseTurn(in), Snapshot: parseTurn(in),
		Origin: parseTime(in), Charter: in.Bytes(MaxCharter),
	}
}

// A Profile is what a player says about one of its seats. A parsed one is a copy.
type Profile struct {
	Choice []byte
	Values map[string]string
}

func appendProfile(dst []byte, p Profile) []byte {
	dst = codec.AppendBytes(dst, p.Choice)
	dst = codec.AppendInt(dst, len(p.Values))
	for _, key := range slices.Sorted(maps.Keys(p.Values)) {
		dst = codec.AppendBytes(dst, []byte(key))
		dst = codec.AppendBytes(dst, []byte(p.Values[key]))
	}
	return dst
}

func parseProfile(in *codec.Reader) Profile {
	p := Profile{Choice: bytes.Clone(in.Bytes(MaxChoice))}
	if n := in.Int(MaxValues); n > 0 {
		p.Values = make(map[string]string, n)
		for range n {
			key := string(in.Bytes(MaxKey))
			p.Values[key] = string(in.Bytes(MaxValue))
		}
	}
	return p
}

// A SetProfile replaces the profile of one of the sender's seats.
type SetProfile struct {
	Seat int
	Profile
}

// Kind implements Message.
func (SetProfile) Kind() Kind { return KindProfile }

// Append implements Message.
func (m SetProfile) Append(dst []byte) []byte {
	return appendProfile(append(dst, byte(m.Seat)), m.Profile)
}

// ParseSetProfile reads the body of a SetProfile.
func ParseSetProfile(in *codec.Reader) SetProfile {
	return SetProfile{Seat: int(in.Byte()), Profile: parseProfile(in)}
}

// A SeatNews is what the room shows of one seat.
type SeatNews struct {
	Seat                             int
	Occupied, Ready, Loaded, Lagging bool
	Role                             Role
	Name                             string
	Profile
}

// Kind implements Message.
func (SeatNews) Kind() Kind { return KindSeat }

// Append implements Message.
func (m SeatNews) Append(dst []byte) []byte {
	dst = codec.AppendInt(dst, m.Seat)
	for _, flag := range [...]bool{m.Occupied, m.Ready, m.Loaded, m.Lagging} {
		dst = codec.AppendBool(dst, flag)
	}
	dst = append(dst, byte(m.Role))
	dst = codec.AppendBytes(dst, []byte(m.Name))
	return appendProfile(dst, m.Profile)
}

// ParseSeatNews reads the body of a SeatNews.
func ParseSeatNews(in *codec.Reader, rules *Rules) SeatNews {
	return SeatNews{
		Seat: in.Int(rules.Seats - 1), Occupied: in.Bool(), Ready: in.Bool(), Loaded: in.Bool(), Lagging: in.Bool(),
		Role: parseRole(in), Name: string(in.Bytes(MaxName)), Profile: parseProfile(in),
	}
}

// A Ready says whether the sender is ready for a match to start.
type Ready struct {
	Match uint64
	Ready bool
}

// Kind implements Message.
func (Ready) Kind() Kind { return KindReady }

// Append implements Message.
func (m Ready) Append(dst []byte) []byte {
	return codec.AppendBool(binary.AppendUvarint(dst, m.Match), m.Ready)
}

// ParseReady reads the body of a Ready.
func ParseReady(in *codec.Reader) Ready { return Ready{Match: in.Uvarint(), Ready: in.Bool()} }

// A Verb is what a Request asks of the room.
type Verb byte

// The verbs. NoVerb asks nothing.
const (
	NoVerb Verb = iota
	VerbStart
	VerbPause
	VerbResume
	VerbEnd
	VerbRematch
	VerbKick
)

// A Request is a host's order, or a player's vote.
type Request struct {
	Match uint64
	Verb  Verb
	Seat  int // for VerbKick
}

// Kind implements Message.
func (Request) Kind() Kind { return KindRequest }

// Append implements Message.
func (m Request) Append(dst []byte) []byte {
	return append(binary.AppendUvarint(dst, m.Match), byte(m.Verb), byte(m.Seat))
}

// ParseRequest reads the body of a Request.
func ParseRequest(in *codec.Reader) Request {
	return Request{Match: in.Uvarint(), Verb: Verb(in.Byte()), Seat: int(in.Byte())}
}

// A Say is chat on its way to the Sequencer.
type Say struct {
	To   Seats // empty for everybody
	Data []byte
}

// Kind implements Message.
func (Say) Kind() Kind { return KindSay }

// Append implements Message.
func (m Say) Append(dst []byte) []byte { return codec.AppendBytes(appendSeats(dst, m.To), m.Data) }

// ParseSay reads the body of a Say.
func ParseSay(in *codec.Reader) Say { return Say{To: Seats(in.Uvarint()), Data: in.Bytes(MaxChat)} }

// A Heard is chat on its way from the Sequencer.
type Heard struct {
	From int // the sender's first seat, or -1
	Name string
	Data []byte
}

// Kind implements Message.
func (Heard) Kind() Kind { return KindHeard }

// Append implements Message.
func (m Heard) Append(dst []byte) []byte {
	dst = codec.AppendInt(dst, m.From+1)
	dst = codec.AppendBytes(dst, []byte(m.Name))
	return codec.AppendBytes(dst, m.Data)
}

// ParseHeard reads the body of a Heard.
func ParseHeard(in *codec.Reader) Heard {
	return Heard{From: in.Int(MaxSeats) - 1, Name: string(in.Bytes(MaxName)), Data: in.Bytes(MaxChat)}
}
