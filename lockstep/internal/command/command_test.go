package command

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestAQueueIsBoundedAndGivesWhatFitsInOrder(t *testing.T) {
	var q Queue
	for _, size := range []int{4, 8, 0, MaxBacklog - 20} {
		require.True(t, q.Add(wire.Command{Data: make([]byte, size)}))
	}
	require.False(t, q.Add(wire.Command{}))
	require.Len(t, q.Take(nil, 15), 1, "the small one may not overtake")
	require.Len(t, q.Take(nil, 15), 2)
	require.True(t, q.Add(wire.Command{Data: make([]byte, 16)}))
	require.False(t, q.Add(wire.Command{}))
}

func TestCommandsAreConfirmedOnceAndInOrderAcrossReconnections(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var outbox Outbox
		var queue Queue
		var given, confirmed []byte
		var unseen []wire.Command // confirmed, in turns that the Session has yet to run
		run := func() {
			for _, c := range unseen {
				require.EqualValues(t, len(confirmed), c.Number)
				confirmed = append(confirmed, c.Data...)
				outbox.Confirm(c.Number + 1)
			}
			unseen = nil
		}
		for i := range byte(60) {
			switch rapid.IntRange(0, 5).Draw(t, "action") {
			case 0, 1:
				require.True(t, outbox.Add(0, []byte{i}))
				given = append(given, i)
			case 2:
				outbox.Send(2, func(c wire.Command) bool { return rapid.Bool().Draw(t, "taken") && queue.Add(c) })
			case 3:
				unseen = queue.Take(unseen, 6)
			case 4:
				run()
			case 5: // a handshake
				queue = Queue{}
				run()
				outbox.Resend()
			}
		}
		outbox.Send(math.MaxInt, queue.Add)
		unseen = queue.Take(unseen, MaxBacklog)
		run()
		require.Equal(t, given, confirmed)
		require.Empty(t, outbox.InFlight())
		require.Zero(t, outbox.Unsent())
	})
}
