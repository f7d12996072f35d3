package relay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

func TestACodeIsFoundHoweverItIsTyped(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		code := w.join(a.url(), relay.JoinOptions{Mode: relay.Create, Rules: lockstep.Rules{Seats: 8}}).Room()
		assert.Regexp(t, "^[2-9B-Z]{8}$", code)
		lower := strings.ToLower(code)
		for _, typed := range []string{code, lower, lower[:4] + "-" + code[4:], " " + lower[:4] + " " + lower[4:] + "\r\n"} {
			assert.Equal(t, code, w.join(b.url(), relay.JoinOptions{Mode: relay.JoinOnly, Room: typed}).Room())
		}
		assert.Equal(t, code, w.join(b.url(), relay.JoinOptions{Room: lower, Rules: lockstep.Rules{Seats: 8}}).Room())
		assert.NotEqual(t, code, w.join(b.url(), relay.JoinOptions{Mode: relay.Create, Rules: duel}).Room())
	})
}

func TestCreateOnlyAndJoinOnly(t *testing.T) {
	aloneAndInACluster(t, func(_ *testing.T, w *world, a, b *node) {
		join := relay.JoinOptions{Mode: relay.JoinOnly, Room: "friday", Rules: duel}
		create := relay.JoinOptions{Mode: relay.Create, Room: "friday", Rules: duel}
		w.refused(a.url(), join, relay.ErrNoRoom, `there is no room "friday" (no-room)`)
		host := w.join(a.url(), create)
		w.refused(b.url(), create, relay.ErrRoomExists, `"friday" already`)
		guest := w.join(b.url(), join)
		w.playOn(5*time.Second, host, guest)

		a.restart()
		w.playOn(10*time.Second, host, guest)
		w.refused(b.url(), create, relay.ErrRoomExists, `"friday" already`)
		host.host.Crash()
		create.Ticket = host.saved
		w.playOn(10*time.Second, w.join(b.url(), create), guest)
	})
}

func TestNamesThatLookTheSameOpenOneRoom(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		rules := lockstep.Rules{Seats: 8}
		for i, typed := range []string{"le cafe\u0301 ", "le café", "\ufeff le\u00a0 café\u200b", "le café\n"} {
			assert.Equal(t, "le café", w.join([]*node{a, b}[i%2].url(), relay.JoinOptions{Room: typed, Rules: rules}).Room())
		}
		for _, other := range []string{"Le café", "le cafe", "bcdf2345"} {
			assert.Equal(t, other, w.join(a.url(), relay.JoinOptions{Room: other, Rules: rules}).Room())
		}
	})
}

func TestARoomOfTheFirstReleaseKeepsItsSpelling(t *testing.T) {
	for _, spellings := range [][2]string{{"friday ", "friday "}, {"cafe\u0301", "café"}} {
		old, typed := spellings[0], spellings[1]
		aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
			ticket := proto.Ticket{
				Room: proto.Room{Name: old, ID: 7, Rules: duel.WithDefaults()}, Place: proto.Place{ID: 1, Seats: 1},
				Epoch: lockstep.Epoch{Number: 1, Relay: 1}, Issued: w.Now(),
			}.Sign(a.opts.TicketKey)
			assert.Equal(t, old, w.join(a.url(), relay.JoinOptions{Room: old, Ticket: ticket}).Room())
			w.Run(3 * time.Second)
			assert.Equal(t, old, w.join(b.url(), relay.JoinOptions{Room: typed, Rules: duel}).Room())
		})
	}
}

func TestATokenOpensItsRoomInAnySpelling(t *testing.T) {
	w := newWorld(t, 1)
	url := w.tokenRelay().url()
	ann := w.join(url, relay.JoinOptions{Room: "café", Rules: duel, Token: w.token(auth.Claims{Room: "cafe\u0301 ", Player: "ann"})})
	bob := w.join(url, relay.JoinOptions{Rules: duel, Token: w.token(auth.Claims{Room: "café", Player: "bob"})})
	w.playOn(5*time.Second, ann, bob)
}

func TestBadRequestsForARoomAreRefusedWithTheirCause(t *testing.T) {
	type opts = relay.JoinOptions
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	nine := map[string]string{"1": "", "2": "", "3": "", "4": "", "5": "", "6": "", "7": "", "8": "", "9": ""}
	for _, c := range []struct {
		opts
		cause string
	}{
		{opts{Mode: relay.QuickMatch}, "needs rules"},
		{opts{Mode: relay.Create, Room: "friday"}, "needs rules"},
		{opts{Mode: relay.JoinOnly}, "names no room"},
		{opts{Mode: "best", Rules: duel}, `no mode "best"`},
		{opts{Mode: relay.JoinOnly, Room: strings.Repeat("B", 129)}, "129 bytes"},
		{opts{Mode: relay.QuickMatch, Rules: duel, Room: "friday"}, "chooses the room"},
		{opts{Mode: relay.QuickMatch, Rules: duel, Spectate: true}, "a spectator must name a room"},
		{opts{Mode: relay.QuickMatch, Rules: duel, Seats: []int{1}}, "any free seats"},
		{opts{Mode: relay.QuickMatch, Rules: duel, LocalPlayers: 3}, "3 local players"},
		{opts{Mode: relay.QuickMatch, Rules: duel, Tag: strings.Repeat("x", 65)}, "the tag has 65 bytes"},
		{opts{Mode: relay.QuickMatch, Rules: duel, Tag: "\xff"}, "must be UTF-8"},
		{opts{Mode: relay.Create, Rules: duel, Values: map[string]string{"map": "x"}}, "only a listed room"},
		{opts{Mode: relay.Create, Rules: duel, Listed: true, Values: nine}, "9 values"},
		{opts{Mode: relay.Create, Rules: duel, Listed: true, Values: map[string]string{"map": strings.Repeat("x", 510)}}, "513 bytes"},
		{opts{Mode: relay.Create, Rules: duel, Listed: true, Values: map[string]string{"map": "\x1b[2J"}}, "control characters"},
	} {
		w.refused(url, c.opts, relay.ErrBadRequest, c.cause)
	}
}
