package history

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func archiveOf(log *Log) *Archive {
	a := new(Archive)
	for turn := log.Start(); turn < log.Next(); turn++ {
		run, _ := log.Run(turn, turn+1, 0)
		a.Add(turn, run.Records)
	}
	return a
}

// recalling returns a log of the second epoch that starts at turn 5000, and a recall
// of all before that.
func recalling() (*Log, *Recall) {
	r := new(Recall)
	r.Begin(0, 0)
	return play(charter(era(2, 5000, 5000)), 5000, 5010), r
}

func TestARecallExtendsTheLogInSmallSteps(t *testing.T) {
	old := play(charter(), 0, 5005)
	log, r := recalling()
	recent, _ := log.Run(5000, 5010, 1<<20)
	log.Checkpoint(false)
	archive, steps := archiveOf(old), 0
	for ; r.Active(); steps++ {
		require.True(t, r.Add(0, log, archive.Answer(r.Question(log))))
	}
	require.Greater(t, steps, 2)
	want, _ := old.Run(0, 5000, 1<<20)
	got, _ := log.Run(0, 5010, 1<<20)
	require.Equal(t, append(want.Records, recent.Records...), got.Records)
	require.True(t, log.Checkpoint(false).Replace, "the store lacks them")
}

func TestARecallTakesOnlyTheMatchsOwnRecords(t *testing.T) {
	genuine, _ := play(charter(), 0, 5).Run(0, 5, 1<<20)
	forged := bytes.Clone(genuine.Records)
	forged[3] ^= 1
	late := archiveOf(play(charter(), 100, 200))
	for name, run := range map[string]wire.Run{
		"none":          late.Answer(wire.Recall{To: 5000}),
		"forged":        {Records: forged},
		"of other turn": {First: 1, Records: genuine.Records},
	} {
		log, r := recalling()
		require.False(t, r.Add(0, log, run), name)
		require.Equal(t, wire.Recall{To: 5000}, r.Question(log), name)
	}

	log, r := play(charter(era(2, 3, 3)), 9, 10), new(Recall)
	r.Begin(0, 0)
	require.False(t, r.Add(0, log, genuine), "the second epoch decided turn 3 anew")
	require.Equal(t, wire.Recall{From: 3, To: 9}, r.Question(log))
}

func TestATrickleEarnsAHolderLittleTime(t *testing.T) {
	log, r := recalling()
	one, _ := play(charter(), 0, 1).Run(0, 1, 0)
	require.True(t, r.Add(3*time.Second, log, one))
	require.InDelta(t, recallPatience, r.Deadline(), float64(10*time.Millisecond))
}

func TestARecallThatWouldOverfillTheLogFailsAndRests(t *testing.T) {
	log, r := recalling()
	log.maxBytes = recallBytes / 2
	r.Add(0, log, archiveOf(play(charter(), 0, 5000)).Answer(r.Question(log)))
	require.EqualValues(t, 5000, log.Start())
	r.Begin(recallPause-1, 0)
	require.False(t, r.Active())
	r.Begin(0, 4900)
	require.True(t, r.Active(), "fewer turns may fit")
}
