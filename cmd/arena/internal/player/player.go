// Package player is one participant in a lockstep match of arena: a connection
// to a relay, a session and a world. It uses no terminal and opens no files, so
// it also runs in a browser.
package player

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
	"github.com/stepwire/stepwire/relay"
)

const (
	updateInterval = time.Second / game.TickRate
	leaveTimeout   = 2 * time.Second
	keptHashes     = 60 * game.TickRate
)

// Controls chooses a seat's input for a tick. The world is the player's latest
// prediction, and must not be changed.
type Controls func(w *game.World, tick lockstep.Tick, seat int) game.Pad

// Options says how to take part.
type Options struct {
	Join     relay.JoinOptions
	Delay    lockstep.Delay
	StepCost time.Duration // how long to make each step take
	Ticks    lockstep.Tick // stop once so many are confirmed; zero plays to the match's end
	Controls Controls      // nil means the built-in bot

	// OnTicket, if not nil, is given each new ticket for the player's seat.
	OnTicket func(room string, seat int, ticket string)

	// The caller closes these, after [Player.Close].
	Frames io.Writer // gets each confirmed frame as text, if not nil
	Record io.Writer // gets a replay, if not nil
}

// Player is safe for concurrent use.
type Player struct {
	client client

	mu       sync.Mutex // guards the rest
	session  *lockstep.Session
	world    *game.World    // nil until the match is set up
	smoothed *smoothedWorld // the same world, as the session steps it
	recorder *replay.Recorder
	frames   *FrameLog
	hashes   [keptHashes]tickHash
	ticket   string // the last one given to onTicket
	onTicket func(room string, seat int, ticket string)
}

type tickHash struct {
	ticks lockstep.Tick
	hash  uint64
}

// Join enters a room, and returns once it has a seat or has been refused.
func Join(ctx context.Context, url string, opts Options) (*Player, error) {
	client, err := relay.Join(ctx, url, opts.Join)
	if err != nil {
		return nil, err
	}
	return newPlayer(client, opts)
}

// Connect is [Join] without the wait. A refusal comes from [Player.Update].
func Connect(url string, opts Options) (*Player, error) {
	client, err := relay.Connect(url, opts.Join)
	if err != nil {
		return nil, err
	}
	return newPlayer(client, opts)
}

func newPlayer(client *relay.Client, opts Options) (p *Player, err error) {
	p = &Player{client: client, frames: NewFrameLog(opts.Frames), onTicket: opts.OnTicket}
	if p.session, err = lockstep.NewSession(client, nil, p.config(opts)); err != nil {
		client.Abort()
		return nil, err
	}
	p.passTicket()
	return p, nil
}

func (p *Player) passTicket() {
	if ticket := p.client.Ticket(); ticket != p.ticket && p.onTicket != nil {
		p.ticket = ticket
		for seat := range p.client.Seats().All() {
			p.onTicket(p.client.Room(), seat, ticket)
		}
	}
}

func (p *Player) config(opts Options) lockstep.Config {
	controls := opts.Controls
	if controls == nil {
		controls = func(w *game.World, _ lockstep.Tick, seat int) game.Pad { return game.Bot(w, seat) }
	}
	cfg := lockstep.Config{
		Delay:  opts.Delay,
		StopAt: opts.Ticks,
		NewGame: func(setup lockstep.Setup) (_ lockstep.Stepper, err error) {
			p.world, err = game.ForMatch(setup)
			if err != nil {
				return nil, err
			}
			p.smoothed = newSmoothedWorld(p.world)
			return heavyWorld{p.smoothed, opts.StepCost}, nil
		},
		Input: func(tick lockstep.Tick, seat int, dst []byte) { controls(p.world, tick, seat).Encode(dst) },
		OnConfirmed: func(f *lockstep.Frame, checksum uint64) {
			p.hashes[(f.Tick+1)%keptHashes] = tickHash{f.Tick + 1, checksum}
			p.frames.Add(f)
		},
	}
	if opts.StepCost > 0 {
		cfg.Clock = time.Now
	}
	if opts.Record != nil {
		p.recorder = replay.Record(&cfg, game.Name, func(lockstep.Setup) (io.WriteCloser, error) {
			return unclosed{opts.Record}, nil
		})
	}
	return cfg
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// Update advances the match. Call it once for each drawn frame, or call
// [Player.Run].
func (p *Player) Update(now time.Time) (done bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status, err := p.session.Update(now)
	p.passTicket()
	err = cmp.Or(err, p.frames.Flush())
	if err == nil && p.recorder != nil {
		err = p.recorder.Err()
	}
	return status.Done, err
}

// Run plays until the last tick is confirmed, something fails or ctx ends.
func (p *Player) Run(ctx context.Context) error {
	ticker := time.NewTicker(updateInterval)
	defer ticker.Stop()
	for {
		if done, err := p.Update(time.Now()); done || err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close gives up the seat, and completes the replay.
func (p *Player) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.session.Leave()
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	_ = p.client.Close(ctx) // a relay that misses the goodbye frees the seat in its own time
	if p.recorder == nil {
		return nil
	}
	return p.recorder.Close()
}

// Hash returns the hash of the state after so many confirmed ticks, if that was
// within the last minute of play.
func (p *Player) Hash(ticks lockstep.Tick) (hash Hash, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept := p.hashes[ticks%keptHashes]
	return Hash(kept.hash), kept.ticks == ticks && kept.hash != 0
}

// Status returns the session's status after the last update.
func (p *Player) Status() lockstep.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session.Status()
}

// Seats returns what the room shows of each seat.
func (p *Player) Seats() []lockstep.SeatInfo {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session.Players()
}

// Start closes the lobby without waiting for everybody, if the player is the host.
func (p *Player) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session.Start()
}

// SetDelay changes the input delay.
func (p *Player) SetDelay(d lockstep.Delay) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session.SetDelay(d)
}

// World returns a copy of the predicted world, or nil before the match is set up.
func (p *Player) World() *game.World {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.world == nil {
		return nil
	}
	return p.world.Clone()
}

// Room returns the room's name.
func (p *Player) Room() string { return p.client.Room() }
