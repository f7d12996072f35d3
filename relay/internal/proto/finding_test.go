package proto

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

var goldenSettings = Settings{Listed: true, Tag: "casual", Values: map[string]string{"map": "<forest>"}}

func TestTheMessagesThatFindARoomMatchTheirGoldenCopies(t *testing.T) {
	quick := Hello{Mode: QuickMatch, Settings: goldenSettings, Game: "tug 1", Rules: goldenRules, Client: "c0ffee", Attempt: 1, OneThread: true}
	quick.Needs = quick.Features()
	matchesGolden(t, "hello-quick", quick, ParseHello)
	list := Hello{Game: "tug 1", List: &PageRequest{After: "den", Limit: 1}}
	list.Needs = list.Features()
	matchesGolden(t, "hello-list", list, ParseHello)
	matchesGolden(t, "notice-waiting", Notice{Ticket: "t1.a.b", Waiting: true}, withError(ParseRelayNotice))
	matchesGolden(t, "head-1-settings", &Head{
		Version: 1, RoomID: 3, Seen: goldenTime, Rules: goldenRules, Settings: Settings{Quick: true, Coded: true, Tag: "casual"},
	}, ParseHead)
}

func pageOf(detail []byte) ([]Listing, string, error) {
	return ParsePage(&session.RefusedError{Code: "page", Detail: detail})
}

func TestAPageMatchesItsGoldenCopy(t *testing.T) {
	want := Listing{Name: "friday", Rules: goldenRules, Free: 3, Phase: lockstep.Lobby, Tag: "casual", Values: goldenSettings.Values}
	page := Page{Next: "friday"}
	require.True(t, page.Add(want.Encode()))
	require.True(t, page.Add([]byte(`{"damaged`)))
	var refusal *session.RefusedError
	require.ErrorAs(t, page.Refusal(), &refusal)
	assert.JSONEq(t, string(golden(t, "page")), string(refusal.Detail))

	rooms, next, err := pageOf(golden(t, "page"))
	require.NoError(t, err)
	assert.Equal(t, []Listing{want}, rooms)
	assert.Equal(t, "friday", next)
}

func TestAPageLeavesOutRoomsWithLaterRules(t *testing.T) {
	rooms, _, err := pageOf([]byte(`{"rooms":[{"name":"a","rules":{"seats":2,"colour":"red"}},{"name":"b","rules":{"seats":2},"colour":"red"}]}`))
	require.NoError(t, err)
	assert.Equal(t, []Listing{{Name: "b", Rules: lockstep.Rules{Seats: 2}}}, rooms)
}

func TestATicketCarriesItsRoomsSettings(t *testing.T) {
	key := auth.TicketKey{1}
	ticket := Ticket{Room: Room{Name: "friday", Rules: goldenRules, Settings: goldenSettings}, Issued: goldenTime}
	assert.Equal(t, &ticket, ParseTicket(goldenTime, key, ticket.Sign(key)))
}

func FuzzPage(f *testing.F) {
	f.Add(golden(f, "page"))
	f.Fuzz(func(t *testing.T, detail []byte) {
		rooms, _, _ := pageOf(detail)
		for _, r := range rooms {
			require.NoError(t, r.Rules.Validate())
		}
	})
}
