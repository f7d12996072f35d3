package relay

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// Every later version must still read the files in testdata.
func golden(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	return data
}

var goldenRules = lockstep.Rules{Seats: 4, InputSize: 6, TickRate: 30, Late: lockstep.Wait}

func matchesGolden[T hello | welcome | notice | redirect | directMessage | roomHead](t *testing.T, name string, want T, parse func([]byte) (T, error)) {
	assert.JSONEq(t, string(golden(t, name)), string(encode(want)))
	got, err := parse(golden(t, name))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func parseJSON[T notice | redirect | directMessage](data []byte) (message T, err error) {
	err = json.Unmarshal(data, &message)
	return message, err
}

func TestMessagesAndRecordsMatchTheirGoldenCopies(t *testing.T) {
	matchesGolden(t, "hello", hello{
		Room: "friday", Player: "ann", Game: "tug 1", Rules: goldenRules, Seats: []int{0, 2}, LocalPlayers: 2, Host: true, Ticket: "t1.a.b",
		Client: "c0ffee", Attempt: 7, Resuming: true, Connected: 3, Lost: []string{"stepwire://a.example:7777"},
	}, parseHello)
	matchesGolden(t, "welcome", welcome{
		notice: notice{Ticket: "t1.a.b", Relays: []string{"stepwire://b.example:7777"}},
		Room:   "friday", Rules: goldenRules, Seats: []int{0, 2}, Epoch: lockstep.Epoch{Number: 2, Relay: 1 << 63}, Relay: "stepwire://b.example:7777",
	}, parseWelcome)
	matchesGolden(t, "head-1", roomHead{
		Version: 1, RoomID: 1 << 63, Seen: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Game: "tug 1", Rules: goldenRules, Unclaimed: 8,
		Members:    []place{{ID: 9, Player: "ann", Subject: true, Seats: 5, Role: lockstep.Host}},
		Departures: []departure{{place: place{ID: 8, Player: "bob", Seats: 2}, Cause: errKicked}},
	}, parseHead)

	a, b := "stepwire://a.example:7777", "stepwire://b.example:7777"
	matchesGolden(t, "notice", notice{Ticket: "t1.a.b", Relays: []string{b}}, parseJSON)
	matchesGolden(t, "redirect", redirect{From: a, To: b}, parseJSON)

	found := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:4000"), netip.MustParseAddrPort("[2001:db8::1]:4000")}
	matchesGolden(t, "offer", directMessage{Offer: &offer{Serial: 1, Candidates: found, Carrier: "webrtc", NeedsCarrier: true}}, parseJSON)
	matchesGolden(t, "signal", directMessage{Signal: &signal{Other: 2, Data: []byte("sdp"), Candidates: found[:1]}}, parseJSON)
	matchesGolden(t, "directory", directMessage{Directory: &directory{
		Serial: 3, Self: 1, Generation: 4, LifetimeMS: 180_000,
		Contacts: []contact{{ID: 2, Seats: 6, Secret: auth.Secret{1, 2}, Candidates: found[:1], Carrier: true}},
	}}, parseJSON)
}

// A relay that is upgraded in mid-match must accept the frames that it sealed before.
func TestTheKeyOfARoomsFramesMatchesItsGoldenCopy(t *testing.T) {
	r := room{identity: identity{name: "friday", id: 1 << 63}, server: &Server{opts: Options{TicketKey: auth.TicketKey{1}}}}
	assert.Equal(t, "6ab727285c5ab91b59707f1cce87fe73eca0eea2b49f71f1448d139bc72a9aef", hex.EncodeToString(r.frameKey()))
}

func TestProtocolCanGrow(t *testing.T) {
	_, err := parseHello([]byte(`{"client":"c","attempt":1,"room":"friday","colour":"red"}`))
	assert.NoError(t, err)
	_, err = parseHello([]byte(`{"client":"c","attempt":1,"room":"friday","needs":["colour"]}`))
	assert.ErrorIs(t, err, session.ErrVersion)
	_, err = parseHello([]byte(`{"client":"c","attempt":1,"room":"friday","rules":{"seats":2,"colour":"red"}}`))
	assert.ErrorContains(t, err, `invalid rules: json: unknown field "colour"`)
	_, err = parseHead([]byte(`{"rules":7,"version":2}`))
	assert.ErrorContains(t, err, "version 2")
}

func TestDamagedHeadCountsAsNone(t *testing.T) {
	for _, text := range []string{`{"version":1,`, `{"version":1}`, `{"version":1,"rules":{"seats":2},"members":[{"seats":"4"}]}`} {
		head, err := parseHead([]byte(text))
		require.NoError(t, err)
		assert.Zero(t, head, text)
	}
}

// A Client that is welcomed by a deposed owner must not follow it.
func TestClientRefusesAnOlderEpoch(t *testing.T) {
	network := netsim.New(1)
	epochs := []lockstep.Epoch{{Number: 2, Relay: 5}, {Number: 1, Relay: 9}, {Number: 2, Relay: 4}, {Number: 3, Relay: 1}}
	opts := session.ListenOptions{Options: session.Options{Protocol: protocolName, Network: simnet.On(network.NewHost("relay"))}}
	opts.Login = func(context.Context, *session.Request) (session.Admission, error) {
		return session.Admission{Join: func(time.Time, *session.Peer) ([]byte, error) {
			w := welcome{notice: notice{Ticket: "ticket"}, Rules: goldenRules, Epoch: epochs[0]}
			epochs = epochs[1:]
			return encode(w), nil
		}}, nil
	}
	l, err := session.Listen(":7777", opts)
	require.NoError(t, err)
	var join JoinOptions
	join.Dial.Network = simnet.On(network.NewHost("player"))
	c, err := Connect(l.URL().String(), join)
	require.NoError(t, err)
	network.Every(10*time.Millisecond, func() { require.NoError(t, c.Poll(nil)) })

	require.True(t, network.RunUntil(time.Second, c.Joined))
	first, err := l.Accept(t.Context())
	require.NoError(t, err)
	first.Disconnect(errMoved, "")
	require.True(t, network.RunUntil(5*time.Second, func() bool { return c.Stats().Reconnects > 0 }))
	assert.EqualValues(t, 3, c.Stats().Epoch.Number)
}

// FuzzLogin sends two logins to a real room.
func FuzzLogin(f *testing.F) {
	f.Add(golden(f, "hello"), []byte(`{"probe":true}`))
	f.Add([]byte(`{"client":"a","attempt":1,"room":"r","rules":{"seats":64},"local_players":64}`), []byte(`{"client":"b","attempt":1,"room":"r","spectate":true}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		network := netsim.New(1)
		var opts Options
		opts.Listen.Network = simnet.On(network.NewHost("relay"))
		s, err := Listen(":7777", opts)
		require.NoError(t, err)
		dial := session.DialOptions{Options: session.Options{Protocol: protocolName, Network: simnet.On(network.NewHost("player"))}}
		for _, dial.Hello = range [][]byte{first, second} {
			_, _ = session.Connect(s.URL().String(), dial) // too long a hello fails here
			network.Run(100 * time.Millisecond)
		}
		for _, room := range s.Rooms() {
			free := allSeats(room.Rules)
			for _, m := range room.Members {
				require.Zero(t, m.Seats&^free)
				free &^= m.Seats
			}
		}
	})
}

func FuzzParseHead(f *testing.F) {
	f.Add(golden(f, "head-1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if head, err := parseHead(data); err == nil && head.Version != 0 {
			roster := newRoster(time.Time{}, origin{identity: head.identity("friday"), head: head})
			require.Len(t, roster.members, len(head.Members))
		}
	})
}

// FuzzWelcome checks what a relay's answers can make a Client dial.
func FuzzWelcome(f *testing.F) {
	f.Add(golden(f, "welcome"))
	f.Add([]byte(`{"to":"stepwire+plain://a.example:1"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newSearch(session.URL{Host: "home.example:7777"}, hello{}, session.DialOptions{})
		a := &attempt{target: s.targets[0]}
		s.failed(time.Time{}, a, &session.RefusedError{Code: errRedirect, Detail: data})
		if w, err := parseWelcome(data); err == nil {
			s.succeeded(a, w)
		}
		require.LessOrEqual(t, len(s.targets), 2*maxRelays)
		for _, target := range s.targets {
			require.False(t, target.url.Plain, "the key would leave TLS")
		}
	})
}

// FuzzGrant checks that what a token's claims let through is a valid login.
func FuzzGrant(f *testing.F) {
	f.Add([]byte(`{"seats":4,"late":"wait"}`), "host", []byte{0, 2}, 0, 1)
	f.Fuzz(func(t *testing.T, rules []byte, role string, seats []byte, granted, asked int) {
		claims := auth.Claims{Room: "friday", Role: role, Rules: rules, LocalPlayers: granted}
		for _, seat := range seats {
			claims.Seats = append(claims.Seats, int(int8(seat)))
		}
		a := applicant{hello: hello{LocalPlayers: asked}}
		if grant, err := grantOf(claims); err == nil && a.validate() == nil && a.narrow(grant) == nil {
			require.NoError(t, a.validate())
			require.LessOrEqual(t, a.seatCount(), grant.seatCount())
		}
	})
}

// FuzzSideChannels sends a notice or a direct message each way, in a real room.
func FuzzSideChannels(f *testing.F) {
	for _, name := range []string{"notice", "offer", "signal", "directory"} {
		f.Add(golden(f, name))
	}
	f.Fuzz(func(t *testing.T, msg []byte) {
		network := netsim.New(1)
		var opts Options
		opts.Listen.Network = simnet.On(network.NewHost("relay"))
		s, err := Listen(":7777", opts)
		require.NoError(t, err)
		join := JoinOptions{Room: "friday", Rules: goldenRules, Direct: true}
		join.Dial.Network = simnet.On(network.NewHost("player"))
		c, err := Connect(s.URL().String(), join)
		require.NoError(t, err)
		network.Every(20*time.Millisecond, func() { require.NoError(t, c.Poll(func(uint8, []byte) {})) })
		require.True(t, network.RunUntil(time.Second, c.Joined))

		c.noticed(msg)
		c.introduced(msg)
		require.NoError(t, errors.Join(c.Send(noticeChannel, msg), c.Send(directChannel, msg)))
		network.Run(100 * time.Millisecond)
		require.Len(t, s.Rooms(), 1)
		require.True(t, c.Stats().Connected)
	})
}
