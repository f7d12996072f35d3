package visit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// passingNews is how long the page tells of something that needs no decision from the player.
const passingNews = 5 * time.Second

// A Presence says whether a seat has a player.
type Presence string

// A seat is free until somebody takes it, and again once they have left.
const (
	Free    Presence = "free"
	Present Presence = "present"
	CutOff  Presence = "cut off" // the relay keeps the seat for a while
)

// A Seat is a row of the room's table.
type Seat struct {
	Presence Presence `json:"presence"`
	Name     string   `json:"name"`
	Own      bool     `json:"own"`
	Path     string   `json:"path"`
	RTT      int64    `json:"rtt_ms"`
	Loss     float64  `json:"loss"`
}

func seatOf(number int, info lockstep.SeatInfo, own bool) Seat {
	seat := Seat{Presence: Free, Own: own}
	switch {
	case info.CutOff:
		seat.Presence = CutOff
	case info.Occupied:
		seat = Seat{Presence: Present, Own: own, Path: info.Path, RTT: info.RTT.Milliseconds(), Loss: info.Loss}
	default:
		return seat
	}
	seat.Name = cmp.Or(info.Name, fmt.Sprint("Player ", number+1))
	return seat
}

// A company follows who comes and goes in a room.
type company struct {
	room    string
	seats   []Seat
	changes []change // the latest of each seat
}

type change struct {
	at       time.Time
	sentence string
	lasting  bool // it is told until the seat changes again
}

func (c *company) observe(now time.Time, room string, status lockstep.Status, infos []lockstep.SeatInfo) {
	before := c.seats
	c.seats = make([]Seat, len(infos))
	ownSeatShown := false
	for i, info := range infos {
		c.seats[i] = seatOf(i, info, status.Seats.Has(i))
		ownSeatShown = ownSeatShown || c.seats[i].Own && info.Occupied
	}
	// Those who were in a room before the player are no news. Quick match may change the room.
	if room != c.room || len(before) != len(infos) {
		c.changes = make([]change, len(infos))
		before = c.seats
		c.room = ""
		if ownSeatShown {
			c.room = room
		}
	}
	for i, seat := range c.seats {
		if !seat.Own && seat.Presence != before[i].Presence {
			c.changes[i] = describe(now, before[i], seat, status.Phase)
		}
	}
}

func describe(now time.Time, was, is Seat, phase lockstep.Phase) change {
	// The isolates keep a name that is written from the right from reordering the sentence.
	name := "\u2068" + cmp.Or(is.Name, was.Name) + "\u2069"
	switch {
	case is.Presence == CutOff:
		return change{at: now, sentence: name + " is cut off, and may come back.", lasting: true}
	case is.Presence == Free:
		return change{at: now, sentence: name + " has left.", lasting: phase > lockstep.Lobby}
	case was.Presence == CutOff:
		return change{at: now, sentence: name + " is back."}
	}
	return change{at: now, sentence: name + " has joined."}
}

// news returns the latest change that is still worth telling, if any.
func (c *company) news(now time.Time) string {
	var latest change
	for _, ch := range c.changes {
		if (ch.lasting || now.Sub(ch.at) < passingNews) && ch.at.After(latest.at) {
			latest = ch
		}
	}
	return latest.sentence
}
