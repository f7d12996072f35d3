package replay

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

type idle struct{}

func (idle) Step(*lockstep.Frame) {}

func writeMatch(tb testing.TB, out io.Writer, length lockstep.Tick) {
	w, err := NewWriter(out, header)
	require.NoError(tb, err)
	frames := make([]*lockstep.Frame, ticks-1)
	for i := range frames {
		frames[i] = frameAt(lockstep.Tick(i))
	}
	for tick := range length {
		f := frames[tick%(ticks-1)]
		f.Tick = tick
		if err := w.WriteFrame(f, 1); err != nil {
			tb.Fatal(err)
		}
	}
	require.NoError(tb, w.Close())
}

// BenchmarkScaleLength takes matches as long as 10 and 100 minutes at 60 Hz. Seeking is
// playing to the last tick, here with a game that costs nothing.
func BenchmarkScaleLength(b *testing.B) {
	for _, length := range []lockstep.Tick{36_000, 360_000} {
		var file bytes.Buffer
		writeMatch(b, &file, length)
		for _, op := range []struct {
			name string
			run  func(*testing.B)
		}{
			{"write", func(b *testing.B) { writeMatch(b, io.Discard, length) }},
			{"open", func(b *testing.B) { open(b, file.Bytes(), idle{}) }},
			{"seek", func(b *testing.B) { require.NoError(b, open(b, file.Bytes(), idle{}).Run()) }},
		} {
			b.Run(fmt.Sprintf("%s/ticks=%d", op.name, length), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					op.run(b)
				}
				if op.name != "open" {
					b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(length), "ns/tick")
				}
			})
		}
	}
}
