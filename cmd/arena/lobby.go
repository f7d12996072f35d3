package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/lockstep"
)

const lobbyRow = "%4v  %-6v  %v  %-9v  %-9v %7v %5v"

// lobbyPage shows who is in a room that has yet to start, and how each is connected.
func lobbyPage(room, notice string, status lockstep.Status, seats []lockstep.SeatInfo) screen.Page {
	page := screen.Page{Title: "arena · lobby", Help: "Q leave", Lines: []screen.Line{
		{Text: "Room " + room, Look: screen.Strong},
		{Text: "Friends choose \"Join by code or name\", and type that.", Look: screen.Faint},
		{},
		{Text: notice},
		{},
		{Text: fmt.Sprintf(lobbyRow, "seat", "team", screen.Cell("player", 20), "state", "path", "rtt", "loss"), Look: screen.Faint},
	}}
	if room == "" { // quick match is moving the player
		page.Lines[0].Text = "Looking for a room"
	}
	if status.Role == lockstep.Host {
		page.Help = "space start without the others   " + page.Help
	}
	for i, seat := range seats {
		line := screen.Line{Look: screen.Faint}
		name, state := "", "free"
		if seat.Occupied || seat.CutOff {
			line.Look = screen.Plain
			name, state = nameOf(i, seat), "ready"
		}
		if status.Seats.Has(i) {
			line.Look = screen.Strong
			name = "you: " + name
		}
		if seat.CutOff {
			line.Look = screen.Alarm
			state = "cut off"
		}
		path, rtt, loss := connectionCells(seat)
		line.Text = fmt.Sprintf(lobbyRow, i, game.TeamOf(i), screen.Cell(name, 20), state, path, rtt, loss)
		page.Lines = append(page.Lines, line)
	}
	return page
}

func nameOf(number int, seat lockstep.SeatInfo) string {
	name := cmp.Or(seat.Name, fmt.Sprint("player ", number))
	if seat.Role == lockstep.Host {
		name += " (host)"
	}
	return name
}

// connectionCells are blank for a seat of which the relay reports nothing.
func connectionCells(seat lockstep.SeatInfo) (path, rtt, loss string) {
	if !seat.Connected() || seat.Path == "" {
		return "", "", ""
	}
	return seat.Path, fmt.Sprintf("%d ms", seat.RTT.Round(time.Millisecond).Milliseconds()), fmt.Sprintf("%.0f%%", 100*seat.Loss)
}

// othersReadout returns a row of the readout for each other player, as the relay sees them.
func othersReadout(own lockstep.SeatSet, seats []lockstep.SeatInfo) (rows []string) {
	for i, seat := range seats {
		if own.Has(i) || !seat.Occupied && !seat.CutOff {
			continue
		}
		path, rtt, loss := connectionCells(seat)
		if seat.CutOff {
			path = "cut off"
		}
		rows = append(rows, fmt.Sprintf(othersRow, i, path, rtt, loss, screen.Cell(nameOf(i, seat), 40)))
	}
	return rows
}
