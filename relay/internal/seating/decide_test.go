package seating

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

var (
	now       = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	friday    = proto.Room{Name: "friday", ID: 1, Rules: lockstep.Rules{Seats: 6}.WithDefaults()}
	thisEpoch = lockstep.Epoch{Number: 2}
	lastEpoch = lockstep.Epoch{Number: 1}

	// In the room of the table below, seats 2 to 5 are free.
	ann    = proto.Place{ID: 20, Player: "ann", Subject: true, Seats: lockstep.Seats(0)} // connected for a minute, as client "ann"
	bob    = proto.Place{ID: 30, Player: "bob", Subject: true, Seats: lockstep.Seats(1)} // away since the last epoch
	left   = proto.Place{ID: 11, Player: "cy", Subject: true, Seats: lockstep.Seats(3, 4)}
	kicked = proto.Place{ID: 12, Player: "di", Subject: true, Seats: lockstep.Seats(5)}
	ousted = proto.Place{ID: 13, Player: "ed", Seats: lockstep.Seats(5)}
)

func newRoom() Room {
	roster := NewRoster(now, friday.Rules, proto.Roster{
		Members: []proto.Place{ann, bob},
		Departures: []proto.Departure{
			{Place: left, Cause: session.ErrClosed}, {Place: kicked, Cause: proto.ErrKicked}, {Place: ousted, Cause: proto.ErrReplaced},
		},
	}, func(lockstep.SeatSet) {})
	roster.byID(ann.ID).Connect(now.Add(-time.Minute), &Applicant{Hello: proto.Hello{Client: "ann", Attempt: 5}})
	return Room{Room: friday, Roster: roster, Epoch: thisEpoch, MaxSpectators: 1, Rebuilt: true, Reachable: func(*Member) bool { return true }}
}

// A login is what a test's client sends. Its room, client and attempt are optional.
type login struct {
	key    string
	token  *auth.Claims
	ticket *proto.Ticket
	hello  proto.Hello
}

func token(player string, seats ...int) *auth.Claims {
	return &auth.Claims{Player: player, Seats: seats}
}

func expiredToken(player string) *auth.Claims {
	return &auth.Claims{Player: player, Expires: now.Add(-time.Hour)}
}

func ticket(p proto.Place, epoch lockstep.Epoch) *proto.Ticket {
	return &proto.Ticket{Room: friday, Place: p, Epoch: epoch, Issued: now}
}

func (l login) identify(t *testing.T) (*Applicant, error) {
	tokenKey, err := auth.NewHS256Key("a", []byte(strings.Repeat("a", 32)))
	require.NoError(t, err)
	keys := Keys{Access: "key", Tokens: []auth.TokenKey{tokenKey}, Ticket: auth.TicketKey{1}}
	req, h := session.Request{Key: l.key}, l.hello
	h.Room = cmp.Or(h.Room, "friday")
	h.Client = cmp.Or(h.Client, "new")
	h.Attempt = cmp.Or(h.Attempt, 1)
	if l.ticket != nil {
		h.Ticket = l.ticket.Sign(keys.Ticket)
	}
	if l.token != nil {
		claims := *l.token
		claims.Room = "friday"
		claims.Expires = cmp.Or(claims.Expires, now.Add(time.Minute))
		req.Token, err = tokenKey.Sign(claims)
		require.NoError(t, err)
	}
	req.Hello = h.Encode()
	return Identify(now, keys, &req)
}

// outcome returns the code of a refusal, or else describes the decision.
func (l login) outcome(t *testing.T, room Room) string {
	a, err := l.identify(t)
	if err != nil {
		return string(proto.CodeOf(err))
	}
	before := room.Roster.Save()
	d, err := Decide(now, room, a)
	require.Equal(t, before, room.Roster.Save(), "deciding changes nothing")
	if err != nil {
		return string(proto.CodeOf(err))
	}
	if d.Verdict == Return {
		return "return as " + d.Member.Player
	}
	text := fmt.Sprint(map[Verdict]string{Reinstate: "reinstate ", Enrol: "enrol "}[d.Verdict], d.Place.Role, " ", d.Place.Seats)
	for _, m := range d.Evict {
		text += ", evict " + m.Player
	}
	return text
}

func TestWhoMayTakeASeat(t *testing.T) {
	type hello = proto.Hello
	var (
		resuming  = hello{Resuming: true}
		unheardOf = func(id uint64, seats ...int) *proto.Ticket {
			return ticket(proto.Place{ID: id, Seats: lockstep.Seats(seats...)}, lastEpoch)
		}
		annsOldTicket = &proto.Ticket{Room: friday, Place: ann, Epoch: lastEpoch, Issued: now.Add(-2 * time.Minute)}
		otherRoom     = &proto.Ticket{Room: proto.Room{Name: "friday", ID: 2, Rules: friday.Rules}, Place: left, Issued: now}

		annSilent  = func(r *Room) { r.Reachable = func(*Member) bool { return false } }
		contested  = func(r *Room) { r.Contested = true }
		unclaimed  = func(r *Room) { r.Roster.unclaimed = lockstep.Seats(2, 3, 4, 5) }
		rebuilding = func(r *Room) {
			unclaimed(r)
			r.Rebuilding = true
		}
		fromRecord = func(r *Room) { r.Rebuilding = true }
		watched    = func(r *Room) { r.Roster.add(proto.Place{ID: 40}) }
		justOpened = func(r *Room) {
			r.Roster = NewRoster(now, friday.Rules, proto.Roster{}, nil)
			r.Rebuilt = false
		}
	)
	for _, c := range []struct {
		name  string
		login login
		room  func(*Room)
		want  string
	}{
		{"no credential", login{}, nil, "bad-key"},
		{"a wrong key", login{key: "guess"}, nil, "bad-key"},
		{"the key", login{key: "key"}, nil, "enrol player [2]"},
		{"the key, for two", login{key: "key", hello: hello{LocalPlayers: 2}}, nil, "enrol player [2 3]"},
		{"the key, for too many", login{key: "key", hello: hello{LocalPlayers: 5}}, nil, "room-full"},
		{"the key, for a free seat", login{key: "key", hello: hello{Seats: []int{5}}}, nil, "enrol player [5]"},
		{"the key, for the seat of somebody away", login{key: "key", hello: hello{Seats: []int{1}}}, nil, "seat-taken"},
		{"the key, for no such seat", login{key: "key", hello: hello{Seats: []int{6}}}, nil, "bad-request"},
		{"the key, for another game", login{key: "key", hello: hello{Game: "chess"}}, nil, "rules-differ"},
		{"the key and a subject's name", login{key: "key", hello: hello{Player: "bob"}}, nil, "enrol player [2]"},
		{"the key, to watch", login{key: "key", hello: hello{Spectate: true}}, nil, "enrol spectator []"},
		{"the key, to watch with too many", login{key: "key", hello: hello{Spectate: true}}, watched, "room-full"},
		{"the key, to host a new room", login{key: "key", hello: hello{Host: true}}, justOpened, "enrol host [0]"},
		{"the key, to host too late", login{key: "key", hello: hello{Host: true}}, nil, "enrol player [2]"},
		{"the key, for unclaimed seats", login{key: "key"}, unclaimed, "room-full"},
		{"the key, during a rebuild", login{key: "key"}, rebuilding, "retry"},
		{"the key, during a rebuild from a record", login{key: "key"}, fromRecord, "enrol player [5]"},
		{"the key, for two, during a rebuild from a record", login{key: "key", hello: hello{LocalPlayers: 2}}, fromRecord, "enrol player [4 5]"},

		{"a token", login{token: token("zoe")}, nil, "enrol player [2]"},
		{"a token with seats", login{token: token("zoe", 3, 5)}, nil, "enrol player [3 5]"},
		{"a token with an unclaimed seat", login{token: token("zoe", 3)}, unclaimed, "enrol player [3]"},
		{"a token with another's seat", login{token: token("zoe", 1)}, nil, "seat-taken"},
		{"a token, for other seats", login{token: token("zoe", 3), hello: hello{Seats: []int{4}}}, nil, "forbidden"},
		{"a token, for more seats", login{token: token("zoe"), hello: hello{LocalPlayers: 2}}, nil, "forbidden"},
		{"a token, for another room", login{token: token("zoe"), hello: hello{Room: "monday"}}, nil, "forbidden"},
		{"a token, to host", login{token: token("zoe"), hello: hello{Host: true}}, justOpened, "enrol player [0]"},
		{"a host's token", login{token: &auth.Claims{Player: "zoe", Role: "host"}}, nil, "enrol host [2]"},
		{"a member's token", login{token: token("bob")}, nil, "return as bob"},
		{"a member's token with other seats", login{token: token("bob", 1, 2)}, nil, "enrol player [1 2], evict bob"},
		{"a kicked player's token", login{token: token("di")}, nil, "kicked"},
		{"an expired token", login{token: expiredToken("zoe")}, nil, "token-expired"},
		{"a member's expired token", login{token: expiredToken("bob")}, nil, "return as bob"},
		{"a member's expired token, to watch", login{token: expiredToken("bob"), hello: hello{Spectate: true}}, nil, "token-expired"},

		{"a ticket", login{ticket: ticket(bob, lastEpoch)}, nil, "return as bob"},
		{"a ticket and a wrong key", login{key: "guess", ticket: ticket(bob, lastEpoch)}, nil, "bad-key"},
		{"a ticket and a wrong key, resuming", login{key: "guess", ticket: ticket(bob, lastEpoch), hello: resuming}, nil, "return as bob"},
		{"a ticket, for other seats", login{key: "key", ticket: ticket(bob, lastEpoch), hello: hello{Seats: []int{4}}}, nil, "enrol player [4]"},
		{"a ticket and another's token", login{token: token("zoe"), ticket: ticket(bob, lastEpoch)}, nil, "enrol player [2]"},
		{"a ticket in use, in a new process", login{ticket: ticket(ann, thisEpoch)}, nil, "return as ann"},
		{"a ticket in use, resuming", login{ticket: ticket(ann, thisEpoch), hello: resuming}, nil, "replaced"},
		{"a ticket in silent use, resuming", login{ticket: ticket(ann, thisEpoch), hello: resuming}, annSilent, "replaced"},
		{"another epoch's older ticket in silent use", login{ticket: annsOldTicket, hello: resuming}, annSilent, "replaced"},
		{"another epoch's newer ticket in silent use", login{ticket: ticket(ann, lastEpoch), hello: resuming}, annSilent, "return as ann"},
		{"another epoch's newer ticket in use", login{ticket: ticket(ann, lastEpoch), hello: resuming}, nil, "replaced"},
		{"a ticket unheard of", login{ticket: unheardOf(25, 2)}, unclaimed, "reinstate player [2]"},
		{"a ticket later than the holder's", login{ticket: unheardOf(25, 0, 2)}, nil, "reinstate player [0 2], evict ann"},
		{"a ticket earlier than a holder's", login{ticket: unheardOf(25, 0, 1)}, nil, "bad-key"},
		{"a ticket to watch with too many", login{ticket: unheardOf(25), hello: hello{Spectate: true}}, watched, "bad-key"},
		{"a forgotten ticket of this epoch", login{ticket: ticket(proto.Place{ID: 25, Seats: 4}, thisEpoch)}, nil, "bad-key"},

		{"a void ticket", login{ticket: ticket(left, lastEpoch), hello: resuming}, nil, "bad-key"},
		{"a void ticket and the key", login{key: "key", ticket: ticket(left, lastEpoch)}, nil, "enrol player [3 4]"},
		{"a void ticket and the key, to watch", login{key: "key", ticket: ticket(left, lastEpoch), hello: hello{Resuming: true, Spectate: true}}, nil, "enrol spectator []"},
		{"a void ticket and a token for as many seats", login{token: &auth.Claims{Player: "cy", LocalPlayers: 2}, ticket: ticket(left, lastEpoch)}, nil, "enrol player [3 4]"},
		{"a void ticket and a token for fewer seats", login{token: token("cy"), ticket: ticket(left, lastEpoch)}, nil, "enrol player [2]"},
		{"a void ticket and a token for fewer seats, resuming", login{token: token("cy"), ticket: ticket(left, lastEpoch), hello: resuming}, nil, "enrol player [2]"},
		{"a void ticket and a token for other seats, resuming", login{token: token("cy", 2, 5), ticket: ticket(left, lastEpoch), hello: resuming}, nil, "enrol player [2 5]"},
		{"a void ticket and a token to watch, resuming", login{token: &auth.Claims{Player: "cy", Role: "spectator"}, ticket: ticket(left, lastEpoch), hello: resuming}, nil, "enrol spectator []"},
		{"a void ticket and another's token, resuming", login{token: token("zoe"), ticket: ticket(left, lastEpoch), hello: resuming}, nil, "enrol player [2]"},
		{"a void ticket whose seats are gone, resuming", login{key: "key", ticket: unheardOf(25, 0, 1), hello: resuming}, nil, "seat-taken"},
		{"a void ticket and an expired token", login{token: expiredToken("cy"), ticket: ticket(left, lastEpoch), hello: resuming}, nil, "token-expired"},
		{"a kicked ticket, resuming", login{key: "key", ticket: ticket(kicked, lastEpoch), hello: resuming}, nil, "kicked"},
		{"a replaced ticket, resuming", login{key: "key", ticket: ticket(ousted, lastEpoch), hello: resuming}, nil, "replaced"},
		{"another room's ticket", login{ticket: otherRoom}, nil, "bad-key"},
		{"another room's ticket and a token for fewer seats", login{token: token("cy"), ticket: otherRoom}, nil, "enrol player [2]"},
		{"another room's ticket, resuming", login{key: "key", ticket: otherRoom, hello: resuming}, nil, "room-closed"},
		{"a rival room's ticket", login{key: "key", ticket: otherRoom, hello: resuming}, contested, "retry"},

		{"a client that is still heard", login{key: "key", hello: hello{Client: "ann", Attempt: 6}}, nil, "still-connected"},
		{"a client that lost its connection", login{key: "key", hello: hello{Client: "ann", Attempt: 6}}, annSilent, "return as ann"},
		{"a client that has its connection", login{key: "key", hello: hello{Client: "ann", Attempt: 6, Connected: 5}}, annSilent, "still-connected"},
		{"a client's earlier login", login{key: "key", hello: hello{Client: "ann", Attempt: 4}}, annSilent, "still-connected"},
	} {
		t.Run(c.name, func(t *testing.T) {
			room := newRoom()
			if c.room != nil {
				c.room(&room)
			}
			assert.Equal(t, c.want, c.login.outcome(t, room))
		})
	}
}

// FuzzGrant checks that what a token's claims let through is a valid login.
func FuzzGrant(f *testing.F) {
	f.Add([]byte(`{"seats":4,"late":"wait"}`), "host", []byte{0, 2}, 0, 1)
	f.Fuzz(func(t *testing.T, rules []byte, role string, seats []byte, granted, asked int) {
		claims := auth.Claims{Room: "friday", Role: role, Rules: rules, LocalPlayers: granted}
		for _, seat := range seats {
			claims.Seats = append(claims.Seats, int(int8(seat)))
		}
		h := proto.Hello{LocalPlayers: asked}
		if g, err := grantOf(claims); err == nil && h.Validate() == nil && g.narrow(&h) == nil {
			require.NoError(t, h.Validate())
			require.LessOrEqual(t, h.SeatCount(), g.SeatCount())
		}
	})
}
