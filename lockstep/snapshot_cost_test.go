package lockstep_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// BenchmarkLongestStep reports the longest call of a Sequencer, which an owner makes
// under its lock, while a snapshot arrives last chunk first and is then checkpointed.
func BenchmarkLongestStep(b *testing.B) {
	for _, size := range []int{1 << 20, 32 << 20} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			data := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			// Anything can interrupt a step, so each counts with the best of its times.
			best := timeSteps(b, data)
			for b.Loop() {
				for i, took := range timeSteps(b, data) {
					best[i] = min(best[i], took)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(slices.Max(best).Microseconds()), "µs/step")
		})
	}
}

func timeSteps(b *testing.B, data []byte) (times []time.Duration) {
	now := time.Unix(1, 0)
	q, err := lockstep.NewSequencer(now, lockstep.SequencerConfig{Rules: padRules(1)})
	require.NoError(b, err)
	p := newPuppet(b, q, now, lockstep.Attachment{Seats: lockstep.Seats(0)})
	p.send(wire.Ready{Match: 1, Ready: true})
	p.send(wire.Follow{Match: 1, Snapshot: wire.AnySnapshot, CanSerialize: true})
	p.now = now.Add(420 * ms)
	q.Receive(p.now, p.member, wire.ChannelInputs, append(wire.Label{Match: 1, Epoch: 1}.Append(nil), bundleOf(0, 1, make([]byte, 6))...))
	q.Advance(p.now)
	snapshot := wire.Snapshot{Turn: wire.Turn(q.Status().Confirmed), Data: data}
	p.send(wire.Vouch{Match: 1, Voucher: snapshot.Voucher()})

	timed := func(step func()) {
		start := time.Now()
		step()
		times = append(times, time.Since(start))
	}
	var msg []byte
	for i := len(data)/wire.ChunkBytes - 1; i >= 0; i-- {
		part := data[i*wire.ChunkBytes:][:wire.ChunkBytes]
		msg = wire.Chunk{Stream: p.stream, Match: 1, Turn: snapshot.Turn, Size: len(data), Index: i, Data: part}.Append(msg[:0])
		timed(func() { q.Receive(p.now, p.member, wire.ChannelSnapshots, msg) })
	}
	for steps := 0; q.Status().Snapshots == 0; steps++ {
		require.Less(b, steps, len(data)/wire.ChunkBytes)
		timed(func() { q.Advance(p.now) })
	}
	timed(func() { q.BeginCheckpoint(true) })
	return times
}
