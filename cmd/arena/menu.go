package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/menu"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/relay"
)

const (
	listRefresh = 2 * time.Second
	menuRooms   = 50
)

// fromMenu lets the player find a match. The menu comes back for as long as they are
// refused, or leave before it starts.
func (c *playCommand) fromMenu(ctx context.Context, con *cli.Console) error {
	m := menu.New(c.seats())
	for {
		choice, err := c.choose(ctx, m)
		if err != nil || choice.Action == menu.Quit {
			return err
		}
		chosen := c.with(choice, m.Players)
		if choice.Action == menu.Offline {
			return chosen.offline(ctx, con)
		}
		fmt.Fprintln(con.Err, "joining…")
		end, err := chosen.stay(ctx, con, chosen.visit())
		over := end.report.Ticks > 0 || ctx.Err() != nil
		switch {
		case over && err != nil:
			return err
		case over:
			return chosen.conclude(con, end)
		case err != nil:
			m.Trouble = relay.Explain(err)
			fmt.Fprintln(con.Err, "arena:", cli.Printable(err.Error())) // for when the menu has gone
		}
	}
}

// with returns the command whose flags say what the player chose.
func (c *playCommand) with(choice menu.Choice, players int) *playCommand {
	chosen := *c
	chosen.Players = &players
	switch choice.Action {
	case menu.Quick:
		chosen.Quick = true
	case menu.Create, menu.CreateListed:
		chosen.Create = true
		chosen.Listed = c.Listed || choice.Action == menu.CreateListed
	case menu.Join, menu.Watch:
		chosen.Join = choice.Room
		chosen.Players = nil
		chosen.Spectate = c.Spectate || choice.Action == menu.Watch
	}
	return &chosen
}

// A roomList is the answer to one request for the listed rooms.
type roomList struct {
	rooms []relay.ListedRoom
	err   error
}

// choose shows the menu until the player makes a choice.
func (c *playCommand) choose(ctx context.Context, m *menu.Menu) (menu.Choice, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keys, lists := make(chan *tcell.EventKey), make(chan roomList)
	term, err := screen.OpenForKeys(stop, func(key *tcell.EventKey) { send(ctx, keys, key) })
	if err != nil {
		return menu.Choice{}, err
	}
	defer term.Close()
	defer stop() // first, since Close waits for a key that is being sent

	go c.watchRooms(ctx, lists)
	for {
		term.DrawPage(m.Page())
		select {
		case key := <-keys:
			if choice, made := m.Press(key); made {
				return choice, nil
			}
		case list := <-lists:
			m.SetRooms(list.rooms, list.err)
		case <-time.After(progressInterval): // the terminal may have changed its size
		case <-ctx.Done():
			return menu.Choice{Action: menu.Quit}, nil
		}
	}
}

// watchRooms sends arena's listed rooms, again and again until ctx ends.
func (c *playCommand) watchRooms(ctx context.Context, lists chan<- roomList) {
	for {
		page, err := relay.List(ctx, c.URL, relay.ListOptions{Limit: menuRooms, Token: c.Token})
		rooms := slices.DeleteFunc(page.Rooms, func(r relay.ListedRoom) bool { return r.Rules.InputSize != game.InputSize })
		send(ctx, lists, roomList{rooms, err})
		if pause(ctx, listRefresh) != nil {
			return
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}
