package main

import (
	"cmp"

	"github.com/golang-jwt/jwt/v5"

	"github.com/stepwire/stepwire/cmd/arena/internal/menu"
	"github.com/stepwire/stepwire/relay"
)

// findFlags say how to find a room.
type findFlags struct {
	Room   string `placeholder:"NAME" xor:"room" help:"The room to join or open, by its name or code."`
	Quick  bool   `xor:"room" help:"Join any open room with the same rules, or open one."`
	Create bool   `xor:"room" help:"Open a room under a fresh code, and show the code."`
	Join   string `placeholder:"CODE" xor:"room" help:"Join a room that is open, whatever its rules, and never open one."`
	Listed bool   `help:"If this opens the room, show it in 'arena rooms' and offer it to --quick."`
	Tag    string `placeholder:"TEXT" help:"Keep quick matches apart: players meet only those with the same tag."`
	Name   string `placeholder:"NAME" help:"What the other players call you."`
	Token  string `placeholder:"JWT" env:"ARENA_TOKEN" help:"A join token, for a relay that asks for one."`
}

// roomName is empty if the relay or the token is to choose.
func (f *findFlags) roomName() string { return cmp.Or(f.Room, f.Join) }

// findsRoom reports whether the flags say enough to join.
func (f *findFlags) findsRoom() bool {
	if f.roomName() != "" || f.Quick || f.Create {
		return true
	}
	// A token names the room, unless it has only grants. The relay judges it.
	claims := jwt.MapClaims{}
	_, _, unreadable := jwt.NewParser().ParseUnverified(f.Token, claims)
	return f.Token != "" && (unreadable != nil || claims["room"] != nil)
}

func (f *findFlags) apply(opts *relay.JoinOptions) {
	switch {
	case f.Quick:
		opts.Mode = relay.QuickMatch
	case f.Create:
		opts.Mode = relay.Create
	case f.Join != "":
		opts.Mode = relay.JoinOnly
	}
	opts.Room = f.roomName()
	opts.Listed = f.Listed
	opts.Tag = f.Tag
	opts.Player = f.Name
	opts.Token = f.Token
	if f.Listed && f.Name != "" {
		opts.Values = map[string]string{menu.HostValue: f.Name}
	}
}
