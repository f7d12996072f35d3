package lockstep_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	spectatorDelay = 45 * time.Second
	delayTicks     = lockstep.Tick(spectatorDelay / (time.Second / 20))
)

func delayedRoom(t *testing.T) (w *world, host, guest *player) {
	rules := padRules(2)
	rules.TickRate = 20
	w = newWorld(t, "loss5", lockstep.SequencerConfig{Rules: rules, Policy: lockstep.Policy{SpectatorDelay: spectatorDelay}})
	return w, w.host(), w.seat(1, lockstep.Config{})
}

// keepSecrets fails the test if p is sent a frame or a snapshot too soon, whatever it does with them.
func (w *world) keepSecrets(p *player) *player {
	p.conn.down.tamper = func(channel uint8, msg []byte) []byte {
		var turns wire.Turn
		if frames, _ := wire.ParseFrames(msg); channel == wire.ChannelFrames && frames.Label == w.label() {
			turns = frames.Run.First + wire.Turn(len(w.records(frames.Run)))
		} else if chunk, _ := wire.ParseChunk(msg); channel == wire.ChannelSnapshots {
			turns = chunk.Turn
		}
		if st := w.q.Status(); turns > 0 && st.Phase != lockstep.Ended {
			require.LessOrEqual(w.t, lockstep.Tick(turns), st.Confirmed-delayTicks)
		}
		return msg
	}
	return p
}

// trails requires that p plays smoothly at the delay, and sees what the player saw.
func (w *world) trails(p, player *player) {
	w.t.Helper()
	for range 20 {
		w.Run(250 * ms)
		require.NoError(w.t, p.err)
		require.InDelta(w.t, int(w.q.Status().Confirmed-delayTicks), int(p.Status().Confirmed), 12)
	}
	last := p.Status().Confirmed - 1
	require.Equal(w.t, player.at(last).sum, p.at(last).sum)
}

func TestSpectatorsTrailTheMatchWheneverTheyCome(t *testing.T) {
	w, host, _ := delayedRoom(t)
	first := w.keepSecrets(w.spectate())
	w.Run(spectatorDelay - time.Second)
	require.Equal(t, lockstep.WaitStart, first.Status().Waiting)
	early := w.keepSecrets(w.spectate())
	w.Run(3 * time.Second)
	w.trails(first, host)
	w.trails(early, host)

	w.Run(2 * time.Minute)
	late := w.keepSecrets(w.spectate())
	w.Run(5 * time.Second)
	w.trails(late, host)
	assert.Equal(t, 1, late.Status().Jumps)
	require.Greater(t, w.q.Memory().Snapshots, 0)
	w.q.DropSnapshots()
	require.Zero(t, w.q.Memory().Snapshots)

	require.NoError(t, host.Pause())
	w.Run(time.Minute)
	require.Equal(t, lockstep.WaitResume, first.Status().Waiting)
	require.NoError(t, host.Resume())
	w.Run(time.Second)
	w.trails(first, host)
	assert.Zero(t, first.Status().Jumps+first.Status().Rejoins)
}

func TestSpectatorsSeeTheEndingAlthoughThePlayersMoveOn(t *testing.T) {
	for _, paused := range []bool{false, true} {
		w, host, _ := delayedRoom(t)
		watcher := w.keepSecrets(w.spectate())
		w.Run(time.Minute)
		if paused {
			require.NoError(t, host.Pause())
			w.Run(20 * time.Second)
		}
		require.NoError(t, host.End())
		w.until("the end", time.Second, func() bool { return host.Status().Done })
		final := host.Status()
		require.NoError(t, host.Rematch())

		w.Run(spectatorDelay / 3)
		require.InDelta(t, int(final.Confirmed-delayTicks*2/3), int(watcher.Status().Confirmed), 12)
		w.until("the spectator's end", spectatorDelay, func() bool { return watcher.Status().Done })
		require.Equal(t, final.Checksum, watcher.Status().Checksum)
		w.Run(5 * time.Second)
		require.EqualValues(t, 2, watcher.Status().Match)
		w.trails(watcher, host)
	}
}

func TestTheDelayOutlastsARebuildThatASpectatorReachesFirst(t *testing.T) {
	for _, stored := range []bool{true, false} {
		w, host, guest := delayedRoom(t)
		watcher := w.spectate()
		w.Run(2 * time.Minute)
		var checkpoint []byte
		if stored {
			checkpoint, _ = w.q.Checkpoint(true)
		}
		w.crash()
		w.restart(checkpoint)
		watcher.connect()
		w.keepSecrets(watcher)
		w.Run(5 * time.Second)
		host.connect()
		guest.connect()
		w.Run(3 * time.Second)
		assert.Empty(t, noticesOf[lockstep.FramesLost](host))
		if !stored { // the frames that it needs died with the relay, so it waits for a snapshot to age
			w.Run(spectatorDelay + 3*time.Second)
		}
		w.trails(watcher, host)
	}
}
