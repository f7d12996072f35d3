package lockstep_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func FuzzSequencer(f *testing.F) {
	seedScripts(f, func(c *conn) *lane { return &c.up })
	f.Fuzz(func(t *testing.T, script []byte, rebuilding bool) {
		w, p := fuzzedRoom(t, rebuilding)
		c := p.conn
		w.runScript(script, &c.up, func(channel uint8, msg []byte) {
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
		w.runScript(script, &p.conn.down, func(channel uint8, msg []byte) {
			p.heard = append(p.heard, bytes.Clone(msg))
			p.inbox.Deliver(channel, msg)
			w.Run(w.rules.TickDuration())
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
