package lockstep

import (
	"bytes"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Flags of a record. The first three only say which fields are on the wire.
const (
	hasAbsent = 1 << iota
	hasForced
	hasCommands
	flagPause    // the match pauses after this turn
	flagEnd      // the match ends after this turn
	flagSnapshot // players vouch for the state after this turn

	turnFlags = flagPause | flagEnd | flagSnapshot
)

// commandOverhead is what a command costs against Rules.CommandBytes beyond its
// size, so that empty commands are limited too.
const commandOverhead = 2

// A command is numbered by its seat, from 0 in each match. The numbers tell a
// player which of its commands a frame or a snapshot already holds.
type command struct {
	seat   int
	number int64
	data   []byte
}

func (c command) cost() int { return len(c.data) + commandOverhead }

func (c command) encode(dst []byte) []byte {
	dst = codec.AppendInt(codec.AppendInt(dst, c.seat), c.number)
	return codec.AppendBytes(dst, c.data)
}

func readCommand(in *codec.Reader, rules *Rules) command {
	return command{in.Int(rules.Seats - 1), in.Index(), in.Bytes(rules.CommandBytes - commandOverhead)}
}

// A record is one turn of the match, confirmed or guessed. Its encoding does
// not depend on any other record, so it is usable in whatever order it arrives.
type record struct {
	present, forced SeatSet
	flags           byte
	size            int    // of one input
	inputs          []byte // of every seat, end to end
	commands        []command
}

func newRecord(rules *Rules) record {
	return record{size: rules.InputSize, inputs: make([]byte, rules.Seats*rules.InputSize)}
}

func (r *Rules) allSeats() SeatSet { return 1<<uint(r.Seats) - 1 }

func (r *record) input(seat int) []byte {
	return r.inputs[seat*r.size : (seat+1)*r.size : (seat+1)*r.size]
}

// repeat makes r a turn in which nothing has changed since last.
func (r *record) repeat(last *record) {
	r.present, r.forced, r.flags, r.commands = last.present, last.forced, 0, r.commands[:0]
	copy(r.inputs, last.inputs)
}

// set gives seat an input of its own.
func (r *record) set(seat int, input []byte) {
	r.present |= 1 << seat
	r.forced &^= 1 << seat
	copy(r.input(seat), input)
}

// force makes seat's input, which is its previous one, a forced one.
func (r *record) force(seat int, buttons []byte) {
	r.forced |= 1 << seat
	input := r.input(seat)
	for i, mask := range buttons {
		input[i] &^= mask
	}
}

func (r *record) vacate(seat int) {
	r.present &^= 1 << seat
	r.forced &^= 1 << seat
	clear(r.input(seat))
}

// stepsLike reports whether the game would see no difference between r and
// other, two versions of one turn. Only a confirmed version has commands.
func (r *record) stepsLike(other *record) bool {
	return r.present == other.present && r.forced == other.forced &&
		(r.flags^other.flags)&^flagSnapshot == 0 &&
		len(r.commands) == len(other.commands) && bytes.Equal(r.inputs, other.inputs)
}

func (r *record) encode(dst []byte, rules *Rules) []byte {
	flags := len(dst)
	dst = append(dst, r.flags)
	if absent := rules.allSeats() &^ r.present; absent != 0 {
		dst[flags] |= hasAbsent
		dst = binary.AppendUvarint(dst, uint64(absent))
	}
	if r.forced != 0 {
		dst[flags] |= hasForced
		dst = binary.AppendUvarint(dst, uint64(r.forced))
	}
	for seat := range r.present.All() {
		dst = codec.AppendDelta(dst, nil, r.input(seat))
	}
	if len(r.commands) > 0 {
		dst[flags] |= hasCommands
		dst = codec.AppendInt(dst, len(r.commands))
		for _, c := range r.commands {
			dst = c.encode(dst)
		}
	}
	return dst
}

// decode reads a record whose commands point into in's message.
func (r *record) decode(in *codec.Reader, rules *Rules) {
	flags := in.Byte()
	r.present, r.forced, r.flags, r.commands = rules.allSeats(), 0, flags&turnFlags, r.commands[:0]
	if flags >= flagSnapshot<<1 {
		in.Fail()
	}
	if flags&hasAbsent != 0 {
		r.present &^= readSeats(in, r.present)
	}
	if flags&hasForced != 0 {
		r.forced = readSeats(in, r.present)
	}
	clear(r.inputs)
	for seat := range r.present.All() {
		codec.ReadDelta(in, r.input(seat))
	}
	if flags&hasCommands != 0 {
		for n := in.Int(in.Len()); n > 0 && in.Err() == nil; n-- {
			r.commands = append(r.commands, readCommand(in, rules))
		}
	}
}

// readSeats reads a subset of within.
func readSeats(in *codec.Reader, within SeatSet) SeatSet {
	seats := SeatSet(in.Uvarint())
	if seats&^within != 0 {
		in.Fail()
		return 0
	}
	return seats
}

// fill makes f the frame of one tick of r's turn, keeping f's Seed and memory.
// The seats in before were present in the previous turn.
func (r *record) fill(f *Frame, base timebase, tick int64, before SeatSet) {
	turn := base.turnOf(tick)
	first, last := tick == base.firstTick(turn), tick+1 == base.firstTick(turn+1)
	f.Tick, f.Commands, f.Events, f.Timing = Tick(tick), f.Commands[:0], f.Events[:0], Timing{}
	f.over = false
	f.Paused, f.Last = last && r.flags&flagPause != 0, last && r.flags&flagEnd != 0
	var joined, left SeatSet
	if first {
		joined, left = r.present&^before, before&^r.present
		for _, c := range r.commands {
			f.Commands = append(f.Commands, Command{c.seat, c.data})
		}
	}
	for seat := range f.Inputs {
		input := &f.Inputs[seat]
		input.Data, input.Joined, input.Left = r.input(seat), joined.Has(seat), left.Has(seat)
		switch {
		case r.forced.Has(seat):
			input.Status = Forced
		case r.present.Has(seat):
			input.Status = Present
		default:
			input.Status = Absent
		}
	}
}
