package lockstep

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp/netsim"
)

// A mixer is a game whose state depends on all that a step may read.
type mixer struct {
	tick Tick
	hash uint64

	saves, loads int
	onStep       func(g *mixer, f *Frame)
}

func mix(hash, v uint64) uint64 {
	hash = (hash ^ v) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

func (g *mixer) Step(f *Frame) {
	if f.Tick != g.tick {
		panic("a step out of order")
	}
	g.tick++
	g.hash = mix(g.hash, f.Seed)
	for _, input := range f.Inputs {
		g.mixIn(input.Data, uint64(input.Status), input.Joined, input.Left)
	}
	for _, c := range f.Commands {
		g.mixIn(c.Data, uint64(c.Seat), false, false)
	}
	g.mixIn(nil, 0, f.Paused, f.Last)
	if g.onStep != nil {
		g.onStep(g, f)
	}
}

func (g *mixer) mixIn(data []byte, n uint64, a, b bool) {
	for _, v := range data {
		g.hash = mix(g.hash, uint64(v))
	}
	if a {
		n += 100
	}
	if b {
		n += 200
	}
	g.hash = mix(g.hash, n)
}

func (g *mixer) Save(dst []byte) []byte {
	g.saves++
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(g.tick)), g.hash)
}

func (g *mixer) Load(state []byte) error {
	if len(state) < 16 {
		return errors.New("too short")
	}
	g.loads++
	g.tick, g.hash = Tick(binary.BigEndian.Uint64(state)), binary.BigEndian.Uint64(state[8:])
	return nil
}

// pad is a controller that changes on about two ticks in five, a few bytes at a
// time, as a person's does.
func pad(tick Tick, seat int, dst []byte) {
	for tick > 0 && mix(mix(1, uint64(tick)), uint64(seat))%5 >= 2 {
		tick--
	}
	for i := range min(len(dst), 4) {
		dst[i] = byte(mix(mix(uint64(i), uint64(tick)), uint64(seat)))
	}
}

// noise is a controller whose every byte changes on every tick.
func noise(tick Tick, seat int, dst []byte) {
	for i := range dst {
		dst[i] = byte(mix(mix(uint64(i), uint64(tick)), uint64(seat)))
	}
}

// A player is a participant, with a Transport whose connection can be swapped.
type player struct {
	*Session
	w          *world
	attachment Attachment
	profile    netsim.Profile
	conn       *conn
	inbox      []envelopeOn
	game       *mixer

	timer       *netsim.Timer
	interval    time.Duration // between updates
	stepCost    time.Duration // added to it for each step
	skew        time.Duration // of its clock
	afterUpdate func(Status)
	err         error

	seen    []seenTick // by tick
	next    Tick
	notices []Notice
	events  []EventReport
}

type envelopeOn struct {
	channel uint8
	msg     []byte
}

type seenTick struct {
	frame *Frame
	sum   uint64
}

func sameFrame(a, b *Frame) bool {
	return a.Tick == b.Tick && a.Seed == b.Seed && a.Paused == b.Paused && a.Last == b.Last &&
		slices.EqualFunc(a.Inputs, b.Inputs, func(a, b Input) bool {
			return a.Status == b.Status && a.Joined == b.Joined && a.Left == b.Left && bytes.Equal(a.Data, b.Data)
		}) &&
		slices.EqualFunc(a.Commands, b.Commands, func(a, b Command) bool { return a.Seat == b.Seat && bytes.Equal(a.Data, b.Data) })
}

func (w *world) seat(seat int, cfg Config) *player {
	return w.join(Attachment{Seats: Seats(seat)}, cfg)
}

func (w *world) spectate() *player { return w.join(Attachment{Role: Spectator}, Config{}) }

func (w *world) join(a Attachment, cfg Config) *player {
	game := new(mixer)
	p := w.joinWith(a, game, cfg, nil)
	p.game = game
	return p
}

// joinWith adds a participant. If wrap is not nil, it stands in for the transport.
func (w *world) joinWith(a Attachment, game Stepper, cfg Config, wrap func(*player) Transport) *player {
	p := &player{w: w, attachment: a, profile: w.profile, interval: w.q.rules.TickDuration()}
	if cfg.Input == nil {
		cfg.Input = pad
	}
	cfg.OnStart = func(Setup) { p.seen, p.next = nil, 0 }
	cfg.OnConfirmed, cfg.OnNotice = p.confirmed, p.noticed
	cfg.OnEvent = func(e EventReport) { p.events = append(p.events, e) }
	var transport Transport = p
	if wrap != nil {
		transport = wrap(p)
	}
	var err error
	p.Session, err = NewSession(transport, game, cfg)
	require.NoError(w.t, err)
	w.players = append(w.players, p)
	p.connect()
	p.timer = w.NewTimer(p.update)
	p.timer.Reset(time.Duration(mix(w.seed, uint64(len(w.players))) % uint64(p.interval)))
	return p
}

func (p *player) update() {
	var st Status
	if st, p.err = p.Update(p.w.Now().Add(p.skew)); p.err == nil {
		p.timer.Reset(p.interval + time.Duration(st.Steps)*p.stepCost)
	}
	if p.afterUpdate != nil {
		p.afterUpdate(st)
	}
}

func (p *player) confirmed(f *Frame, sum uint64) {
	if f.Tick != p.next {
		p.w.t.Fatalf("tick %d was confirmed when %d was next", f.Tick, p.next)
	}
	p.next++
	p.seen = append(p.seen, make([]seenTick, int(f.Tick)-len(p.seen))...)
	p.seen = append(p.seen, seenTick{f.Clone(), sum})
}

func (p *player) noticed(n Notice) {
	p.notices = append(p.notices, n)
	switch n := n.(type) {
	case Restored:
		p.next, p.seen = n.Tick, p.seen[:min(int(n.Tick), len(p.seen))]
	case FramesLost:
		p.seen = p.seen[:min(int(n.From), len(p.seen))]
	}
}

func noticesOf[T Notice](p *player) (found []T) {
	for _, n := range p.notices {
		if n, ok := n.(T); ok {
			found = append(found, n)
		}
	}
	return found
}

func (p *player) at(tick Tick) seenTick {
	if int(tick) < len(p.seen) {
		return p.seen[tick]
	}
	return seenTick{}
}

// ticksWhere lists the confirmed ticks on which seat's input meets a condition.
func (p *player) ticksWhere(seat int, meets func(Input) bool) (ticks []Tick) {
	for _, seen := range p.seen {
		if seen.frame != nil && meets(seen.frame.Inputs[seat]) {
			ticks = append(ticks, seen.frame.Tick)
		}
	}
	return ticks
}

func forced(i Input) bool { return i.Status == Forced }
func joined(i Input) bool { return i.Joined }
func left(i Input) bool   { return i.Left }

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
	c.up = lane{w: w, link: netsim.NewLink(p.profile, netsim.Up, w.seed)}
	c.down = lane{w: w, link: netsim.NewLink(p.profile, netsim.Down, w.seed)}
	c.down.deliver = func(channel uint8, msg []byte) { p.inbox = append(p.inbox, envelopeOn{channel, msg}) }
	c.up.deliver = func(channel uint8, msg []byte) {
		if w.paused {
			w.unread = append(w.unread, func() { c.up.deliver(channel, msg) })
			return
		}
		q.Receive(w.Now(), c.member, channel, msg)
		w.advance()
	}
	var err error
	c.member, err = q.Attach(w.Now(), &c.down, p.attachment)
	require.NoError(w.t, err)
	p.conn = c
	w.advance()
}

func (p *player) hangUp() {
	if p.conn != nil {
		p.conn.up.dead, p.conn.down.dead, p.inbox = true, true, nil
	}
}

// cut makes the player's link dark both ways, or heals it.
func (p *player) cut(dark bool) { p.conn.up.dark, p.conn.down.dark = dark, dark }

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

func (p *player) Flush() { p.conn.up.flush() }

func (p *player) Poll(handle func(channel uint8, msg []byte)) error {
	inbox := p.inbox
	p.inbox = nil
	for _, e := range inbox {
		handle(e.channel, e.msg)
		clear(e.msg) // it is valid only during the call
	}
	return nil
}
