package proto

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// Every later version must still read the files in testdata.
func golden(t testing.TB, name string) []byte {
	data, err := os.ReadFile("../../testdata/" + name + ".json")
	require.NoError(t, err)
	return data
}

var (
	goldenRules = lockstep.Rules{Seats: 4, InputSize: 6, TickRate: 30, Late: lockstep.Wait}
	goldenTime  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

const relayA, relayB = "stepwire://a.example:7777", "stepwire://b.example:7777"

func matchesGolden[T interface{ Encode() []byte }](t *testing.T, name string, want T, parse func([]byte) (T, error)) {
	t.Helper()
	assert.JSONEq(t, string(golden(t, name)), string(want.Encode()))
	got, err := parse(golden(t, name))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func withError[T Notice | Direct](parse func([]byte) (T, bool)) func([]byte) (T, error) {
	return func(data []byte) (T, error) {
		message, ok := parse(data)
		if !ok {
			return message, errors.New("malformed")
		}
		return message, nil
	}
}

func TestMessagesAndRecordsMatchTheirGoldenCopies(t *testing.T) {
	matchesGolden(t, "hello", Hello{
		Room: "friday", Player: "ann", Game: "tug 1", Rules: goldenRules, Seats: []int{0, 2}, LocalPlayers: 2, Host: true, Ticket: "t1.a.b",
		Client: "c0ffee", Attempt: 7, Resuming: true, Connected: 3, Lost: []string{relayA},
	}, ParseHello)
	notice := Notice{Ticket: "t1.a.b", Relays: []string{relayB}}
	matchesGolden(t, "notice", notice, withError(ParseRelayNotice))
	matchesGolden(t, "notice", notice, withError(ParsePlayerNotice))
	matchesGolden(t, "welcome", Welcome{
		Notice: notice, Room: "friday", Rules: goldenRules, Seats: []int{0, 2}, Epoch: lockstep.Epoch{Number: 2, Relay: 1 << 63}, Relay: relayB,
	}, ParseWelcome)
	matchesGolden(t, "head-1", &Head{
		Version: 1, RoomID: 1 << 63, Seen: goldenTime, Game: "tug 1", Rules: goldenRules,
		Roster: Roster{
			Members:    []Place{{ID: 9, Player: "ann", Subject: true, Seats: 5, Role: lockstep.Host}},
			Departures: []Departure{{Place: Place{ID: 8, Player: "bob", Seats: 2}, Cause: ErrKicked}},
			Unclaimed:  8,
		},
	}, ParseHead)
	matchesGolden(t, "head-1-earlier", &Head{
		Version: 1, RoomID: 3, Closed: true, Seen: goldenTime, Rules: goldenRules, Earlier: []EarlierRoom{{ID: 1 << 63}, {ID: 2}},
	}, ParseHead)

	found := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:4000"), netip.MustParseAddrPort("[2001:db8::1]:4000")}
	offer := Direct{Offer: &Offer{Serial: 1, Candidates: found, Carrier: "webrtc", NeedsCarrier: true}}
	matchesGolden(t, "offer", offer, withError(ParsePlayerDirect))
	signal := Direct{Signal: &Signal{Other: 2, Data: []byte("sdp"), Candidates: found[:1]}}
	matchesGolden(t, "signal", signal, withError(ParsePlayerDirect))
	matchesGolden(t, "signal", signal, withError(ParseRelayDirect))
	matchesGolden(t, "directory", Direct{Directory: &Directory{
		Serial: 3, Self: 1, Generation: 4, LifetimeMS: 180_000,
		Contacts: []Contact{{ID: 2, Seats: 6, Secret: auth.Secret{1, 2}, Candidates: found[:1], Carrier: true}},
	}}, withError(ParseRelayDirect))
}

func TestARedirectMatchesItsGoldenCopy(t *testing.T) {
	want := Redirect{From: relayA, To: relayB}
	var refusal *session.RefusedError
	require.ErrorAs(t, want.Refusal(), &refusal)
	assert.JSONEq(t, string(golden(t, "redirect")), string(refusal.Detail))

	got, ok := ParseRedirect(&session.RefusedError{Code: "redirect", Detail: golden(t, "redirect")})
	assert.True(t, ok)
	assert.Equal(t, want, got)
	_, ok = ParseRedirect(&session.RefusedError{Code: ErrRetry, Detail: golden(t, "redirect")})
	assert.False(t, ok)
}

// A relay that is upgraded in mid-match must accept the frames that it sealed before.
func TestTheKeyOfARoomsFramesMatchesItsGoldenCopy(t *testing.T) {
	key := Room{Name: "friday", ID: 1 << 63}.FrameKey(auth.TicketKey{1})
	assert.Equal(t, "6ab727285c5ab91b59707f1cce87fe73eca0eea2b49f71f1448d139bc72a9aef", hex.EncodeToString(key))
}

func TestATicketLastsAnHourUnderItsOwnKey(t *testing.T) {
	key := auth.TicketKey{1}
	ticket := Ticket{
		Room:  Room{Name: "friday", ID: 1 << 63, Game: "tug 1", Rules: goldenRules},
		Place: Place{ID: 9, Player: "ann", Subject: true, Seats: 5, Role: lockstep.Host},
		Epoch: lockstep.Epoch{Number: 2, Relay: 7}, Issued: goldenTime,
	}
	text := ticket.Sign(key)
	assert.Equal(t, &ticket, ParseTicket(goldenTime.Add(time.Hour-1), key, text))
	assert.Nil(t, ParseTicket(goldenTime.Add(time.Hour), key, text))
	assert.Nil(t, ParseTicket(goldenTime, auth.TicketKey{2}, text))
	assert.Nil(t, ParseTicket(goldenTime, key, ""))
}

func TestProtocolCanGrow(t *testing.T) {
	_, err := ParseHello([]byte(`{"client":"c","attempt":1,"room":"friday","colour":"red"}`))
	assert.NoError(t, err)
	_, err = ParseHello([]byte(`{"client":"c","attempt":1,"room":"friday","needs":["colour"]}`))
	assert.ErrorIs(t, err, session.ErrVersion)
	_, err = ParseHello([]byte(`{"client":"c","attempt":1,"room":"friday","rules":{"seats":2,"colour":"red"}}`))
	assert.ErrorContains(t, err, `invalid rules: unknown field "colour"`)
	_, err = ParseHead([]byte(`{"rules":7,"version":2}`))
	assert.ErrorContains(t, err, "version 2")
}

func TestDamagedHeadCountsAsNone(t *testing.T) {
	for _, text := range []string{``, `{"version":1,`, `{"version":1}`, `{"version":1,"rules":{"seats":2},"members":[{"seats":"4"}]}`} {
		head, err := ParseHead([]byte(text))
		require.NoError(t, err)
		assert.Nil(t, head, text)
	}
}

func TestAPlayersMessagesAreBounded(t *testing.T) {
	padding := strings.Repeat(" ", maxFromPlayer)
	_, ok := ParsePlayerNotice([]byte(`{}` + padding))
	assert.False(t, ok)

	tooMany := `"192.0.2.1:1"` + strings.Repeat(`,"192.0.2.1:1"`, session.MaxMeshCandidates)
	for _, text := range []string{
		`{"offer":{}}` + padding,
		fmt.Sprintf(`{"offer":{"candidates":[%s]}}`, tooMany),
		fmt.Sprintf(`{"signal":{"candidates":[%s]}}`, tooMany),
		string(golden(t, "directory")),
	} {
		_, ok := ParsePlayerDirect([]byte(text))
		assert.False(t, ok, "%.40s", text)
	}
}
