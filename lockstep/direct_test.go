package lockstep

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A directPlayer reaches its one peer in 10 ms.
type directPlayer struct {
	*player
	peer   *directPlayer
	heard  [][]byte
	tamper func(msg []byte)
}

func (d *directPlayer) SendDirect(msg []byte) {
	if msg = bytes.Clone(msg); d.tamper != nil {
		d.tamper(msg)
	}
	d.w.AfterFunc(10*ms, func() { d.peer.heard = append(d.peer.heard, msg) })
}

func (d *directPlayer) PollDirect(handle func(seats SeatSet, msg []byte)) {
	for _, msg := range d.heard {
		handle(d.peer.attachment.Seats, msg)
	}
	d.heard = nil
}

func directDuel(t *testing.T) (w *world, a, b *directPlayer) {
	w = newWorld(t, "delay=60ms", SequencerConfig{Rules: padRules(2)})
	a, b = new(directPlayer), new(directPlayer)
	a.peer, b.peer = b, a
	for seat, d := range []*directPlayer{a, b} {
		w.joinWith(Attachment{Seats: Seats(seat)}, new(mixer), Config{Delay: FixedDelay(0)}, func(p *player) Transport {
			d.player = p
			return d
		})
	}
	return w, a, b
}

func TestDirectInputsCutTheTicksReplayed(t *testing.T) {
	relayed := room(t, "delay=60ms", padRules(2), Config{Delay: FixedDelay(0)})
	relayed.reach(1200)
	w, a, b := directDuel(t)
	w.reach(1200)
	with, without := a.status.ReplayedTicks+b.status.ReplayedTicks, relayed.players[0].status.ReplayedTicks+relayed.players[1].status.ReplayedTicks
	t.Logf("%d ticks replayed, against %d", with, without)
	require.Less(t, with*5, without)
	w.agree()
}

func TestATwoFacedPeerCausesARollbackAndIsThenIgnored(t *testing.T) {
	w, a, b := directDuel(t)
	w.reach(100)
	b.tamper = func(msg []byte) {
		log := b.match.known.inputs[1]
		if input, ok := log.Get(log.End() - 1); ok {
			if at := bytes.LastIndex(msg, input[:4]); at >= 0 {
				msg[at]++
			}
		}
	}
	w.Run(500 * ms)
	believed := a.status.DirectInputs
	b.tamper = nil
	w.Run(time.Second)
	require.Equal(t, believed, a.status.DirectInputs)
	w.Run(2 * time.Second)
	require.Greater(t, a.status.DirectInputs, believed)
	w.agree()
	requireOwnInputs(t, a.player, pad)
}

func TestDirectInputsOfAForcedSeatAreIgnored(t *testing.T) {
	w, a, b := directDuel(t)
	w.reach(100)
	b.conn.up.dark = true
	w.Run(500 * ms)
	before := a.status
	w.Run(3 * time.Second)
	require.Equal(t, before.DirectInputs, a.status.DirectInputs)
	require.Equal(t, before.Rollbacks, a.status.Rollbacks)
}
