package relay_test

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
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// askForPage makes the login of relay.List, which would block virtual time.
func askForPage(host *netsim.Host, url string, opts relay.ListOptions) (*session.Conn, error) {
	dial := session.DialOptions{Options: session.Options{Protocol: proto.Name, Network: simnet.On(host)}, Token: opts.Token}
	dial.Hello = proto.Hello{Game: opts.Game, List: &proto.PageRequest{After: opts.After, Limit: opts.Limit}}.Encode()
	return session.Connect(url, dial)
}

func (w *world) page(from *netsim.Host, url string, opts relay.ListOptions) (rooms []proto.Listing, next string, err error) {
	conn, err := askForPage(from, url, opts)
	require.NoError(w.t, err)
	w.await(15*time.Second, "the page", func() bool { return conn.Err() != nil })
	return proto.ParsePage(conn.Err())
}

// list fetches every page, and describes each room.
func (w *world) list(url string, opts relay.ListOptions) (described []string) {
	w.t.Helper()
	from := w.host("browser")
	for {
		rooms, next, err := w.page(from, url, opts)
		require.NoError(w.t, err)
		require.LessOrEqual(w.t, len(rooms), cmp.Or(opts.Limit, 20))
		for _, r := range rooms {
			described = append(described, fmt.Sprintf("%s %d/%d %v %v", r.Name, r.Free, r.Rules.Seats, r.Phase, r.Values))
		}
		if next == "" {
			return described
		}
		opts.After = next
	}
}

// realCluster starts relays on loopback.
func realCluster(t *testing.T, size int, shared store.Store) (servers []*relay.Server) {
	for range size {
		s, err := relay.Listen("127.0.0.1:0", relay.Options{AccessKey: "key", TicketKey: auth.TicketKey{1}, Store: shared})
		require.NoError(t, err)
		t.Cleanup(s.Abort)
		servers = append(servers, s)
	}
	return servers
}

func TestAListFollowsItsRoomsAndShowsNoOthers(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		tug := relay.ListOptions{Game: "tug", Limit: 1}
		den := w.join(a.url(), relay.JoinOptions{Room: "den", Game: "tug", Rules: duel, Listed: true, Values: map[string]string{"map": "<b>"}})
		attic := w.join(b.url(), relay.JoinOptions{Room: "attic", Game: "tug ", Rules: trio, Listed: true})
		w.join(a.url(), relay.JoinOptions{Room: "chess", Game: "chess", Rules: duel, Listed: true})
		w.join(a.url(), relay.JoinOptions{Room: "secret", Game: "tug", Rules: trio})
		w.join(b.url(), relay.JoinOptions{Room: "secret", Game: "tug", Rules: trio, Listed: true})
		w.join(a.url(), relay.JoinOptions{Mode: relay.QuickMatch, Game: "tug", Rules: quad})
		w.Run(time.Second)
		assert.Equal(t, []string{"attic 2/3 lobby map[]", "den 1/2 lobby map[map:<b>]"}, w.list(a.url(), tug))

		guest := w.join(b.url(), relay.JoinOptions{Mode: relay.JoinOnly, Room: "den", Game: "tug"})
		attic.leave()
		w.playOn(5*time.Second, den, guest)
		w.Run(10 * time.Second)
		playing := []string{"den 0/2 running map[map:<b>]"}
		assert.Equal(t, playing, w.list(b.url(), tug))

		a.host.Crash()
		if a == b {
			a.start()
		}
		w.Run(10 * time.Second)
		assert.Equal(t, playing, w.list(b.url(), tug), "after the loss of its relay")

		den.host.Crash()
		guest.host.Crash()
		w.Run(3 * time.Second)
		assert.Empty(t, w.list(b.url(), tug), "nobody in it can be reached")
	})
}

func TestTheLargestListingsFitTheirPagesAndTickets(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	escaped := func(size int) string { return strings.Repeat("<", size) }
	opts := relay.JoinOptions{
		Game: escaped(128), Player: escaped(128), Tag: strings.Repeat(`"`, 64), Listed: true, Values: map[string]string{"": strings.Repeat(`"`, 512)},
		Rules: lockstep.Rules{Seats: 64, InputSize: 64, Buttons: []byte(escaped(64))}, LocalPlayers: 63,
	}
	for i := range 30 {
		opts.Room = fmt.Sprint(escaped(126), 10+i)
		assert.LessOrEqual(t, len(w.join(n.url(), opts).saved), proto.MaxTicket)
	}
	assert.Len(t, w.list(n.url(), relay.ListOptions{Game: opts.Game, Limit: 100}), 30)
}

func TestListingIsRationed(t *testing.T) {
	w := newWorld(t, 1)
	n, greedy := w.relay(relay.Options{}), w.host("browser")
	for range 100 {
		_, _, err := w.page(greedy, n.url(), relay.ListOptions{})
		require.NoError(t, err)
	}
	_, _, err := w.page(greedy, n.url(), relay.ListOptions{})
	require.ErrorIs(t, err, session.ErrLimit)
	assert.ErrorContains(t, err, "100 in 10s")
	assert.Empty(t, w.list(n.url(), relay.ListOptions{}), "another address")
	assert.EqualValues(t, 101, n.Stats().Pages)

	w.Run(10 * time.Second)
	_, _, err = w.page(greedy, n.url(), relay.ListOptions{})
	assert.NoError(t, err)
}

func TestBadRequestsForAPageAreRefusedWithTheirCause(t *testing.T) {
	w := newWorld(t, 1)
	n := w.cluster(1, relay.Options{})[0]
	for cause, opts := range map[string]relay.ListOptions{
		"a page of -1": {Limit: -1}, "1 to 100": {Limit: 101}, "cursor has 129 bytes": {After: strings.Repeat("x", 129)}, "game's name": {Game: "\x00"},
	} {
		_, _, fromRelay := w.page(w.host("browser"), n.url(), opts)
		_, fromClient := relay.List(expired(), "stepwire://127.0.0.1:1", opts)
		for _, err := range []error{fromRelay, fromClient} {
			assert.ErrorIs(t, err, relay.ErrBadRequest)
			assert.ErrorContains(t, err, cause)
		}
	}
	stranger := n.URL()
	stranger.Key = "guess"
	_, _, err := w.page(w.host("browser"), stranger.String(), relay.ListOptions{})
	assert.ErrorIs(t, err, session.ErrBadKey)
	n.storeDown = true
	_, _, err = w.page(w.host("browser"), n.url(), relay.ListOptions{})
	assert.ErrorIs(t, err, relay.ErrStoreDown)
}

func TestAStoreWithoutADirectoryListsEachRelaysOwnRooms(t *testing.T) {
	servers := realCluster(t, 2, struct{ store.Store }{store.NewMemory(time.Now)})
	opts := relay.JoinOptions{Room: "den", Rules: duel, Listed: true, Tag: "casual", Values: map[string]string{"map": "forest"}, Dial: patient}
	c, err := relay.Join(t.Context(), servers[0].URL().String(), opts)
	require.NoError(t, err)
	defer c.Abort()

	var page relay.Page
	require.Eventually(t, func() bool {
		page, err = relay.List(t.Context(), servers[0].URL().String(), relay.ListOptions{Dial: patient})
		return err != nil || len(page.Rooms) > 0
	}, time.Minute, 150*time.Millisecond)
	require.NoError(t, err)
	want := relay.ListedRoom{Name: "den", Rules: duel.WithDefaults(), Free: 1, Phase: lockstep.Lobby, Tag: "casual", Values: opts.Values}
	assert.Equal(t, relay.Page{Rooms: []relay.ListedRoom{want}}, page)

	page, err = relay.List(t.Context(), servers[1].URL().String(), relay.ListOptions{Dial: patient})
	require.NoError(t, err)
	assert.Empty(t, page.Rooms)
}
