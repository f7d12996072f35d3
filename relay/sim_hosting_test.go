package relay_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

// TestSimulationOfHosting has a seed choose what a room's people do, and between each two
// deeds a fault of the relays. It holds the room to its promises during and after each.
// It takes its seeds as TestSimulation does.
func TestSimulationOfHosting(t *testing.T) {
	first := setting(t, "STEPWIRE_FIRST_SEED", 1)
	for seed := range setting(t, "STEPWIRE_SEEDS", 8) {
		t.Run(fmt.Sprint("seed", first+seed), func(t *testing.T) { simulateHosting(t, first+seed) })
	}
}

// A party is a simulated room, and a model of what has been decided in it.
type party struct {
	*simulation
	policy lockstep.Policy
	guests []*guest // who have a place, longest-seated first
	kicked []*guest
	leader *guest // nil while nobody who asked is there

	lockedByHost bool
	unlockedIn   uint64 // the match for which the host has overruled the policy
	heldIn       uint64 // the match in which this host has used up its time
}

type guest struct {
	*player
	opts relay.JoinOptions
}

func simulateHosting(t *testing.T, seed uint64) {
	w := newWorld(t, seed)
	p := &party{simulation: &simulation{world: w, rand: w.Rand(), down: map[*node]bool{}, busyUntil: map[*node]time.Duration{}}}
	defer func() {
		if t.Failed() {
			for _, line := range p.story {
				t.Log(line)
			}
		}
	}()
	p.rules = lockstep.Rules{Seats: 8, InputSize: 2, TickRate: 10}
	p.policy = lockstep.Policy{
		LockAtStart: p.oneIn(2), NoSpectators: p.oneIn(4),
		SpectatorDelay: pick(p.simulation, 0, 2*time.Second, 6*time.Second), HoldLimit: pick(p.simulation, 0, 3*time.Second),
	}
	p.tell("policy %+v", p.policy)
	p.startRelays()
	p.leader = p.admit(relay.JoinOptions{Rules: p.rules, Policy: p.policy, Host: true})
	for range 4 {
		p.admitPlayer()
	}
	if !p.policy.NoSpectators {
		p.admit(relay.JoinOptions{Spectate: true})
	}
	p.Every(250*time.Millisecond, p.checkDelay)

	deeds := []func(){p.toggleLock, p.kick, p.startOrEnd, p.startOrEnd, p.pause, p.loseHost, p.stepOut, p.admitPlayer}
	for range 6 {
		if p.leader != nil {
			pick(p.simulation, deeds...)()
		}
		p.Run(2 * time.Second) // in which everybody's ticket learns of it
		p.troubleRelays()
		p.checkPromises()
	}
}

// dial starts a process that keeps to the room's tick rate.
func (p *party) dial(opts relay.JoinOptions) *player {
	opts.Room = "friday"
	pl := p.connect(pick(p.simulation, p.nodes...).url(), opts)
	pl.period = p.rules.TickDuration()
	return pl
}

// knock returns a process whose login has ended.
func (p *party) knock(opts relay.JoinOptions) *player {
	pl := p.dial(opts)
	p.await(15*time.Second, "the login", func() bool { return pl.err != nil || pl.Joined() })
	return pl
}

func (p *party) admit(opts relay.JoinOptions) *guest {
	opts.Player = fmt.Sprint("guest", p.hosts)
	if !opts.Host && p.oneIn(2) {
		opts.Token = p.token(auth.Claims{Player: opts.Player})
	}
	g := &guest{p.knock(opts), opts}
	require.NoError(p.t, g.err)
	p.guests = append(p.guests, g)
	p.tell("%s joins in seats %v, and asks to host: %t", opts.Player, g.Seats(), opts.Host)
	p.Run(time.Second)
	return g
}

// renewed returns the options with a fresh token, if they have one.
func (p *party) renewed(opts relay.JoinOptions) relay.JoinOptions {
	if opts.Token != "" {
		opts.Token = p.token(auth.Claims{Player: opts.Player})
	}
	return opts
}

func (p *party) admitPlayer() {
	if !p.locked() && len(p.players()) < p.rules.Seats-1 {
		p.admit(relay.JoinOptions{Host: p.oneIn(2)})
	}
}

func (p *party) players() []*guest {
	return slices.DeleteFunc(slices.Clone(p.guests), func(g *guest) bool { return g.opts.Spectate })
}

// other picks anybody but the host, or nobody if too few players would be left.
func (p *party) other(among []*guest) *guest {
	if g := pick(p.simulation, among...); g != p.leader && len(p.players()) > 2 {
		return g
	}
	return nil
}

func (p *party) remove(g *guest) {
	p.guests = slices.DeleteFunc(p.guests, func(other *guest) bool { return other == g })
}

func (p *party) status() lockstep.Status { return p.players()[0].status }

func (p *party) locked() bool {
	st := p.status()
	return p.lockedByHost || p.policy.LockAtStart && st.Phase != lockstep.Lobby && p.unlockedIn != st.Match
}

func (p *party) toggleLock() {
	p.lockedByHost = !p.locked()
	p.unlockedIn = 0
	if st := p.status(); st.Phase != lockstep.Lobby {
		p.unlockedIn = st.Match
	}
	p.tell("the host sets the lock to %t", p.lockedByHost)
	require.NoError(p.t, p.leader.session.SetLocked(p.lockedByHost))
}

func (p *party) kick() {
	g := p.other(p.guests)
	if g == nil {
		return
	}
	p.tell("the host kicks %s", g.opts.Player)
	if g.opts.Spectate {
		require.NoError(p.t, p.leader.session.KickSpectator(p.leader.session.Spectators()[0].ID))
	} else {
		require.NoError(p.t, p.leader.session.Kick(g.Seats().First()))
	}
	g.fails(2*time.Second, lockstep.ErrKicked)
	p.remove(g)
	p.kicked = append(p.kicked, g)
}

// startOrEnd moves the room on. It starts while somebody is cut off, if it can spare one.
func (p *party) startOrEnd() {
	host := p.leader.session
	if p.status().Phase != lockstep.Lobby {
		p.tell("the host ends the match")
		require.NoError(p.t, host.End())
		p.await(5*time.Second, "the end", func() bool { return p.leader.status.Done })
		require.NoError(p.t, host.Rematch())
		p.Run(p.policy.SpectatorDelay + time.Second)
		return
	}
	var expected lockstep.SeatSet
	absent := p.other(p.players())
	for _, g := range p.players() {
		if g != absent {
			expected |= g.Seats()
		}
	}
	if absent != nil {
		p.impair(absent.host, netsim.Blackout(), 4*time.Second)
		p.Run(3 * time.Second)
		require.False(p.t, host.Players()[absent.Seats().First()].Connected())
	}
	p.tell("the host starts, with seats %v", expected)
	require.NoError(p.t, host.Start())
	p.await(3*time.Second, "the start", func() bool { return p.leader.status.Phase == lockstep.Running })
	setup, _ := host.Setup()
	require.Equal(p.t, expected, setup.Seats)
	p.Run(6 * time.Second)
}

func (p *party) pause() {
	if p.status().Phase != lockstep.Running || p.policy.HoldLimit == 0 {
		return
	}
	p.tell("the host pauses")
	require.NoError(p.t, p.leader.session.Pause())
	p.Run(time.Second)
	require.Equal(p.t, p.heldIn != p.status().Match, p.status().Phase == lockstep.Paused, "the host has one allowance in each match")
	p.heldIn = p.status().Match
	p.await(p.policy.HoldLimit, "the pause to end", func() bool { return p.status().Phase == lockstep.Running })
}

// loseHost has the host leave, or die. Its role is then due to pass during the next fault.
func (p *party) loseHost() {
	if len(p.players()) <= 2 {
		return
	}
	p.remove(p.leader)
	if p.oneIn(2) {
		p.tell("the host leaves")
		p.leader.leave()
	} else {
		p.tell("the host dies")
		p.leader.host.Crash()
		p.Run(p.upTo(30 * time.Second))
	}
	p.leader = nil
	p.heldIn = 0
	if i := slices.IndexFunc(p.guests, func(g *guest) bool { return g.opts.Host }); i >= 0 {
		p.leader = p.guests[i]
	}
}

// stepOut has a player quit and come back, which no lock may prevent.
func (p *party) stepOut() {
	g := p.other(p.players())
	if g == nil {
		return
	}
	p.tell("%s quits and returns", g.opts.Player)
	seats, opts := g.Seats(), p.renewed(g.opts)
	g.leave()
	opts.Ticket = g.saved
	p.remove(g)
	g.player = p.knock(opts)
	require.NoError(p.t, g.err)
	require.Equal(p.t, seats, g.Seats())
	p.guests = append(p.guests, g)
	p.Run(3 * time.Second)
}

// troubleRelays strikes the room's relay, and sends those who must be kept out at the
// room while it is down and while it recovers.
func (p *party) troubleRelays() {
	length := p.upTo(5 * time.Second)
	if n := p.victim(); len(p.nodes) > 1 && p.oneIn(4) {
		p.splitBrain()
	} else {
		p.trouble(n, length, p.strikeRelay(n, length))
	}
	var unwelcome []relay.JoinOptions
	if p.locked() {
		unwelcome = append(unwelcome, relay.JoinOptions{}, relay.JoinOptions{})
	}
	for _, g := range p.kicked {
		if g.opts.Token != "" {
			unwelcome = append(unwelcome, p.renewed(g.opts))
		}
	}
	var intruders []*player
	for _, opts := range unwelcome {
		p.AfterFunc(p.upTo(length+3*time.Second), func() { intruders = append(intruders, p.dial(opts)) })
	}
	p.Run(max(p.faultsEnd-p.Elapsed(), length) + 3*time.Second)
	p.heal()
	p.await(healLimit, "the intruders' logins", func() bool {
		return !slices.ContainsFunc(intruders, func(pl *player) bool { return pl.err == nil && !pl.Joined() })
	})
	for _, pl := range intruders {
		require.False(p.t, pl.Joined(), "%s got in", pl.host.Name())
	}
}

// settled reports whether everybody is in one epoch, connected, and knows who the host is.
func (p *party) settled() bool {
	for _, g := range p.guests {
		require.NoError(p.t, g.err, g.opts.Player)
		st := g.status
		if st.Epoch != p.status().Epoch || st.Waiting == lockstep.WaitRelay || !g.Stats().Connected || (st.Role == lockstep.Host) != (g == p.leader) {
			return false
		}
	}
	return len(p.owners()) == 1
}

func (p *party) checkPromises() {
	p.Run(3 * time.Second)
	p.await(2*healLimit, "the room to settle", p.settled)
	p.Run(2 * time.Second)
	for _, g := range p.guests {
		require.Equal(p.t, p.locked(), g.status.Locked, g.opts.Player)
		require.Len(p.t, g.session.Spectators(), len(p.guests)-len(p.players()))
		for _, other := range p.players() {
			require.True(p.t, g.session.Players()[other.Seats().First()].Connected())
		}
	}
	if p.locked() {
		require.ErrorIs(p.t, p.knock(relay.JoinOptions{}).err, relay.ErrRoomLocked)
	}
	if p.policy.NoSpectators {
		require.ErrorIs(p.t, p.knock(relay.JoinOptions{Spectate: true}).err, relay.ErrNoSpectators)
	}
	for _, g := range p.kicked {
		opts := p.renewed(g.opts)
		opts.Ticket = g.saved
		require.ErrorIs(p.t, p.knock(opts).err, lockstep.ErrKicked)
	}
	if p.status().Phase == lockstep.Running {
		var players []*player
		for _, g := range p.players() {
			players = append(players, g.player)
		}
		p.playOn(healLimit, players...)
	}
}

// checkDelay holds that no spectator knows a tick that the players have only just played.
func (p *party) checkDelay() {
	var played lockstep.Tick
	for _, g := range p.players() {
		if g.status.Phase != lockstep.Running || g.status.Waiting != lockstep.NotWaiting {
			return
		}
		played = max(played, g.status.Tick)
	}
	const slack = time.Second // for the players' own links
	allowed := max(played-lockstep.Tick((p.policy.SpectatorDelay-slack)/p.rules.TickDuration()), 1)
	for _, g := range p.guests {
		if g.opts.Spectate && p.policy.SpectatorDelay > 0 && g.status.Match == p.status().Match {
			require.LessOrEqual(p.t, g.status.Confirmed, allowed)
		}
	}
}
