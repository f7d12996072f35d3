package wire

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// MaxSeats is the most seats in a room.
const MaxSeats = 64

// Seats has bit k set if it holds seat k.
type Seats uint64

// Has reports whether seat is in the set.
func (s Seats) Has(seat int) bool { return s>>uint(seat)&1 != 0 }

// Len returns the number of seats in the set.
func (s Seats) Len() int { return bits.OnesCount64(uint64(s)) }

// First returns the lowest seat in the set, or -1 if it is empty.
func (s Seats) First() int {
	if s == 0 {
		return -1
	}
	return bits.TrailingZeros64(uint64(s))
}

// All yields the seats in rising order.
func (s Seats) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(uint64(rest))) {
				return
			}
		}
	}
}

func appendSeats(dst []byte, s Seats) []byte { return binary.AppendUvarint(dst, uint64(s)) }

// parseSubset reads a set that must lie within another.
func parseSubset(in *codec.Reader, within Seats) Seats {
	seats := Seats(in.Uvarint())
	if seats&^within != 0 {
		in.Fail()
		return 0
	}
	return seats
}

// A Role says what a member may do.
type Role uint8

// The roles.
const (
	Player Role = iota
	Host
	Spectator
	Referee
)

func parseRole(in *codec.Reader) Role { return Role(in.Int(int(Referee))) }

// GivesOrders reports whether the room does at once what a member in this role asks.
func (r Role) GivesOrders() bool { return r == Host || r == Referee }

// May reports whether a member in this role may make a request.
func (r Role) May(v Verb) bool {
	switch r {
	case Host, Referee:
		return true
	case Player:
		return v != VerbStart && v != VerbKick
	}
	return false
}
