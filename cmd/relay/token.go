package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
	"github.com/stepwire/stepwire/lockstep"
)

type tokenCommand struct {
	settings.State
	Room          string            `placeholder:"NAME" help:"The room that the token opens. Required, unless there is a --grant."`
	Player        string            `required:"" placeholder:"NAME" help:"Who holds it. Only the same name can take their seat back."`
	Seat          []int             `placeholder:"K" help:"The seat, counted from 0. Repeat it for several local players. Default: any free seat."`
	Role          string            `enum:"player,host,spectator" default:"player" placeholder:"ROLE" help:"player (default), host or spectator."`
	Rules         *string           `placeholder:"JSON" help:"The rules that the room must have."`
	Grant         []auth.Grant      `enum:"quick,create,join,list,publish" placeholder:"WHAT" help:"What else it allows, any of: ${enum}."`
	Tag           string            `placeholder:"TEXT" help:"The only tag that it may use in quick match. Default: any."`
	TTL           time.Duration     `default:"10m" placeholder:"TIME" help:"How long it can be used to log in. A match outlasts it. Default: 10m."`
	TokenKey      settings.Path     `placeholder:"FILE" help:"Sign with this secret or Ed25519 private key, not the state directory's."`
	TokenAudience settings.Audience `placeholder:"NAME" help:"The \"aud\" claim, for a relay that was started with this flag."`
}

func (*tokenCommand) Help() string {
	return cli.Examples("relay token --room friday --player p1 --seat 0", "relay token --player p1 --grant quick,list")
}

// The most bytes that a relay admits in a room's or a player's name, and in a tag.
const (
	maxName = 128
	maxTag  = 64
)

// Validate refuses a token that no relay would admit.
func (c *tokenCommand) Validate() error {
	if c.TTL < time.Second {
		return errors.New("--ttl must be at least 1s")
	}
	seats, err := seatsUnder(c.Rules)
	if err != nil {
		return fmt.Errorf("--rules: %w", err)
	}
	switch {
	case c.Room == "" && len(c.Grant) == 0:
		return errors.New("give a --room, or a --grant such as quick")
	case c.Player == "":
		return errors.New("--player needs a name")
	}
	return cmp.Or(checkText("--room", c.Room, maxName), checkText("--player", c.Player, maxName), checkText("--tag", c.Tag, maxTag), c.checkSeats(seats))
}

// seatsUnder returns how many seats a room with the given rules, if any, can have.
func seatsUnder(text *string) (int, error) {
	if text == nil {
		return lockstep.MaxSeats, nil
	}
	if !json.Valid([]byte(*text)) {
		return 0, fmt.Errorf(`%q is not JSON; write it like '{"seats": 2, "input_size": 1}'`, *text)
	}
	var rules lockstep.Rules
	if err := json.Unmarshal([]byte(*text), &rules); err != nil {
		return 0, err
	}
	return rules.Seats, rules.Validate()
}

func checkText(flag, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s may have %d bytes, not %d", flag, limit, len(text))
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s %q must be UTF-8 without control characters", flag, text)
	}
	return nil
}

func (c *tokenCommand) checkSeats(seats int) error {
	for i, seat := range c.Seat {
		switch {
		case c.Role == "spectator":
			return errors.New("--seat: a spectator has no seat")
		case seat < 0 || seat >= seats:
			return fmt.Errorf("--seat %d is not from 0 to %d", seat, seats-1)
		case slices.Contains(c.Seat[:i], seat):
			return fmt.Errorf("--seat %d is given twice", seat)
		}
	}
	return nil
}

func (c *tokenCommand) Run(con *cli.Console) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	token, err := key.Sign(c.claims())
	if err != nil {
		return err
	}
	return con.Report(nil, func(w io.Writer) { fmt.Fprintln(w, token) })
}

func (c *tokenCommand) claims() auth.Claims {
	claims := auth.Claims{Room: c.Room, Player: c.Player, Seats: c.Seat, Role: c.Role, Grants: c.Grant, Tag: c.Tag, Expires: time.Now().Add(c.TTL)}
	if c.Rules != nil {
		claims.Rules = json.RawMessage(*c.Rules)
	}
	if c.TokenAudience != "" {
		claims.Audience = []string{string(c.TokenAudience)}
	}
	return claims
}

func (c *tokenCommand) key() (auth.TokenKey, error) {
	if c.TokenKey != "" {
		return keyfile.TokenKey(string(c.TokenKey))
	}
	dir, err := c.Dir()
	if err != nil {
		return auth.TokenKey{}, err
	}
	keys, err := dir.Keys()
	return keys.Token, err
}
