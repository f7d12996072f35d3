package rollback

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// script records what a Timeline asks. It saves only at even ticks.
type script []string

func (s *script) Restore(tick int64) int64 {
	*s = append(*s, fmt.Sprint("load ", tick&^1))
	return tick &^ 1
}

func (s *script) Step(tick int64, replay bool) { *s = append(*s, fmt.Sprint(tick, replay)) }

func TestTimelineReplaysFromTheEarliestWrongTick(t *testing.T) {
	var line Timeline[int64]
	line.Run(new(script), 5)
	line.Invalidate(4)
	line.Invalidate(3)
	line.Invalidate(9)

	var got script
	replayed, fresh := line.Run(&got, 6)
	require.Equal(t, script{"load 2", "2 true", "3 true", "4 true", "5 false"}, got)
	require.Equal(t, [2]int{3, 1}, [2]int{replayed, fresh})

	got = nil
	line.Run(&got, 5)
	require.Equal(t, script{"load 4", "4 true"}, got, "a target in the past unwinds")
	require.EqualValues(t, 5, line.Next())
}
