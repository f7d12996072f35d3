package proto

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
)

var goldenState = State{
	Revision: 1 << 60, Host: 9, Memo: []byte{1, 1, 0}, FirstMatch: 2, Bans: []Ban{{Place: 7, Mark: 1 << 63}, {Place: 8, Unclaimed: 2}},
}

func TestARoomsStateAndPolicyMatchTheirGoldenCopies(t *testing.T) {
	policy := lockstep.Policy{LockAtStart: true, NoSpectators: true, SpectatorDelay: time.Minute, HoldLimit: 1500 * time.Millisecond}
	settings := Settings{Policy: PolicyOf(policy)}
	assert.Equal(t, policy, settings.RoomPolicy())
	matchesGolden(t, "head-1-state", &Head{
		Version: 1, RoomID: 3, Seen: goldenTime, Rules: goldenRules, Settings: settings,
		Roster: Roster{Members: []Place{{ID: 9, Player: "ann", Seats: 1, Role: lockstep.Host, Heir: true, Mark: 5}}, State: goldenState},
	}, ParseHead)
	matchesGolden(t, "head-1-sleepers", &Head{
		Version: 1, RoomID: 3, Closed: true, Seen: goldenTime, Rules: goldenRules,
		Reopening: Reopening{Sleepers: []Sleeper{{ID: 9}}, Finished: 2, Reached: 3, Bans: []Ban{{Place: 8, Mark: 5}}},
	}, ParseHead)
	assert.Equal(t, []string{"policy"}, (&Hello{Settings: settings}).Features())
}

func TestATicketCarriesTheStateWithTheLatestBansThatFit(t *testing.T) {
	key := auth.TicketKey{1}
	ticket := Ticket{Room: Room{Name: "friday", Rules: goldenRules}, Place: Place{ID: 9, Seats: 1, Heir: true}, State: goldenState, Issued: goldenTime}
	assert.Equal(t, &ticket, ParseTicket(goldenTime, key, ticket.Sign(key)))

	for id := range uint64(256) {
		ticket.State.Bans = append(ticket.State.Bans, Ban{Place: 1<<60 + id, Mark: 1 << 63})
	}
	all := ticket.State.Bans
	assert.Equal(t, all[len(all)-maxTicketBans:], ParseTicket(goldenTime, key, ticket.Sign(key)).State.Bans)

	long := strings.Repeat("x", MaxName)
	ticket.Room = Room{Name: long, Game: long, Rules: goldenRules, Settings: Settings{Values: map[string]string{"k": strings.Repeat(`"`, MaxValueBytes-1)}}}
	ticket.Place.Player = long
	text := ticket.Sign(key)
	require.LessOrEqual(t, len(text), MaxTicket)
	bans := ParseTicket(goldenTime, key, text).State.Bans
	require.NotEmpty(t, bans)
	assert.Equal(t, all[len(all)-len(bans):], bans)
}

func FuzzState(f *testing.F) {
	for _, name := range []string{"state", "sleepers", "settings", "earlier"} {
		f.Add(golden(f, "head-1-"+name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if head, _ := ParseHead(data); head != nil {
			key := auth.TicketKey{1}
			ticket := Ticket{Room: Room{Name: "friday", Rules: head.Rules}, State: head.State, Issued: goldenTime}
			if again := ParseTicket(goldenTime, key, ticket.Sign(key)); again != nil {
				require.Equal(t, head.State.Host, again.State.Host)
			}
		}
	})
}
