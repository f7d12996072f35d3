package relay_test

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

func tokenKey(t testing.TB) auth.TokenKey {
	key, err := auth.NewHS256Key("a", []byte(strings.Repeat("a", 32)))
	require.NoError(t, err)
	return key
}

// token mints a token for a minute in room friday, under the key "a".
func (w *world) token(c auth.Claims) string {
	c.Room, c.Expires = cmp.Or(c.Room, "friday"), w.Now().Add(time.Minute)
	token, err := tokenKey(w.t).Sign(c)
	require.NoError(w.t, err)
	return token
}

func (w *world) tokenRelay() *node {
	return w.relay(relay.Options{TokensOnly: true, TokenKeys: []auth.TokenKey{tokenKey(w.t)}})
}

var quadJSON = json.RawMessage(`{"seats":4,"input_size":2}`)

func TestNobodyGetsInWithoutTheKeyOrAToken(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	opts := relay.JoinOptions{Room: "friday", Rules: duel}
	opts.Ticket = w.join(n.url(), opts).saved

	url := n.URL()
	url.Key = "guess"
	w.refused(url.String(), opts, session.ErrBadKey, "access key is wrong")
	url.Key, opts.Ticket = "", ""
	w.refused(url.String(), opts, session.ErrBadKey, "no access key")
	opts.Token = w.token(auth.Claims{Player: "ann"})
	w.refused(url.String(), opts, relay.ErrBadToken, "no HS256 key")
	assert.Equal(t, map[session.Code]uint64{session.ErrBadKey: 2, relay.ErrBadToken: 1}, n.Stats().Refusals)

	strict := w.tokenRelay()
	url = strict.URL()
	assert.Empty(t, url.Key)
	url.Key = "key"
	w.refused(url.String(), relay.JoinOptions{Room: "friday", Rules: duel}, session.ErrBadKey, "token only")
}

func TestTokenSuppliesRoomPlayerSeatsRoleAndRules(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	ann := w.join(n.url(), relay.JoinOptions{
		Player: "mallory", Token: w.token(auth.Claims{Player: "ann", Seats: []int{1, 3}, Role: "host", Rules: quadJSON}),
	})
	w.join(n.url(), relay.JoinOptions{Host: true, Token: w.token(auth.Claims{Player: "bob"})})
	w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "cy", Role: "spectator"})})

	assert.Equal(t, "friday", ann.Room())
	assert.Empty(t, quad.Diff(ann.Rules()))
	assert.Equal(t, []string{"bob [0] player", "ann [1 3] host", "cy [] spectator"}, roster(n))
}

func TestTokenGrantsNoMoreThanItSays(t *testing.T) {
	w := newWorld(t, 1)
	url := w.tokenRelay().url()
	seated := w.token(auth.Claims{Player: "ann", Seats: []int{1}, Rules: quadJSON})
	watching := w.token(auth.Claims{Player: "ann", Role: "spectator", Rules: quadJSON})
	w.refused(url, relay.JoinOptions{Token: seated, Room: "monday"}, relay.ErrForbidden, `for room "friday"`)
	w.refused(url, relay.JoinOptions{Token: seated, Seats: []int{0}}, relay.ErrForbidden, "for seats [1]")
	w.refused(url, relay.JoinOptions{Token: seated, LocalPlayers: 2}, relay.ErrForbidden, "grants 1 seats")
	w.refused(url, relay.JoinOptions{Token: seated, Rules: duel}, relay.ErrRulesDiffer, "Seats is 4, not 2")
	w.refused(url, relay.JoinOptions{Token: watching, Seats: []int{0}}, relay.ErrForbidden, "grants 0 seats")

	for reason, claims := range map[string]auth.Claims{
		`"role" is "referee"`: {Role: "referee"},
		`unknown field "sets`: {Rules: json.RawMessage(`{"seats":2,"sets":3}`)},
		"TickRate":            {Rules: json.RawMessage(`{"seats":2,"tick_rate":1}`)},
		"no seat -1":          {Seats: []int{-1}},
	} {
		claims.Player = "ann"
		w.refused(url, relay.JoinOptions{Token: w.token(claims), Rules: duel}, relay.ErrBadToken, reason)
	}
}

func TestExpiryGatesOnlyTheFirstLogin(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	annToken, lateToken := w.token(auth.Claims{Player: "ann", Rules: quadJSON}), w.token(auth.Claims{Player: "bob"})
	elsewhere := w.token(auth.Claims{Player: "ann", Room: "monday", Rules: quadJSON})
	first := w.join(n.url(), relay.JoinOptions{Token: annToken})
	w.Run(time.Minute)

	w.refused(n.url(), relay.JoinOptions{Token: lateToken}, relay.ErrTokenExpired, "get a new one")
	w.refused(n.url(), relay.JoinOptions{Token: elsewhere}, relay.ErrTokenExpired, "get a new one")
	second := w.join(n.url(), relay.JoinOptions{Token: annToken})
	first.fails(time.Second, lockstep.ErrReplaced)
	assert.Equal(t, []string{"ann [0] player"}, roster(n))

	n.restart()
	w.await(5*time.Second, "the ticket to bring ann back", func() bool { return second.Stats().Reconnects == 1 })
}

func TestNobodyTakesTheSeatOfAnotherSubject(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	ann := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "ann", Rules: quadJSON})})
	ann.host.Crash()
	w.Run(40 * time.Second)
	bob := relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob", Seats: []int{0}}), Ticket: ann.saved}
	w.refused(n.url(), bob, relay.ErrSeatTaken, "seat 0")
}

func TestSubjectHasOnePlaceInARoom(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	token := w.token(auth.Claims{Player: "ann", Rules: quadJSON})
	first := w.join(n.url(), relay.JoinOptions{Token: token})
	w.join(n.url(), relay.JoinOptions{Token: token, Seats: []int{2}})
	first.fails(time.Second, lockstep.ErrReplaced)
	assert.Equal(t, []string{"ann [2] player"}, roster(n))
}

func TestTokenKeysRotateWithoutUnseatingAnybody(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	ann := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "ann", Rules: quadJSON})})

	next, err := auth.NewEdDSAKey("b", ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	n.opts.TokenKeys = []auth.TokenKey{next}
	n.SetTokenKeys(n.opts.TokenKeys)
	w.refused(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob"})}, relay.ErrBadToken, `the id "a"`)
	token, err := next.Sign(auth.Claims{Room: "friday", Player: "bob", Expires: w.Now().Add(time.Minute)})
	require.NoError(t, err)
	w.join(n.url(), relay.JoinOptions{Token: token})

	n.restart()
	w.await(5*time.Second, "ann to return", func() bool { return ann.Stats().Reconnects == 1 })
}

func TestKickedPlayerStaysOut(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	ann := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "ann", Role: "host", Rules: quadJSON})})
	token := w.token(auth.Claims{Player: "bob"})
	bob := w.join(n.url(), relay.JoinOptions{Token: token})
	w.Run(time.Second)

	require.NoError(t, ann.session.Kick(1))
	bob.fails(time.Second, lockstep.ErrKicked)
	w.refused(n.url(), relay.JoinOptions{Token: token, Ticket: bob.saved}, lockstep.ErrKicked, `"bob" was removed`)
	w.refused(n.url(), relay.JoinOptions{Ticket: bob.saved}, session.ErrBadKey, "token only")
	assert.Equal(t, lockstep.Seats(1), w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "cy"})}).Seats())
}
