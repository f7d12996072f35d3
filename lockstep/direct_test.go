package lockstep_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A directPlayer reaches its one peer in 10 ms, and any extra.
type directPlayer struct {
	*player
	peer   *directPlayer
	extra  time.Duration
	heard  [][]byte
	tamper func(msg []byte)
}

func (d *directPlayer) SendDirect(msg []byte) {
	msg = bytes.Clone(msg)
	if d.tamper != nil {
		d.tamper(msg)
	}
	d.w.AfterFunc(10*ms+d.extra, func() { d.peer.heard = append(d.peer.heard, msg) })
}

func (d *directPlayer) PollDirect(handle func(seats lockstep.SeatSet, msg []byte)) {
	for _, msg := range d.heard {
		handle(d.peer.attachment.Seats, msg)
	}
	d.heard = nil
}

func directDuel(t *testing.T) (w *world, a, b *directPlayer) {
	w = newWorld(t, "delay=60ms", lockstep.SequencerConfig{Rules: padRules(2)})
	a, b = new(directPlayer), new(directPlayer)
	a.peer, b.peer = b, a
	for seat, d := range []*directPlayer{a, b} {
		w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, new(mixer), lockstep.Config{Delay: lockstep.FixedDelay(0)}, func(p *player) lockstep.Transport {
			d.player = p
			return d
		})
	}
	return w, a, b
}

func TestDirectInputsCutTheTicksReplayed(t *testing.T) {
	relayed := room(t, "delay=60ms", padRules(2), lockstep.Config{Delay: lockstep.FixedDelay(0)})
	relayed.reach(1200)
	w, a, b := directDuel(t)
	w.reach(1200)
	with, without := a.Status().ReplayedTicks+b.Status().ReplayedTicks, relayed.players[0].Status().ReplayedTicks+relayed.players[1].Status().ReplayedTicks
	t.Logf("%d ticks replayed, against %d", with, without)
	require.Less(t, with*5, without)
	w.agree()
}

func TestATwoFacedPeerCausesARollbackAndIsThenIgnored(t *testing.T) {
	w, a, b := directDuel(t)
	w.reach(100)
	b.tamper = func(msg []byte) {
		in := codec.NewReader(msg)
		wire.ParseLabel(&in)
		if wire.ParseTag(&in) == wire.TagClock {
			return
		}
		var newest []byte
		new(wire.BundleReader).Read(&in, 6, func(_ wire.Turn, input []byte) { newest = bytes.Clone(input) })
		if at := bytes.LastIndex(msg, newest[:4]); at >= 0 {
			msg[at]++
		}
	}
	w.Run(500 * ms)
	believed := a.Status().DirectInputs
	b.tamper = nil
	w.Run(time.Second)
	require.Equal(t, believed, a.Status().DirectInputs)
	w.Run(2 * time.Second)
	require.Greater(t, a.Status().DirectInputs, believed)
	w.agree()
	requireOwnInputs(t, a.player, pad)
}

func TestDirectInputsOfAForcedSeatAreIgnored(t *testing.T) {
	w, a, b := directDuel(t)
	w.reach(100)
	b.conn.up.Dark = true
	w.Run(500 * ms)
	before := a.Status()
	w.Run(3 * time.Second)
	require.Equal(t, before.DirectInputs, a.Status().DirectInputs)
	require.Equal(t, before.Rollbacks, a.Status().Rollbacks)
}
