package relay_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

var (
	duel  = lockstep.Rules{Seats: 2, InputSize: 2}
	trio  = lockstep.Rules{Seats: 3, InputSize: 2}
	quad  = lockstep.Rules{Seats: 4, InputSize: 2}
	clean = netsim.MustProfile("clean")
)

// expired is a context for the calls that would otherwise block virtual time.
func expired() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// A world is relays and players on a simulated network.
type world struct {
	*netsim.Network
	t     testing.TB
	store store.Store // shared by the relays made by cluster
	hosts int
}

func newWorld(t testing.TB, seed uint64) *world { return &world{Network: netsim.New(seed), t: t} }

func (w *world) host(kind string) *netsim.Host {
	w.hosts++
	return w.NewHost(fmt.Sprint(kind, w.hosts))
}

// await runs the world until done, which must come within limit.
func (w *world) await(limit time.Duration, what string, done func() bool) {
	w.t.Helper()
	for end := w.Elapsed() + limit; !done(); w.Run(10 * time.Millisecond) {
		require.Less(w.t, w.Elapsed(), end, "waiting for %s", what)
	}
}

// A node is a machine that runs a relay.
type node struct {
	*relay.Server
	w         *world
	host      *netsim.Host
	opts      relay.Options
	storeDown bool
}

func (w *world) relay(opts relay.Options) *node {
	n := w.newNode(opts)
	n.start()
	return n
}

func (w *world) newNode(opts relay.Options) *node {
	n := &node{w: w, host: w.host("relay"), opts: opts}
	n.opts.AccessKey, n.opts.TicketKey, n.opts.Listen.Network = "key", auth.TicketKey{1}, simnet.On(n.host)
	return n
}

// cluster starts relays that share the world's store.
func (w *world) cluster(size int, opts relay.Options) []*node {
	w.wipeStore()
	nodes := make([]*node, size)
	for i := range nodes {
		nodes[i] = w.newNode(opts)
		nodes[i].opts.Store = storeLink{nodes[i]}
		nodes[i].start()
	}
	w.Run(time.Second)
	return nodes
}

func (w *world) wipeStore() { w.store = store.NewMemory(w.Now) }

func (n *node) start() {
	var err error
	n.Server, err = relay.Listen(":7777", n.opts)
	require.NoError(n.w.t, err)
}

func (n *node) restart() {
	n.host.Crash()
	n.start()
}

func (n *node) url() string { return n.URL().String() }

// A storeLink is one relay's way to the store, which can be cut.
type storeLink struct{ *node }

var errStoreCut = errors.New("connection refused")

func (l storeLink) Announce(ctx context.Context, url string, ttl time.Duration) ([]string, error) {
	if l.storeDown {
		return nil, errStoreCut
	}
	return l.w.store.Announce(ctx, url, ttl)
}

func (l storeLink) Lookup(ctx context.Context, room string) (store.Record, error) {
	if l.storeDown {
		return store.Record{}, errStoreCut
	}
	return l.w.store.Lookup(ctx, room)
}

func (l storeLink) Claim(ctx context.Context, room string, seen lockstep.Epoch, next store.Lease) ([][]byte, error) {
	if l.storeDown {
		return nil, errStoreCut
	}
	return l.w.store.Claim(ctx, room, seen, next)
}

func (l storeLink) Write(ctx context.Context, updates []store.Update) ([]store.Outcome, error) {
	if l.storeDown {
		return nil, errStoreCut
	}
	return l.w.store.Write(ctx, updates)
}

func (l storeLink) Post(ctx context.Context, listings []store.Listing, ttl time.Duration) error {
	if l.storeDown {
		return errStoreCut
	}
	return l.w.store.(store.Directory).Post(ctx, listings, ttl)
}

func (l storeLink) List(ctx context.Context, game, after string, limit int) ([]store.Listing, error) {
	if l.storeDown {
		return nil, errStoreCut
	}
	return l.w.store.(store.Directory).List(ctx, game, after, limit)
}

// A tally is a game whose state is a hash of every frame.
type tally struct {
	sum   uint64
	bugAt lockstep.Tick // it goes wrong on this tick, if not zero
}

func (g *tally) Step(f *lockstep.Frame) {
	g.sum = g.sum*1099511628211 ^ digest(f)
	if f.Tick == g.bugAt && g.bugAt != 0 {
		g.sum++
	}
}

func (g *tally) Save(dst []byte) []byte { return binary.BigEndian.AppendUint64(dst, g.sum) }

func (g *tally) Load(state []byte) error {
	if len(state) != 8 {
		return errors.New("not a tally")
	}
	g.sum = binary.BigEndian.Uint64(state)
	return nil
}

func digest(f *lockstep.Frame) uint64 {
	h := fnv.New64a()
	for _, in := range f.Inputs {
		h.Write(in.Data)
		h.Write([]byte{byte(in.Status)})
	}
	for _, c := range f.Commands {
		h.Write([]byte{byte(c.Seat)})
		h.Write(c.Data)
	}
	return h.Sum64() ^ f.Seed ^ uint64(f.Tick)
}

// steer fills an input that names its seat, and changes every few ticks.
func steer(tick lockstep.Tick, seat int, dst []byte) {
	copy(dst, []byte{byte(seat + 1), byte((int(tick) + seat) / 5)})
}

// A player is one process of a game.
type player struct {
	*relay.Client
	w       *world
	host    *netsim.Host
	game    tally
	session *lockstep.Session
	loop    *netsim.Timer
	period  time.Duration
	updated func() // optional
	status  lockstep.Status
	err     error

	sums    map[lockstep.Tick]uint64 // of each confirmed state
	notices []lockstep.Notice
	saved   string // the latest ticket
}

// connect starts a player on a machine of its own, with a clean link.
func (w *world) connect(url string, opts relay.JoinOptions) *player {
	w.t.Helper()
	p := &player{w: w, host: w.host("player"), sums: map[lockstep.Tick]uint64{}}
	p.host.SetProfile(clean)
	p.dial(url, opts)
	if p.err == nil {
		p.play(p.Client, lockstep.Config{
			Input:    steer,
			Result:   func() []byte { return []byte(opts.Player) },
			OnNotice: func(n lockstep.Notice) { p.notices = append(p.notices, n) },
			OnConfirmed: func(f *lockstep.Frame, sum uint64) {
				p.sums[f.Tick] = sum
			},
		})
	}
	return p
}

func (p *player) dial(url string, opts relay.JoinOptions) {
	opts.Dial.Network = simnet.On(p.host)
	opts.OnTicket = func(ticket string) { p.saved = ticket }
	p.Client, p.err = relay.Connect(url, opts)
}

func (p *player) play(transport lockstep.Transport, cfg lockstep.Config) {
	p.playGame(transport, &p.game, cfg)
}

func (p *player) playGame(transport lockstep.Transport, game lockstep.Stepper, cfg lockstep.Config) {
	var err error
	p.session, err = lockstep.NewSession(transport, game, cfg)
	require.NoError(p.w.t, err)
	p.period = time.Second / 60
	p.loop = p.host.NewTimer(func() {
		p.status, p.err = p.session.Update(p.host.Now())
		if p.err == nil {
			p.loop.Reset(p.period)
		}
		if p.updated != nil {
			p.updated()
		}
	})
	p.loop.Reset(0)
}

// try returns a player whose login has ended, one way or the other.
func (w *world) try(url string, opts relay.JoinOptions) *player {
	w.t.Helper()
	p := w.connect(url, opts)
	w.await(15*time.Second, "the login", func() bool { return p.err != nil || p.Joined() })
	return p
}

func (w *world) join(url string, opts relay.JoinOptions) *player {
	w.t.Helper()
	p := w.try(url, opts)
	require.NoError(w.t, p.err)
	return p
}

func (w *world) refused(url string, opts relay.JoinOptions, want error, reason string) {
	w.t.Helper()
	err := w.try(url, opts).err
	require.ErrorIs(w.t, err, want)
	require.ErrorContains(w.t, err, reason)
}

// match fills the room friday, through each URL in turn, and plays a while.
func (w *world) match(rules lockstep.Rules, urls ...string) []*player {
	w.t.Helper()
	players := make([]*player, rules.Seats)
	for i := range players {
		players[i] = w.join(urls[i%len(urls)], relay.JoinOptions{Room: "friday", Rules: rules, Player: fmt.Sprint("p", i)})
	}
	w.playOn(5*time.Second, players...)
	return players
}

// playOn requires that all the players confirm ticks that none had confirmed,
// within limit, and that they agree on all that they have in common.
func (w *world) playOn(limit time.Duration, players ...*player) {
	w.t.Helper()
	var goal lockstep.Tick
	first := players[0]
	for _, p := range players {
		goal = max(goal, p.status.Confirmed+20)
	}
	w.await(limit, "play to go on", func() bool {
		for _, p := range players {
			require.NoError(w.t, p.err, p.host.Name())
			if p.status.Confirmed < goal || p.sums[first.status.Confirmed-15] == 0 {
				return false
			}
		}
		return true
	})
	for _, p := range players[1:] {
		for tick, sum := range p.sums {
			if other, both := first.sums[tick]; both && sum != other {
				require.Failf(w.t, "players disagree", "%s, at tick %d", p.host.Name(), tick)
			}
		}
	}
}

// fails requires that the player ends with an error within limit.
func (p *player) fails(limit time.Duration, want error) {
	p.w.t.Helper()
	p.w.await(limit, "the player to fail", func() bool { return p.err != nil })
	require.ErrorIs(p.w.t, p.err, want)
}

func (p *player) leave() {
	p.session.Leave()
	p.w.Run(time.Second)
}

func (p *player) lostFrames() bool {
	for _, n := range p.notices {
		if _, lost := n.(lockstep.FramesLost); lost {
			return true
		}
	}
	return false
}

func (p *player) on(n *node) bool { return strings.Contains(n.url(), p.Stats().Relay) }
