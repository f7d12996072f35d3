package replay

import (
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A crash says in which step the recorder's game panicked. Its record comes before the
// frames that were not confirmed by then.
type crash struct {
	tick   lockstep.Tick
	timing lockstep.Timing // code that only draws or plays sounds can crash too
}

// The bits of a crash's timing.
const (
	timingPredicted = 1 << iota
	timingRollback
	timingCatchUp
)

func (c crash) append(dst []byte) []byte {
	t := c.timing
	return append(codec.AppendInt(dst, c.tick), bit(t.Predicted, timingPredicted)|bit(t.Rollback, timingRollback)|bit(t.CatchUp, timingCatchUp))
}

func parseCrash(fields *codec.Reader) *crash {
	tick, bits := lockstep.Tick(fields.Index()), fields.Byte()
	return &crash{tick, lockstep.Timing{
		Predicted: bits&timingPredicted != 0, Rollback: bits&timingRollback != 0, CatchUp: bits&timingCatchUp != 0,
	}}
}

// writeCrash adds the frames up to a crash, and flushes.
func (w *Writer) writeCrash(c lockstep.Crashed) error {
	fatal := c.Frames[len(c.Frames)-1]
	w.writeRecord(crash{fatal.Tick, fatal.Timing}.append([]byte{kindCrash}))
	for _, f := range c.Frames {
		if f.Tick < w.next {
			continue // a confirmed tick that was being repeated
		}
		if err := w.WriteFrame(f, 0); err != nil {
			return err
		}
	}
	return w.Flush()
}
