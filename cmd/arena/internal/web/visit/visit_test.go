package visit

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A site is a relay and its visitors' tabs, on virtual time.
type site struct {
	*testing.T
	sim    *netsim.Network
	invite string
	tabs   []*tab
}

type tab struct {
	*Visit
	host   *netsim.Host
	saved  Request
	err    error
	closed bool
}

func newSite(t *testing.T) *site {
	sim := netsim.New(1)
	server, err := relay.Listen(":7777", relay.Options{Listen: session.ListenOptions{Options: session.Options{Network: simnet.On(sim.NewHost("relay"))}}})
	require.NoError(t, err)
	return &site{T: t, sim: sim, invite: server.URL().String()}
}

func (s *site) open(request Request) *tab {
	b := &tab{host: s.sim.NewHost(strings.Repeat("t", 1+len(s.tabs)))}
	b.host.SetProfile(netsim.MustProfile("clean"))
	request.Invite = s.invite
	var err error
	b.Visit, err = Begin(request, Options{
		Dial: session.DialOptions{Options: session.Options{Network: simnet.On(b.host)}},
		Save: func(r Request) { b.saved = r },
	})
	require.NoError(s, err)
	s.tabs = append(s.tabs, b)
	s.run(2 * time.Second)
	return b
}

func (s *site) run(d time.Duration) {
	for range d * game.TickRate / time.Second {
		s.sim.Run(time.Second / game.TickRate)
		for _, b := range s.tabs {
			if !b.closed && b.err == nil {
				b.err = b.Update(s.sim.Now())
			}
		}
	}
}

func (s *site) newsOf(b *tab) string {
	return strings.NewReplacer("\u2068", "", "\u2069", "").Replace(b.Summary(s.sim.Now()).News)
}

func (b *tab) unload() {
	b.host.Crash()
	b.closed = true
}

func TestASavedRequestTakesTheSeatBack(t *testing.T) {
	for _, ways := range [][2]Way{{Quick, Quick}, {Quick, Join}, {Create, Join}, {Named, Named}} {
		t.Run(string(ways[0]+" and "+ways[1]), func(t *testing.T) {
			s := newSite(t)
			request := Request{Way: ways[0], Players: 2}
			if request.Way == Named {
				request.Room = "friday"
			}
			first := s.open(request)
			second := s.open(Request{Way: ways[1], Players: 2, Room: first.Room()})
			for seat, b := range []*tab{first, second} {
				b.unload()
				again := s.open(b.saved)
				require.NoError(t, again.err)
				assert.Equal(t, b.Room(), again.Room())
				assert.Equal(t, seat, again.Status().Seat)
				assert.Greater(t, again.Status().Confirmed, b.Status().Confirmed)
			}
		})
	}
}

func TestAMistypedCodeOpensNoRoom(t *testing.T) {
	assert.ErrorIs(t, newSite(t).open(Request{Way: Join, Room: "7KQ4XNBD", Players: 2}).err, relay.ErrNoRoom)
}

func TestOnlyTheCreatorCanStartEarly(t *testing.T) {
	s := newSite(t)
	host := s.open(Request{Way: Create, Players: 4})
	host.unload()
	host = s.open(host.saved)
	guest := s.open(Request{Way: Join, Room: strings.ToLower(host.Room())})
	assert.True(t, host.Summary(s.sim.Now()).CanStart, "even after a reload")
	assert.False(t, guest.Summary(s.sim.Now()).CanStart)
	assert.True(t, guest.Summary(s.sim.Now()).Waiting)

	require.NoError(t, host.Start())
	s.run(2 * time.Second)
	assert.False(t, guest.Summary(s.sim.Now()).Waiting)
}

func TestThePlayerIsToldWhoComesAndGoes(t *testing.T) {
	s := newSite(t)
	ann := s.open(Request{Way: Quick, Players: 2, Name: "Ann"})
	bo := s.open(Request{Way: Quick, Players: 2, Name: "Bo"})
	assert.Equal(t, "Bo has joined.", s.newsOf(ann))
	assert.Empty(t, s.newsOf(bo), "Ann was there already")
	s.run(passingNews)
	assert.Empty(t, s.newsOf(ann))

	bo.host.SetFaults(netsim.Blackout())
	s.run(2 * passingNews)
	assert.Equal(t, "Bo is cut off, and may come back.", s.newsOf(ann))
	assert.Equal(t, Seat{Presence: CutOff, Name: "Bo"}, ann.Summary(s.sim.Now()).Seats[1])

	bo.host.SetFaults(netsim.Faults{})
	s.run(passingNews - time.Second)
	assert.Equal(t, "Bo is back.", s.newsOf(ann))

	bo.closed = true
	require.NoError(t, bo.Close())
	s.run(2 * passingNews)
	assert.Equal(t, "Bo has left.", s.newsOf(ann))
}

func TestAShellReadsTheBotCommandAsItWasMeant(t *testing.T) {
	cmdtest.Tool(t, "sh")
	const invite = "stepwire+plain://KEY@[::1]:8080"
	for _, room := range []string{"7KQ4XNBD", "-x", "Ann's room", "$(echo no); `echo no` \"*\"", "جمعه"} {
		out, err := exec.Command("sh", "-c", `printf '%s\n' `+botCommand(invite, room, 90)).Output()
		require.NoError(t, err)
		assert.Equal(t, []string{"go", "run", "./cmd/arena", "bot", invite, "--join=" + room, "--ticks=90", ""}, strings.Split(string(out), "\n"))
	}
}
