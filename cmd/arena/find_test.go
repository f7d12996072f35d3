package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

var shownCode = regexp.MustCompile(`room code: (\w{8})\n`)

func (b *bot) code() string {
	b.Await("the code", func() bool { return shownCode.MatchString(b.Stderr()) })
	return shownCode.FindStringSubmatch(b.Stderr())[1]
}

func (v *venue) listed() []map[string]any {
	status, stdout, stderr := arena(v.t, "rooms", v.url, "--json")
	require.Zero(v.t, status, stderr)
	return decode[map[string][]map[string]any](v.t, stdout)["rooms"]
}

func TestBotsMeetByACodeAndOnlyAListedRoomShows(t *testing.T) {
	t.Parallel()
	v := newVenue(t)
	private := v.findingBot(v.url, "--create", "--ticks", "60")
	code := private.code()
	assert.Equal(t, []map[string]any{}, v.listed())

	public := v.findingBot(v.url, "--create", "--listed", "--players", "3")
	want := []map[string]any{{"name": public.code(), "seats": 3.0, "free": 2.0, "phase": "lobby"}}
	public.Await("its listing", func() bool { return assert.ObjectsAreEqual(want, v.listed()) })

	results := v.requireAgreement(60, private, v.findingBot(v.url, "--room", strings.ToLower(code), "--ticks", "60"))
	assert.Equal(t, []string{code, code}, []string{results[0].Room, results[1].Room})
}

func TestAQuickBotThatIsKilledTakesItsSeatBack(t *testing.T) {
	t.Parallel()
	v := newVenue(t)
	killed, other := v.findingBot(v.url, "--quick"), v.findingBot(v.url, "--quick")
	killed.awaitFrames(30)
	room := v.server.Rooms()[0].Name
	for _, again := range [][]string{{"--quick"}, {"--room", room}} {
		killed.Kill()
		killed = v.findingBot(v.url, again...)
		killed.awaitFrames(30)
		require.Len(t, v.server.Rooms(), 1)
	}
	other.awaitFrames(60)
}

func TestTheLobbyShowsEachSeatAndItsConnection(t *testing.T) {
	seats := []lockstep.SeatInfo{
		{Occupied: true, Name: "ann", Role: lockstep.Host, Connection: lockstep.Connection{RTT: 31e6, Loss: 0.02, Path: "udp"}},
		{Occupied: true, Name: "bob\x1b[2J", Connection: lockstep.Connection{CutOff: true, Path: "udp"}},
		{},
	}
	var text strings.Builder
	for _, line := range lobbyPage("BCDF2345", "", lockstep.Status{Seats: 1}, seats).Lines {
		text.WriteString(strings.Join(strings.Fields(line.Text), " ") + "\n")
	}
	assert.Contains(t, text.String(), "Room BCDF2345\n")
	assert.Contains(t, text.String(), "0 blue you: ann (host) ready udp 31 ms 2%\n1 orange bob\\x1b[2J cut off\n2 blue free\n")
	assert.Regexp(t, `^ +1 cut off +bob`, strings.Join(othersReadout(1, seats), "\n"))
}
