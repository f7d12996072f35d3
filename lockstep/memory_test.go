package lockstep_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

const noiseBytes = 40_000

// A noisyMixer has a large state that cannot be compressed.
type noisyMixer struct {
	mixer
	noise []byte
}

func (g *noisyMixer) Save(dst []byte) []byte { return append(g.mixer.Save(dst), g.noise...) }

func (w *world) joinNoisy(a lockstep.Attachment) *player {
	game := &noisyMixer{noise: make([]byte, noiseBytes)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(game.noise)
	return w.joinWith(a, game, lockstep.Config{NoPrediction: true}, nil)
}

func TestSnapshotsStayWithinWhatTheOwnerAllows(t *testing.T) {
	allowed := noiseBytes / 2
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1), MayHoldSnapshots: func(bytes int) bool { return bytes <= allowed }})
	w.joinNoisy(lockstep.Attachment{Seats: lockstep.Seats(0)}).afterUpdate = func(lockstep.Status) {
		require.LessOrEqual(t, w.q.Memory().Snapshots, allowed)
	}
	w.Run(15 * time.Second)
	require.Equal(t, 1, w.q.Status().SnapshotsForgone)
	first := w.joinNoisy(lockstep.Attachment{Role: lockstep.Spectator})
	w.agree()
	require.NotNil(t, first.at(0).frame, "it ran the frames instead")

	allowed = noiseBytes * 3 / 2
	w.Run(40 * time.Second)
	require.Equal(t, 1, w.q.Status().Snapshots, "a second would not fit beside it")
	require.Equal(t, 2, w.q.Status().SnapshotsForgone)
	require.InDelta(t, noiseBytes, w.q.Memory().Snapshots, 1000)
	w.agree()
}

func TestAnOwnerCanTakeItsMemoryBack(t *testing.T) {
	rules := padRules(1)
	rules.CommandBytes = 4096
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: rules})
	p := w.joinNoisy(lockstep.Attachment{Seats: lockstep.Seats(0)})
	p.afterUpdate = func(lockstep.Status) { _ = p.Command(0, make([]byte, 2000)) } // refused until the match runs
	w.reach(630)
	stuck := w.joinNoisy(lockstep.Attachment{Role: lockstep.Spectator})
	stuck.conn.down.chunksRefused = true
	w.reach(1230, p)
	require.InDelta(t, 2*noiseBytes, w.q.Memory().Snapshots, 2000, "the older is still being sent")
	require.Greater(t, w.q.Memory().Frames, 2<<20)

	w.q.DropSnapshots()
	w.q.TrimLog()
	require.Zero(t, w.q.Memory().Snapshots)
	require.Less(t, w.q.Memory().Frames, 300<<10)
	late := w.joinNoisy(lockstep.Attachment{Role: lockstep.Spectator})
	w.Run(16 * time.Second)
	require.ErrorIs(t, stuck.err, lockstep.ErrNoSnapshot)
	require.ErrorIs(t, late.err, lockstep.ErrNoSnapshot)
	w.agree(p)
	require.Zero(t, p.Status().Forced)
}

func TestChatThatWaitsForASeatCountsAsMemory(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2)})
	speaker, deaf := w.seat(0, lockstep.Config{}), w.seat(1, lockstep.Config{})
	w.Run(2 * time.Second)
	deaf.freeze(time.Minute)
	w.Run(3 * time.Second)
	before := w.q.Memory().Other
	for range 10 {
		require.NoError(t, speaker.Say(lockstep.Seats(1), make([]byte, 1000)))
	}
	w.Run(time.Second)
	require.GreaterOrEqual(t, w.q.Memory().Other-before, 10_000)
}
