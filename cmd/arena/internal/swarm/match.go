package swarm

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

const (
	botLureEvery = 4 * game.TickRate // sooner than a lure expires, so some are refused
	// settleTicks is how long after the end the players may take to agree with the host.
	settleTicks = 30 * game.TickRate
)

// Config sets up a match.
type Config struct {
	// The host's and the players' ends of each seat's connection.
	Hosts, Players []lockstep.Transport
	Ticks          lockstep.Tick // zero for no end
	Seed           uint64
	// Controls, if set, replaces the bots.
	Controls func(w *game.World, tick lockstep.Tick, seat int) game.Pad
	// Person, if set, takes over seat 0 when it first returns a pad that is not at rest.
	Person func(now time.Time) game.Pad
}

// A Match runs a host and its players, which share nothing but their connections and a
// clock. After the last tick it freezes the world, to see that the players come to agree
// with the host. It is safe for concurrent use.
type Match struct {
	config Config

	mu       sync.Mutex
	pacer    authority.Pacer // the host's
	host     *host
	players  []*player
	tookOver bool // the person steers seat 0
	attended bool // the person has pressed some other key, so lures are left to them
	agreed   bool
	fault    error // from Press
}

// NewMatch returns a match at tick 0.
func NewMatch(config Config) (m *Match, err error) {
	m = &Match{config: config, players: make([]*player, len(config.Players))}
	m.host, err = newHost(config.Hosts, config.Seed)
	for seat := 0; seat < len(m.players) && err == nil; seat++ {
		m.players[seat], err = newPlayer(config.Players[seat], seat, len(m.players))
	}
	return m, err
}

// Run plays in real time until the match is over or ctx ends.
func (m *Match) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		next, err := m.Advance(time.Now())
		if err != nil || next.IsZero() {
			return err
		}
		time.Sleep(time.Until(next))
	}
	return ctx.Err()
}

// Advance plays the ticks that are due, and returns when the next is: zero once the match is over.
func (m *Match) Advance(now time.Time) (next time.Time, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fault != nil {
		return time.Time{}, m.fault
	}
	for seat := range m.players {
		if err := m.play(seat, now); err != nil {
			return time.Time{}, fmt.Errorf("seat %d: %w", seat, err)
		}
	}
	for range m.pacer.Advance(now) {
		if err := m.host.step(m.frozen()); err != nil {
			return time.Time{}, fmt.Errorf("host: %w", err)
		}
		m.agreed = m.frozen() && m.inAgreement()
		if m.agreed || m.frozen() && m.host.tick > m.config.Ticks+settleTicks {
			return time.Time{}, nil
		}
	}
	next = m.pacer.Deadline()
	for _, p := range m.players {
		if due := p.pacer.Deadline(); due.Before(next) {
			next = due
		}
	}
	return next, nil
}

func (m *Match) frozen() bool { return m.config.Ticks > 0 && m.host.tick >= m.config.Ticks }

// play runs the steps that are due for one player, whose client paces it to suit its link.
func (m *Match) play(seat int, now time.Time) error {
	p := m.players[seat]
	for range p.pacer.Advance(now) {
		if err := cmp.Or(p.receive(now), m.control(seat, now)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Match) control(seat int, now time.Time) error {
	p := m.players[seat]
	if m.frozen() {
		return p.step(game.Pad{Buttons: game.Brake})
	}
	if seat == 0 && m.config.Person != nil {
		if pad := m.config.Person(now); m.tookOver || pad != (game.Pad{}) {
			m.tookOver = true
			return p.step(pad)
		}
	}
	if m.config.Controls != nil {
		return p.step(m.config.Controls(p.own.truth, m.host.tick, seat))
	}
	if due := (p.steps+seat*game.TickRate)%botLureEvery == game.TickRate/2; due && (seat > 0 || !m.attended) {
		return cmp.Or(p.dropLure(), p.step(p.hunt()))
	}
	return p.step(p.hunt())
}

// inAgreement reports whether each player has the host's score, its own craft where the
// host has it, and exactly the beings within its sight.
func (m *Match) inAgreement() bool {
	for seat, p := range m.players {
		if p.own.truth.Score != m.host.world.Score || m.offBy(seat) > fixed.One/16 {
			return false
		}
		visible := 0
		for id, truth := range m.host.beings.All() {
			if m.host.distance(seat, truth) <= sight {
				visible++
				if held := p.beings.Get(id); held == nil || !held.mirrors(truth) {
					return false
				}
			}
		}
		if visible != p.beings.Len() {
			return false
		}
	}
	return true
}

func (m *Match) offBy(seat int) fixed.Num {
	return m.players[seat].own.craft.Position.Sub(m.host.world.Crafts[seat].Position).Len()
}

func (b *being) mirrors(truth *being) bool {
	return b.kind == truth.kind && b.grown == truth.grown && b.seat == truth.seat &&
		b.position.X/grain == truth.position.X/grain && b.position.Y/grain == truth.position.Y/grain
}
