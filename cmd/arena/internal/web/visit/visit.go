// Package visit is the page's stay in a room on a real relay: how it asks for a place, and
// what it tells the player about the others. It needs no browser, so it is tested without one.
package visit

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// A Way is how the player finds a room.
type Way string

// The ways of the page's menu.
const (
	Quick  Way = "quick"  // any room that is waiting
	Create Way = "create" // a new room, under a fresh code
	Join   Way = "join"   // an open room, whatever its size
	Named  Way = "named"  // the room of a name, which is opened if need be
)

// A Request is what the player asked for. The page saves it with each new ticket and the
// room's name, and makes it again after a reload.
type Request struct {
	Invite  string        `json:"invite"`
	Way     Way           `json:"way"`
	Room    string        `json:"room"`
	Name    string        `json:"name"`
	Players int           `json:"players"`
	Ticks   lockstep.Tick `json:"ticks"`
	Direct  bool          `json:"direct"`
	Ticket  string        `json:"ticket"`
}

func (r Request) joinOptions() relay.JoinOptions {
	opts := relay.JoinOptions{Player: r.Name, Direct: r.Direct, Ticket: r.Ticket}
	rules := game.Rules(r.Players, lockstep.Deadline)
	switch {
	case r.Way == Quick: // the ticket knows the room
		opts.Mode, opts.Rules = relay.QuickMatch, rules
	case r.Way == Create && r.Room == "":
		opts.Mode, opts.Rules, opts.Host = relay.Create, rules, true
	case r.Way == Named:
		opts.Room, opts.Rules = r.Room, rules
	default: // a mistyped code must not open a room in which the player waits alone
		opts.Mode, opts.Room = relay.JoinOnly, r.Room
	}
	return opts
}

// Options are what a Visit needs from the page.
type Options struct {
	Controls player.Controls
	Dial     session.DialOptions
	// Save is given a request that takes this seat back, whenever there is a newer one.
	Save func(Request)
}

// A Visit is not safe for concurrent use, but for Close.
type Visit struct {
	*player.Player
	request Request
	company company
}

// Begin starts to join. It does not wait, so a refusal comes from [Visit.Update].
func Begin(request Request, opts Options) (*Visit, error) {
	join := request.joinOptions()
	join.Dial = opts.Dial
	p, err := player.Connect(request.Invite, player.Options{
		Join: join, Controls: opts.Controls, Ticks: request.Ticks,
		OnTicket: func(room string, _ int, ticket string) {
			again := request
			again.Room = room
			again.Ticket = ticket
			opts.Save(again)
		},
	})
	if err != nil {
		return nil, err
	}
	return &Visit{Player: p, request: request}, nil
}

// Update advances the match. An error is final.
func (v *Visit) Update(now time.Time) error {
	if _, err := v.Player.Update(now); err != nil {
		return err
	}
	v.company.observe(now, v.Room(), v.Status(), v.Seats())
	return nil
}

// A Summary is what the page shows beside the pitch.
type Summary struct {
	Code       string `json:"code"` // or name; empty until the relay has given a place
	Waiting    bool   `json:"waiting"`
	CanStart   bool   `json:"can_start"`
	Seats      []Seat `json:"seats"`
	News       string `json:"news"`
	BotCommand string `json:"bot_command"`
}

// Summary returns how the room stood at the last update.
func (v *Visit) Summary(now time.Time) Summary {
	status := v.Status()
	return Summary{
		Code:       v.Room(),
		Waiting:    status.Phase <= lockstep.Lobby,
		CanStart:   status.Phase == lockstep.Lobby && status.Role == lockstep.Host,
		Seats:      v.company.seats,
		News:       v.company.news(now),
		BotCommand: botCommand(v.request.Invite, v.Room(), v.request.Ticks),
	}
}

// botCommand returns a line for a shell, which adds a bot to a room.
func botCommand(invite, room string, ticks lockstep.Tick) string {
	command := fmt.Sprintf("go run ./cmd/arena bot %s --join=%s", shellWord(strings.TrimSpace(invite)), shellWord(room))
	if ticks > 0 {
		command += fmt.Sprint(" --ticks=", ticks)
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w%+./:@-]+$`)

// shellWord quotes text if a shell would act on it. A room's name can come from a stranger's link.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
