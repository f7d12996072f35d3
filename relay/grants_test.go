package relay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
)

// granted mints a token for a minute and for no room.
func (w *world) granted(player string, grants ...auth.Grant) string {
	token, err := tokenKey(w.t).Sign(auth.Claims{Player: player, Grants: grants, Expires: w.Now().Add(time.Minute)})
	require.NoError(w.t, err)
	return token
}

func TestATokenForOneRoomGainsNothing(t *testing.T) {
	w := newWorld(t, 1)
	url := w.tokenRelay().url()
	code := w.join(url, relay.JoinOptions{Mode: relay.Create, Rules: duel, Listed: true, Token: w.granted("bob", auth.GrantCreate, auth.GrantPublish)}).Room()
	token := w.token(auth.Claims{Player: "ann"})
	for cause, opts := range map[string]relay.JoinOptions{
		`grant "quick"`:   {Mode: relay.QuickMatch},
		`grant "create"`:  {Mode: relay.Create},
		`grant "publish"`: {Listed: true},
		`not "` + code:    {Mode: relay.JoinOnly, Room: code},
		`not "monday"`:    {Mode: relay.Create, Room: "monday"},
	} {
		opts.Rules, opts.Token = duel, token
		w.refused(url, opts, relay.ErrForbidden, cause)
	}
	_, _, err := w.page(w.host("browser"), url, relay.ListOptions{Token: token})
	assert.ErrorIs(t, err, relay.ErrForbidden)
}

func TestEachGrantOpensOneDoor(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	w.join(n.url(), relay.JoinOptions{Rules: trio, Token: w.token(auth.Claims{Player: "dot"})})
	w.join(n.url(), relay.JoinOptions{Rules: trio, Listed: true, Token: w.token(auth.Claims{Room: "den", Player: "eve", Grants: []auth.Grant{auth.GrantPublish}})})
	host := w.join(n.url(), relay.JoinOptions{Mode: relay.Create, Rules: duel, Host: true, Token: w.granted("ann", auth.GrantCreate)})
	joiner := w.granted("bob", auth.GrantJoin, "a later grant")
	guest := w.join(n.url(), relay.JoinOptions{Room: strings.ToLower(host.Room()), Host: true, Token: joiner})
	w.playOn(5*time.Second, host, guest)
	assert.Equal(t, lockstep.Host, host.status.Role)
	assert.Equal(t, lockstep.Player, guest.status.Role)

	w.join(n.url(), relay.JoinOptions{Mode: relay.JoinOnly, Room: "den", Token: joiner})
	w.refused(n.url(), relay.JoinOptions{Room: "friday", Rules: trio, Token: joiner}, relay.ErrNoRoom, "friday")
	w.refused(n.url(), relay.JoinOptions{Room: "monday", Rules: trio, Token: joiner}, relay.ErrNoRoom, "monday")
	w.refused(n.url(), relay.JoinOptions{Room: "den", Token: w.granted("cy", auth.GrantQuick, auth.GrantList)}, relay.ErrForbidden, `grant "join"`)
	w.refused(n.url(), relay.JoinOptions{Mode: relay.Create, Room: "monday", Rules: duel, Token: w.granted("cy", auth.GrantCreate)}, relay.ErrForbidden, "leave the name")
	assert.Len(t, w.list(n.url(), relay.ListOptions{Token: w.granted("cy", auth.GrantList)}), 1)

	w.Run(2 * time.Minute)
	n.restart()
	w.playOn(10*time.Second, host, guest) // whose tokens have expired
	w.refused(n.url(), relay.JoinOptions{Room: "monday", Token: joiner}, relay.ErrTokenExpired, "expired")
}

func TestABackendChoosesWhoIsMatchedByTheTag(t *testing.T) {
	w := newWorld(t, 1)
	url := w.tokenRelay().url()
	league := func(player, tag string) relay.JoinOptions {
		claims := auth.Claims{Player: player, Role: "host", Seats: []int{3}, Rules: quadJSON, Tag: tag, Grants: []auth.Grant{auth.GrantQuick}}
		return relay.JoinOptions{Mode: relay.QuickMatch, Token: w.token(claims)}
	}
	ann, bob, cy := w.join(url, league("ann", "gold")), w.join(url, league("bob", "bronze")), w.join(url, league("cy", "gold"))
	assert.Equal(t, ann.Room(), cy.Room())
	assert.NotEqual(t, ann.Room(), bob.Room())
	w.Run(time.Second)
	assert.Equal(t, lockstep.Player, ann.status.Role, "the role is for the token's own room")

	cheat := league("dot", "gold")
	cheat.Tag = "bronze"
	w.refused(url, cheat, relay.ErrForbidden, `the tag "gold"`)
	greedy := league("dot", "gold")
	greedy.LocalPlayers = 2
	w.refused(url, greedy, relay.ErrForbidden, "grants 1 seats")
	late := league("dot", "gold")
	w.Run(2 * time.Minute)
	w.refused(url, late, relay.ErrTokenExpired, "expired")
}

// forge logs in with a hello that no Client would send, and returns how that ended.
func (w *world) forge(url, token string, h proto.Hello) error {
	h.Client = "forger"
	h.Attempt = 1
	conn, err := session.Connect(url, session.DialOptions{
		Options: session.Options{Protocol: proto.Name, Network: simnet.On(w.host("forger"))}, Token: token, Hello: h.Encode(),
	})
	require.NoError(w.t, err)
	w.Run(time.Second)
	return conn.Err()
}

func TestAGuestCannotComeBackAsTheRoomsCreator(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	code := w.join(n.url(), relay.JoinOptions{Mode: relay.Create, Rules: trio, Host: true, Token: w.granted("ann", auth.GrantCreate)}).Room()
	token := w.token(auth.Claims{Player: "bob", Role: "host", Grants: []auth.Grant{auth.GrantCreate, auth.GrantJoin}})
	guest := w.join(n.url(), relay.JoinOptions{Room: code, Token: token})
	w.Run(time.Second)
	guest.leave()

	require.NoError(t, w.forge(n.url(), token, proto.Hello{Mode: proto.Create, Room: code, Resuming: true, Ticket: guest.saved}))
	members := n.Rooms()[0].Members
	require.Len(t, members, 2)
	assert.Equal(t, lockstep.Host, members[0].Role)
	assert.Equal(t, lockstep.Player, members[1].Role)
}

func TestAGrantAndAVoidTicketDoNotOpenABackendsRoom(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	w.hostRoom(n)
	bob := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob"})})
	w.Run(time.Second)
	bob.leave()

	again := proto.Hello{Mode: proto.QuickMatch, Room: "friday", Resuming: true, Ticket: bob.saved}
	assert.ErrorIs(t, w.forge(n.url(), w.granted("cy", auth.GrantQuick), again), relay.ErrNoRoom)
}

// Such a login would otherwise lead a party, and its refusal be everybody's.
func TestALoginThatResumesMustNameItsRoom(t *testing.T) {
	w := newWorld(t, 1)
	err := w.forge(w.relay(relay.Options{}).url(), "", proto.Hello{Mode: proto.QuickMatch, Rules: duel, Resuming: true})
	assert.ErrorIs(t, err, relay.ErrBadRequest)
}
