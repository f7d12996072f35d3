package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Flags say what follows the last tick of a turn.
type Flags byte

// The first three bits only say which fields are on the wire.
const (
	hasAbsent Flags = 1 << iota
	hasForced
	hasCommands
	FlagPause    // the match pauses
	FlagEnd      // the match ends
	FlagSnapshot // players vouch for the state

	turnFlags = FlagPause | FlagEnd | FlagSnapshot
)

// Has reports whether flag is set.
func (f Flags) Has(flag Flags) bool { return f&flag != 0 }

// CommandOverhead is what a command costs against Rules.CommandBytes beyond its
// size, so that empty commands are limited too.
const CommandOverhead = 2

// A Command is numbered by its seat, from 0 in each match. The numbers tell a
// player which of its commands a record or a snapshot already holds.
type Command struct {
	Seat   int
	Number int64
	Data   []byte
}

// Cost returns what the command counts against Rules.CommandBytes.
func (c Command) Cost() int { return len(c.Data) + CommandOverhead }

func appendCommand(dst []byte, c Command) []byte {
	dst = codec.AppendInt(dst, c.Seat)
	dst = codec.AppendInt(dst, c.Number)
	return codec.AppendBytes(dst, c.Data)
}

func parseCommand(in *codec.Reader, rules *Rules) Command {
	return Command{Seat: in.Int(rules.Seats - 1), Number: in.Index(), Data: in.Bytes(rules.CommandBytes - CommandOverhead)}
}

// A Record is one turn of the match, confirmed or guessed. Its encoding does
// not depend on any other record, so it is usable in whatever order it arrives.
type Record struct {
	Present, Forced Seats
	Flags           Flags
	Commands        []Command

	size   int    // of one input
	inputs []byte // of every seat, end to end
}

// NewRecord returns a turn in which every seat is absent.
func NewRecord(rules *Rules) Record {
	return Record{size: rules.InputSize, inputs: make([]byte, rules.Seats*rules.InputSize)}
}

// Input returns a seat's input, in the record's own memory.
func (r *Record) Input(seat int) []byte {
	return r.inputs[seat*r.size : (seat+1)*r.size : (seat+1)*r.size]
}

// ClearInputs makes every input neutral.
func (r *Record) ClearInputs() { clear(r.inputs) }

// Repeat makes r a turn in which nothing has changed since last.
func (r *Record) Repeat(last *Record) {
	r.Present = last.Present
	r.Forced = last.Forced
	r.Flags = 0
	r.Commands = r.Commands[:0]
	copy(r.inputs, last.inputs)
}

// Set gives a seat an input of its own.
func (r *Record) Set(seat int, input []byte) {
	r.Present |= 1 << seat
	r.Forced &^= 1 << seat
	copy(r.Input(seat), input)
}

// Force turns a seat's input, which is its previous one, into a forced one.
func (r *Record) Force(seat int, buttons []byte) {
	r.Forced |= 1 << seat
	input := r.Input(seat)
	for i, mask := range buttons {
		input[i] &^= mask
	}
}

// Vacate makes a seat absent.
func (r *Record) Vacate(seat int) {
	r.Present &^= 1 << seat
	r.Forced &^= 1 << seat
	clear(r.Input(seat))
}

// StepsLike reports whether the game would see no difference between r and
// other, two versions of one turn. Only a confirmed version has commands.
func (r *Record) StepsLike(other *Record) bool {
	return r.Present == other.Present && r.Forced == other.Forced &&
		(r.Flags^other.Flags)&^FlagSnapshot == 0 &&
		len(r.Commands) == len(other.Commands) && bytes.Equal(r.inputs, other.inputs)
}

// AppendUnsealed appends the part of a record that its seal covers: the number
// of the epoch that decided it, and its content.
func (r *Record) AppendUnsealed(dst []byte, epoch uint64, rules *Rules) []byte {
	return r.appendContent(binary.AppendUvarint(dst, epoch), rules)
}

func (r *Record) appendContent(dst []byte, rules *Rules) []byte {
	at, flags := len(dst), r.Flags
	dst = append(dst, 0)
	if absent := rules.AllSeats() &^ r.Present; absent != 0 {
		flags |= hasAbsent
		dst = appendSeats(dst, absent)
	}
	if r.Forced != 0 {
		flags |= hasForced
		dst = appendSeats(dst, r.Forced)
	}
	for seat := range r.Present.All() {
		dst = codec.AppendDelta(dst, nil, r.Input(seat))
	}
	if len(r.Commands) > 0 {
		flags |= hasCommands
		dst = codec.AppendInt(dst, len(r.Commands))
		for _, c := range r.Commands {
			dst = appendCommand(dst, c)
		}
	}
	dst[at] = byte(flags)
	return dst
}

func (r *Record) parseContent(in *codec.Reader, rules *Rules) {
	flags := Flags(in.Byte())
	if flags >= FlagSnapshot<<1 {
		in.Fail()
	}
	r.Flags = flags & turnFlags
	r.Present = rules.AllSeats()
	if flags.Has(hasAbsent) {
		r.Present &^= parseSubset(in, r.Present)
	}
	r.Forced = 0
	if flags.Has(hasForced) {
		r.Forced = parseSubset(in, r.Present)
	}
	clear(r.inputs)
	for seat := range r.Present.All() {
		codec.ReadDelta(in, r.Input(seat))
	}
	r.Commands = r.Commands[:0]
	if flags.Has(hasCommands) {
		for n := in.Int(in.Len()); n > 0 && in.Err() == nil; n-- {
			r.Commands = append(r.Commands, parseCommand(in, rules))
		}
	}
}

// A Sealed is a confirmed record as it travels and is kept. It is well formed,
// but only the holder of the room's key can tell whether it is genuine.
type Sealed []byte

// Epoch returns the number of the epoch that claims to have decided the record.
func (s Sealed) Epoch() uint64 {
	number, _ := binary.Uvarint(s)
	return number
}

// Parse reads a sealed record into r. It returns the bytes that it read, or nil
// if they are malformed.
func (r *Record) Parse(in *codec.Reader, rules *Rules) Sealed {
	all := in.Unread()
	in.Uvarint()
	r.parseContent(in, rules)
	if in.Take(ShortSeal) == nil {
		return nil
	}
	return all[:len(all)-in.Len()]
}

// Load makes r the record that sealed holds.
func (r *Record) Load(sealed Sealed, rules *Rules) {
	in := codec.NewReader(sealed)
	r.Parse(&in, rules)
}

// A Run is the sealed records of consecutive turns. It ends its message.
type Run struct {
	First   Turn
	Records []byte // end to end
}

// Append appends the run.
func (r Run) Append(dst []byte) []byte { return append(codec.AppendInt(dst, r.First), r.Records...) }

// ParseRun reads a run. Its records are checked by Each.
func ParseRun(in *codec.Reader) Run { return Run{First: parseTurn(in), Records: in.Rest()} }

// Each parses each record into scratch and calls f, for as long as f returns
// true. It reports whether it reached the end of the run.
func (r Run) Each(scratch *Record, rules *Rules, f func(Turn, Sealed) bool) bool {
	in := codec.NewReader(r.Records)
	for turn := r.First; in.Len() > 0; turn++ {
		sealed := scratch.Parse(&in, rules)
		if sealed == nil || !f(turn, sealed) {
			return false
		}
	}
	return true
}
