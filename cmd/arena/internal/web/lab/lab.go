// Package lab is a duel through a real relay on a simulated network, all in one
// goroutine, so that a page can run it and change the network as it goes.
package lab

import (
	"fmt"
	"math"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// longestStep caps the time that one step simulates. A page that was hidden for a
// minute comes back to the match as it left it.
const longestStep = 100 * time.Millisecond

// Settings are the page's controls. They apply to both players' links.
type Settings struct {
	LatencyMS   int    `json:"latency"` // one way, between a player and the relay
	LossPercent int    `json:"loss"`
	Delay       int    `json:"delay"` // of inputs, in ticks
	Redundancy  string `json:"redundancy"`
}

var redundancies = map[string]ack.Redundancy{
	"adaptive": {},
	"none":     {Mode: ack.Fixed},
	"light":    {Mode: ack.Fixed, Repeats: 1},
	"heavy":    {Mode: ack.Fixed, Repeats: 5, Echoes: 2},
}

// A Lab is not safe for concurrent use.
type Lab struct {
	controls player.Controls
	settings Settings
	sim      *netsim.Network
	hosts    []*netsim.Host
	players  []*player.Player
}

// New starts a duel between the given controls, in seat 0, and a bot.
func New(controls player.Controls, s Settings) (*Lab, error) {
	l := &Lab{controls: controls}
	return l, l.Set(s)
}

// Set changes the settings. A new redundancy takes a new match, since that is
// fixed at login.
func (l *Lab) Set(s Settings) error {
	profile, err := netsim.ParseProfile(fmt.Sprintf("delay=%dms,jitter=%dms,loss=%d%%", s.LatencyMS, s.LatencyMS/10, s.LossPercent))
	if err != nil {
		return err
	}
	if l.sim == nil || s.Redundancy != l.settings.Redundancy {
		if err := l.start(s.Redundancy, profile.Delay); err != nil {
			return err
		}
	}
	for seat, p := range l.players {
		l.hosts[seat].SetProfile(profile)
		if err := p.SetDelay(lockstep.FixedDelay(s.Delay)); err != nil {
			return err
		}
	}
	l.settings = s
	return nil
}

// start logs the players in without loss, so that play begins at once. The delay
// is there already, since one that comes later looks like a queue at first.
func (l *Lab) start(name string, delay time.Duration) error {
	redundancy, ok := redundancies[name]
	if !ok {
		return fmt.Errorf("unknown redundancy %q", name)
	}
	l.sim, l.hosts, l.players = netsim.New(1), nil, nil
	on := func(host *netsim.Host) session.Options {
		return session.Options{Network: simnet.On(host), Redundancy: redundancy}
	}
	server, err := relay.Listen(":7777", relay.Options{Listen: session.ListenOptions{Options: on(l.sim.NewHost("relay"))}})
	if err != nil {
		return err
	}
	for seat, controls := range []player.Controls{l.controls, nil} {
		host := l.sim.NewHost(fmt.Sprint("seat", seat))
		host.SetProfile(netsim.Profile{Delay: delay})
		p, err := player.Connect(server.URL().String(), player.Options{Controls: controls, Join: relay.JoinOptions{
			Room: "lab", Rules: game.Rules(2, lockstep.Deadline), Seats: []int{seat},
			Dial: session.DialOptions{Options: on(host), Path: session.UDP},
		}})
		if err != nil {
			return err
		}
		l.hosts, l.players = append(l.hosts, host), append(l.players, p)
	}
	l.sim.Run(8*delay + time.Millisecond) // a login takes four round trips
	return nil
}

// Step lets time pass. The players are updated about once a tick however slowly
// the page draws, so that what they suffer is the link's doing.
func (l *Lab) Step(elapsed time.Duration) error {
	elapsed = min(elapsed, longestStep)
	updates := max(1, math.Round(elapsed.Seconds()*game.TickRate))
	for range int(updates) {
		l.sim.Run(elapsed / time.Duration(updates))
		for _, p := range l.players {
			if _, err := p.Update(l.sim.Now()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Players returns the players, by seat.
func (l *Lab) Players() []*player.Player { return l.players }
