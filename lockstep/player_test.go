package lockstep_test

import (
	"bytes"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A player is a participant, with a Transport whose connection can be swapped.
type player struct {
	*lockstep.Session
	w          *world
	attachment lockstep.Attachment
	profile    netsim.Profile
	conn       *conn
	inbox      netmodel.Inbox
	cfg        lockstep.Config
	game       *mixer

	timer       *netsim.Timer
	interval    time.Duration // between updates
	stepCost    time.Duration // added to it for each step
	skew        time.Duration // of its clock
	afterUpdate func(lockstep.Status)
	err         error

	seen    []seenTick // by tick
	next    lockstep.Tick
	notices []lockstep.Notice
	events  []lockstep.EventReport

	held       map[wire.Turn]wire.Sealed
	welcomedIn wire.Epoch
	tamper     tamperer // of what it sends on each new connection
	deceived   bool     // its Sequencer is hostile, so nothing that it sees is checked
}

type seenTick struct {
	frame *lockstep.Frame
	sum   uint64
}

func sameFrame(a, b *lockstep.Frame) bool {
	return a.Tick == b.Tick && a.Seed == b.Seed && a.Paused == b.Paused && a.Last == b.Last &&
		slices.EqualFunc(a.Inputs, b.Inputs, func(a, b lockstep.Input) bool {
			return a.Status == b.Status && a.Joined == b.Joined && a.Left == b.Left && bytes.Equal(a.Data, b.Data)
		}) &&
		slices.EqualFunc(a.Commands, b.Commands, func(a, b lockstep.Command) bool { return a.Seat == b.Seat && bytes.Equal(a.Data, b.Data) })
}

func (w *world) seat(seat int, cfg lockstep.Config) *player {
	return w.join(lockstep.Attachment{Seats: lockstep.Seats(seat)}, cfg)
}

func (w *world) spectate() *player {
	return w.join(lockstep.Attachment{Role: lockstep.Spectator}, lockstep.Config{})
}

func (w *world) join(a lockstep.Attachment, cfg lockstep.Config) *player {
	game := new(mixer)
	p := w.joinWith(a, game, cfg, nil)
	p.game = game
	return p
}

// joinWith adds a participant. If wrap is not nil, it stands in for the transport.
func (w *world) joinWith(a lockstep.Attachment, game lockstep.Stepper, cfg lockstep.Config, wrap func(*player) lockstep.Transport) *player {
	p := &player{w: w, attachment: a, profile: w.profile, interval: w.rules.TickDuration(), held: map[wire.Turn]wire.Sealed{}}
	if cfg.Input == nil {
		cfg.Input = pad
	}
	cfg.OnStart = func(lockstep.Setup) { p.seen, p.next = nil, 0 }
	cfg.OnConfirmed, cfg.OnNotice = p.confirmed, p.noticed
	cfg.OnEvent = func(e lockstep.EventReport) { p.events = append(p.events, e) }
	var transport lockstep.Transport = p
	if wrap != nil {
		transport = wrap(p)
	}
	p.cfg = cfg
	var err error
	p.Session, err = lockstep.NewSession(transport, game, cfg)
	require.NoError(w.t, err)
	w.players = append(w.players, p)
	p.connect()
	p.timer = w.NewTimer(p.update)
	p.timer.Reset(time.Duration(mix(w.seed, uint64(len(w.players))) % uint64(p.interval)))
	return p
}

func (p *player) update() {
	st, err := p.Update(p.w.Now().Add(p.skew))
	p.err = err
	if err == nil {
		p.timer.Reset(p.interval + time.Duration(st.Steps)*p.stepCost)
	}
	if p.afterUpdate != nil {
		p.afterUpdate(st)
	}
}

func (p *player) confirmed(f *lockstep.Frame, sum uint64) {
	if p.deceived {
		return
	}
	if f.Tick != p.next {
		p.w.t.Fatalf("tick %d was confirmed when %d was next", f.Tick, p.next)
	}
	p.next++
	p.seen = append(p.seen, make([]seenTick, int(f.Tick)-len(p.seen))...)
	p.seen = append(p.seen, seenTick{f.Clone(), sum})
}

func (p *player) noticed(n lockstep.Notice) {
	if p.deceived {
		return
	}
	p.notices = append(p.notices, n)
	switch n := n.(type) {
	case lockstep.Restored:
		p.next, p.seen = n.Tick, p.seen[:min(int(n.Tick), len(p.seen))]
	case lockstep.FramesLost:
		p.seen = p.seen[:min(int(n.From), len(p.seen))]
	}
}

func noticesOf[T lockstep.Notice](p *player) (found []T) {
	for _, n := range p.notices {
		if n, ok := n.(T); ok {
			found = append(found, n)
		}
	}
	return found
}

func (p *player) at(tick lockstep.Tick) seenTick {
	if int(tick) < len(p.seen) {
		return p.seen[tick]
	}
	return seenTick{}
}

// ticksWhere lists the confirmed ticks on which seat's input meets a condition.
func (p *player) ticksWhere(seat int, meets func(lockstep.Input) bool) (ticks []lockstep.Tick) {
	for _, seen := range p.seen {
		if seen.frame != nil && meets(seen.frame.Inputs[seat]) {
			ticks = append(ticks, seen.frame.Tick)
		}
	}
	return ticks
}

func forced(i lockstep.Input) bool { return i.Status == lockstep.Forced }
func joined(i lockstep.Input) bool { return i.Joined }
func left(i lockstep.Input) bool   { return i.Left }

// commands lists the confirmed commands of seat.
func (p *player) commands(seat int) (all []string) {
	for _, seen := range p.seen {
		if seen.frame == nil {
			continue
		}
		for _, c := range seen.frame.Commands {
			if c.Seat == seat {
				all = append(all, string(c.Data))
			}
		}
	}
	return all
}

// connect swaps in a new connection to the present Sequencer.
func (p *player) connect() {
	p.hangUp()
	w, q, c := p.w, p.w.q, new(conn)
	w.seed++
	var read func(channel uint8, msg []byte)
	read = func(channel uint8, msg []byte) {
		if w.paused {
			msg = bytes.Clone(msg)
			w.unread = append(w.unread, func() { read(channel, msg) })
			return
		}
		q.Receive(w.Now(), c.member, channel, msg)
		w.advance()
	}
	c.up = w.newLane(p.profile, netsim.Up, read)
	c.up.tamper = p.tamper
	c.down = w.newLane(p.profile, netsim.Down, p.inbox.Deliver)
	var err error
	c.member, err = q.Attach(w.Now(), &c.down, p.attachment)
	require.NoError(w.t, err)
	p.conn = c
	w.conns = append(w.conns, c)
	w.advance()
}

func (p *player) hangUp() {
	if p.conn != nil {
		p.conn.up.Closed, p.conn.down.Closed = true, true
		p.inbox.Clear()
	}
}

// cut makes the player's link dark both ways, or heals it.
func (p *player) cut(dark bool) { p.conn.up.Dark, p.conn.down.Dark = dark, dark }

// freeze stops the player's process for d.
func (p *player) freeze(d time.Duration) { p.timer.Reset(d) }

// kill ends the player's process without a word, and forgets the player.
func (p *player) kill() {
	p.timer.Stop()
	p.hangUp()
	p.w.players = slices.DeleteFunc(slices.Clone(p.w.players), func(other *player) bool { return other == p })
}

func (p *player) Send(channel uint8, msg []byte) error { return p.conn.up.Send(channel, msg) }

func (p *player) SendUnreliable(channel uint8, msg []byte) error {
	return p.conn.up.SendUnreliable(channel, msg)
}

func (p *player) Flush() { p.conn.up.Flush() }

func (p *player) Poll(handle func(channel uint8, msg []byte)) error {
	return p.inbox.Poll(func(channel uint8, msg []byte) {
		if !p.deceived {
			p.noteHoldings(channel, msg)
		}
		handle(channel, msg)
	})
}
