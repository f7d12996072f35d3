package relay_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

var _ lockstep.MeteredLink = (*session.Peer)(nil)

// An atlas is a tally with much terrain, which only a snapshot has to carry.
type atlas struct {
	tally   *tally
	slots   [32]tally
	terrain []byte
}

func (g *atlas) Step(f *lockstep.Frame)       { g.tally.Step(f) }
func (g *atlas) SaveSlot(slot int)            { g.slots[slot] = *g.tally }
func (g *atlas) LoadSlot(slot int)            { *g.tally = g.slots[slot] }
func (g *atlas) ChecksumSlot(slot int) uint64 { return g.slots[slot].sum }

func (g *atlas) AppendSlot(dst []byte, slot int) []byte {
	return append(g.slots[slot].Save(dst), g.terrain...)
}

func (g *atlas) Load(state []byte) error {
	if len(state) != 8+len(g.terrain) {
		return errors.New("not this atlas")
	}
	return g.tally.Load(state[:8])
}

// noise returns terrain that cannot be compressed.
func noise(size int) []byte {
	terrain := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(terrain)
	return terrain
}

// explore starts a player of an atlas, on a link of its own.
func (w *world) explore(url, link string, terrain []byte, opts relay.JoinOptions) *player {
	w.t.Helper()
	p := &player{w: w, host: w.host("player"), sums: map[lockstep.Tick]uint64{}}
	p.host.SetProfile(netsim.MustProfile(link))
	p.dial(url, opts)
	require.NoError(w.t, p.err)
	p.playGame(p.Client, &atlas{tally: &p.game, terrain: terrain}, lockstep.Config{
		Input:       steer,
		OnConfirmed: func(f *lockstep.Frame, sum uint64) { p.sums[f.Tick] = sum },
	})
	return p
}

var (
	solo     = lockstep.Rules{Seats: 1, InputSize: 2}
	watching = relay.JoinOptions{Room: "friday", Spectate: true}
)

func TestADownloadMayTakeAsLongAsItMoves(t *testing.T) {
	w := newWorld(t, 1)
	n, terrain := w.relay(relay.Options{Listen: session.ListenOptions{Options: session.Options{ResumeWindow: time.Hour}}}), noise(1<<20)
	host := w.explore(n.url(), "delay=10ms", terrain, relay.JoinOptions{Room: "friday", Rules: solo})
	w.Run(13 * time.Second)
	slow := w.explore(n.url(), "delay=30ms,rate=250kbit", terrain, watching)
	stuck := w.explore(n.url(), "delay=30ms,rate=250kbit", terrain, watching)
	w.Run(3 * time.Second)
	stuck.host.Crash()
	w.Run(32 * time.Second)
	require.Equal(t, lockstep.WaitSnapshot, slow.status.Waiting)
	require.Equal(t, 1, n.Stats().Spectators, "the one that takes nothing is dropped")
	w.playOn(30*time.Second, host, slow)
	require.Zero(t, host.status.Forced)
}

func TestJoinersShareOneSnapshot(t *testing.T) {
	const joiners = 16
	w := newWorld(t, 1)
	n, terrain := w.relay(relay.Options{}), noise(4<<20)
	w.explore(n.url(), "delay=10ms", terrain, relay.JoinOptions{Room: "friday", Rules: solo})
	w.Run(14 * time.Second)
	for range joiners {
		w.explore(n.url(), "delay=20ms,rate=2mbit", terrain, watching)
	}
	w.Run(2 * time.Second)
	for _, m := range n.Rooms()[0].Members[1:] {
		require.Greater(t, m.Stats.BytesSent, uint64(100<<10))
		require.Less(t, m.Stats.QueuedBytes, 600<<10)
	}
}
