package relay

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/search"
	"github.com/stepwire/stepwire/session"
)

// A Mode says how a login chooses its room. A relay of the first release knows only
// JoinOrCreate, and refuses the others with session.ErrVersion.
type Mode string

const (
	// JoinOrCreate enters the named room, and opens it if it is not there.
	JoinOrCreate Mode = Mode(proto.JoinOrCreate)
	// JoinOnly enters the room of a name or a code, or fails with [ErrNoRoom].
	JoinOnly Mode = Mode(proto.JoinOnly)
	// Create opens the named room, or fails with [ErrRoomExists]. Without a name, the
	// relay makes a code of eight characters, which [Client.Room] returns.
	Create Mode = Mode(proto.Create)
	// QuickMatch enters a waiting room with the same Game, Rules, Policy and Tag, or opens
	// one. It looks among listed rooms and those that quick match opened. Until the first
	// match starts, the relay may move the player to a fuller room, and so to other seats.
	// If the relay is full or cannot reach its store, the Client keeps asking for
	// 2 minutes, or for Dial.Timeout if that is set.
	QuickMatch Mode = Mode(proto.QuickMatch)
)

// JoinOptions say which room to enter, and as what.
type JoinOptions struct {
	// Mode says how the room is chosen. By default, the first to name a room opens it.
	Mode Mode
	// Room is the room's name, of up to 128 bytes, or its code in either case. Extra
	// spaces and invisible marks in a name are ignored. A Token can supply the name.
	Room string
	// Rules must be the room's. Leave them zero to adopt those of a room that
	// exists, or of the Token.
	Rules lockstep.Rules
	// Game optionally names the game and its version. All in a room must agree.
	Game string
	// Player is the name that the others see. A Token's subject replaces it.
	Player string

	// Tag keeps quick matches apart, by a map or a league, say. It has up to 64 bytes.
	Tag string
	// Listed shows the room to [List] and offers it to quick match, if this login opens it.
	Listed bool
	// Values go with a Listed room: up to 8, of 512 bytes in all with their keys.
	Values map[string]string

	// Policy sets the room's lock and its limits on spectators and pauses, if this login
	// opens it. A relay of the first release refuses a policy with session.ErrVersion.
	Policy lockstep.Policy

	// Seats asks for particular seats, counted from 0.
	Seats []int
	// LocalPlayers asks for that many free seats. Zero means one.
	LocalPlayers int
	// Spectate asks for no seat.
	Spectate bool
	// Host asks for the host's role, which goes to whoever opens the room. When the host
	// goes, it passes to the longest-seated player who asked. With a Token for this very
	// room, the token's role decides instead.
	Host bool

	// Direct also sends inputs straight to the players who set it too, which makes
	// rollbacks shorter. They learn this machine's address.
	Direct bool

	// Token is a join token, which stands in for the URL's access key. If it is
	// empty, Dial.Token is used.
	Token string
	// Ticket takes back the place of an earlier process. One that is stale,
	// damaged or for something else is ignored.
	Ticket string
	// OnTicket is given each new ticket, to save. Join and Poll call it.
	OnTicket func(ticket string)

	// Reconnect is how long to look for a room whose relay was lost. Zero means 2
	// minutes, and a negative value not at all.
	Reconnect time.Duration
	// Dial sets up each connection, and its Timeout limits joining. The Client
	// supplies its Protocol and Hello.
	Dial session.DialOptions
}

// queueTimeout is how long quick match waits for a relay that is full or crowded, unless
// the Client is told otherwise.
const queueTimeout = 2 * time.Minute

// joinPoll is how often Join looks whether another login is due.
const joinPoll = 50 * time.Millisecond

// Join enters a room on the relay at url, or on the relay that it redirects to.
// ctx limits only the joining.
func Join(ctx context.Context, url string, opts JoinOptions) (*Client, error) {
	c, err := Connect(url, opts)
	if err != nil {
		return nil, err
	}
	pace := time.NewTicker(joinPoll)
	defer pace.Stop()
	for {
		if err := c.advance(nil); err != nil {
			return nil, err
		}
		if c.Joined() {
			return c, nil
		}
		select {
		case <-c.search.Ready(): // nobody else has the Client yet, so this needs no lock
		case <-pace.C:
		case <-ctx.Done():
			c.Abort()
			return nil, fmt.Errorf("relay: joining room %q: %w", opts.Room, context.Cause(ctx))
		}
	}
}

// Connect is [Join] without the wait, for a game loop that must not block and
// for virtual time. [Client.Poll] completes the login or returns its error, so
// the Client can go straight to lockstep.NewSession.
func Connect(url string, opts JoinOptions) (*Client, error) {
	invite, err := session.ParseURL(url)
	if err != nil {
		return nil, err
	}
	if err := opts.Policy.Validate(); err != nil {
		return nil, fmt.Errorf("%w%.0w", proto.Refuse(ErrBadRequest, "%v", err), err)
	}
	opts.Reconnect = cmp.Or(opts.Reconnect, 2*time.Minute)
	queueTime := cmp.Or(opts.Dial.Timeout, queueTimeout)
	opts.Dial.Timeout = cmp.Or(opts.Dial.Timeout, loginTimeout)
	opts.Dial.Protocol = proto.Name
	opts.Dial.Token = strings.TrimSpace(cmp.Or(opts.Token, opts.Dial.Token))
	h := proto.Hello{
		Mode: proto.Mode(opts.Mode), Room: strings.Trim(opts.Room, "\t\r\n"), Player: opts.Player, Game: opts.Game, Rules: opts.Rules,
		Seats: slices.Clone(opts.Seats), LocalPlayers: opts.LocalPlayers, Spectate: opts.Spectate, Host: opts.Host,
		Settings: proto.Settings{Listed: opts.Listed, Tag: opts.Tag, Values: maps.Clone(opts.Values), Policy: proto.PolicyOf(opts.Policy)},
		Client:   hex.EncodeToString(randomOf(opts.Dial.Network, 16)), OneThread: runtime.GOARCH == "wasm",
	}
	h.Needs = h.Features()
	if len(opts.Ticket) <= proto.MaxTicket {
		h.Ticket = opts.Ticket
	}
	if err := h.Validate(); err != nil {
		return nil, err
	}
	c := &Client{opts: opts, queueTime: queueTime, now: clockOf(opts.Dial.Network), hello: h, search: search.New(invite, opts.Dial)}
	if err := c.advance(nil); err != nil {
		return nil, err
	}
	return c, nil
}
