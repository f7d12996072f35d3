// Package lab plays duels through a real relay on a simulated network, all in one
// goroutine, so that a page can run them and change the network as it goes.
package lab

import (
	"fmt"
	"math"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// longestStep caps the time that one step simulates. A page that was hidden for a
// minute comes back to the match as it left it.
const longestStep = 100 * time.Millisecond

// Settings are the page's controls. They apply to every player's link.
type Settings struct {
	LatencyMS   int    `json:"latency"` // one way, between a player and the relay
	WanderMS    int    `json:"wander"`  // how far the latency moves above that
	LossPercent int    `json:"loss"`
	Delay       int    `json:"delay"` // of inputs, in ticks
	Redundancy  string `json:"redundancy"`
	// WebSocket adds a second duel over that path. In one match, the inputs that the WebSocket
	// holds up would stall the player on UDP as well, and hide the difference.
	WebSocket bool `json:"websocket"`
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
	duels    []*duel // over UDP, and then any over the WebSocket
}

// New starts a duel between the given controls, in seat 0, and a bot.
func New(controls player.Controls, s Settings) (*Lab, error) {
	l := &Lab{controls: controls}
	if err := l.Set(s); err != nil {
		return nil, err
	}
	return l, nil
}

// Set changes the settings. A new redundancy or path takes a new match, since those are
// fixed at login.
func (l *Lab) Set(s Settings) error {
	link, err := netsim.ParseProfile(fmt.Sprintf("delay=%dms,jitter=%dms,wander=%dms,loss=%d%%", s.LatencyMS, s.LatencyMS/10, s.WanderMS, s.LossPercent))
	if err != nil {
		return err
	}
	if l.duels == nil || s.Redundancy != l.settings.Redundancy || s.WebSocket != l.settings.WebSocket {
		if err := l.start(s, link.Delay); err != nil {
			return err
		}
	}
	l.settings = s
	for _, d := range l.duels {
		if err := d.set(link, lockstep.FixedDelay(s.Delay)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) start(s Settings, delay time.Duration) error {
	redundancy, ok := redundancies[s.Redundancy]
	if !ok {
		return fmt.Errorf("unknown redundancy %q", s.Redundancy)
	}
	paths := []session.Path{session.UDP}
	if s.WebSocket {
		paths = append(paths, session.WebSocket)
	}
	var duels []*duel
	for _, path := range paths {
		d, err := newDuel(l.controls, path, redundancy, delay)
		if err != nil {
			return err
		}
		duels = append(duels, d)
	}
	l.duels = duels
	return nil
}

// Step lets time pass. The players are updated about once a tick however slowly
// the page draws, so that what they suffer is the link's doing.
func (l *Lab) Step(elapsed time.Duration) error {
	elapsed = min(elapsed, longestStep)
	updates := max(1, math.Round(elapsed.Seconds()*game.TickRate))
	for range int(updates) {
		for _, d := range l.duels {
			if err := d.update(elapsed / time.Duration(updates)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Players returns the two players whose screens are shown. The first has the controls, over UDP.
// The second has them over the WebSocket, or else is the first one's opponent.
func (l *Lab) Players() []*player.Player {
	if l.settings.WebSocket {
		return []*player.Player{l.duels[0].players[0], l.duels[1].players[0]}
	}
	return l.duels[0].players
}
