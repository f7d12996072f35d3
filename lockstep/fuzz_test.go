package lockstep_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A fuzzed script is a list of messages, each a channel, a length and bytes.
// Channel 4 stands for the next control message in order, so that the fuzzer
// need not find the stream's id.
func runScript(script []byte, from *lane, receive func(channel uint8, msg []byte)) {
	for in := codec.NewReader(script); in.Len() > 0; {
		channel, msg := in.Byte()%5, in.Take(min(int(in.Byte()), in.Len()))
		if channel == 4 && len(msg) > 0 {
			e := wire.Envelope{Type: wire.Kind(msg[0]), Body: msg[1:]}
			channel, msg = wire.ChannelControl, wire.AppendControl(nil, from.stream, from.skip(), e)
		}
		receive(channel, msg)
	}
}

// seedScripts adds each kind of message that a lane carries in an eventful match.
func seedScripts(f *testing.F, lane func(*conn) *lane) {
	w := newWorld(f, "clean", lockstep.SequencerConfig{Rules: desyncRules(2, lockstep.Repair)})
	w.seat(0, lockstep.Config{})
	p, kinds := w.seat(1, lockstep.Config{}), map[[2]byte]bool{}
	p.corrupt(20)
	record := func(channel uint8, msg []byte) []byte {
		body, key := msg, [2]byte{channel}
		if e, ok := ordered(channel, msg); ok {
			body, key = e.Append([]byte{byte(e.Type)}), [2]byte{4, byte(e.Type)}
		}
		if !kinds[key] && len(body) < 256 {
			kinds[key] = true
			f.Add(append([]byte{key[0], byte(len(body))}, body...), len(kinds)%2 == 0)
		}
		return msg
	}
	for range 2 {
		lane(p.conn).tamper = record
		w.reach(w.q.Status().Confirmed + 60)
		require.NoError(f, p.Command(1, []byte("go")))
		require.NoError(f, p.Publish(1, "k", "v"))
		for _, m := range []wire.Message{wire.SetLocked{Locked: true}, wire.KickSpectator{ID: 1}, wire.SpectatorNews{ID: 1, Present: true}, wire.ConnectionNews{}} {
			record(wire.ChannelControl, wire.AppendControl(nil, 1, 1, m))
		}
		w.crash()
		w.restart(nil)
		w.players[0].connect()
		p.connect()
	}
}

// fuzzedRoom is a running match, or one that is being rebuilt, and its last player.
func fuzzedRoom(t *testing.T, rebuilding bool) (*world, *directPlayer) {
	w := newWorld(t, "delay=5ms", lockstep.SequencerConfig{Rules: desyncRules(3, lockstep.Repair)})
	w.seat(0, lockstep.Config{})
	w.seat(1, lockstep.Config{})
	last := &directPlayer{peer: &directPlayer{player: w.players[0]}}
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(2)}, &mixer{anyOrder: true}, lockstep.Config{}, func(p *player) lockstep.Transport {
		last.player = p
		return last
	})
	w.reach(20)
	if rebuilding {
		w.crash()
		w.restart(nil)
		for _, p := range w.players {
			p.connect()
		}
		for last.conn.up.number == 0 { // until the new stream has begun
			w.Run(ms)
		}
	}
	return w, last
}

func FuzzSequencer(f *testing.F) {
	seedScripts(f, func(c *conn) *lane { return &c.up })
	f.Fuzz(func(t *testing.T, script []byte, rebuilding bool) {
		w, p := fuzzedRoom(t, rebuilding)
		c := p.conn
		runScript(script, &c.up, func(channel uint8, msg []byte) {
			w.q.Receive(w.Now(), c.member, channel, msg)
			w.advance()
		})
		w.agree(w.players[:2]...)
		require.Zero(t, w.players[0].Status().Jumps)
	})
}

func FuzzSession(f *testing.F) {
	seedScripts(f, func(c *conn) *lane { return &c.down })
	f.Fuzz(func(t *testing.T, script []byte, rebuilding bool) {
		w, p := fuzzedRoom(t, rebuilding)
		p.deceived = true
		p.conn.down.stream = p.conn.up.stream
		runScript(script, &p.conn.down, func(channel uint8, msg []byte) {
			p.heard = append(p.heard, bytes.Clone(msg))
			p.inbox.Deliver(channel, msg)
			w.Run(2 * tick60)
		})
		w.agree(w.players[:2]...)
	})
}

func FuzzCheckpoint(f *testing.F) {
	w := room(f, "clean", padRules(2), lockstep.Config{})
	w.reach(5)
	genuine, _ := w.q.Checkpoint(true)
	f.Add(genuine)
	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		if _, err := lockstep.NewSequencer(w.Now(), lockstep.SequencerConfig{Rules: padRules(2), Key: roomKey, Checkpoint: checkpoint}); err == nil && len(checkpoint) > 0 {
			require.True(t, bytes.HasPrefix(checkpoint, genuine[:20]))
		}
	})
}

// FuzzCheckpointEntry reaches behind the seals that stop FuzzCheckpoint.
func FuzzCheckpointEntry(f *testing.F) {
	v := documentedVectors(f)
	f.Add(byte(wire.EntryRun), v["frames"][2:])
	f.Add(byte(wire.EntrySnapshot), append([]byte{0xac, 2}, v["snapshot"]...))
	f.Add(byte(wire.EntryDeflated), v["deflatedentry"])
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		checkpoint := sealedEntry(wire.EntryCharter, v["charter"]).Append([]byte{wire.CheckpointVersion})
		q, err := rebuildVectorRoom(t, sealedEntry(wire.EntryKind(kind), body).Append(checkpoint), nil)
		if err != nil {
			require.ErrorIs(t, err, lockstep.ErrBadCheckpoint)
			return
		}
		require.EqualValues(t, 1, q.Status().Match)
	})
}

// A rival's standing comes from another player, and sets the pace.
func FuzzStanding(f *testing.F) {
	f.Add(wire.Standing{Trip: 150 * ms, Shares: true, Lateness: 140 * ms, Lead: -ms}.Append(nil)[1:])
	f.Fuzz(func(t *testing.T, body []byte) {
		w := room(t, "delay=5ms", padRules(2), lockstep.Config{})
		a, b := w.players[0], w.players[1]
		b.conn.up.tamper = rewriteStandings(func(*wire.Standing) bool { return false })
		w.Every(100*ms, func() {
			w.q.Receive(w.Now(), b.conn.member, wire.ChannelInputs, append(append(w.label().Append(nil), wire.TagStanding), body...))
		})
		w.reach(240, a)
		require.NoError(t, a.err)
		require.Zero(t, a.Status().Forced)
	})
}
