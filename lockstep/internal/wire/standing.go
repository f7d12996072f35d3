package wire

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// TagStanding starts a Standing on the inputs channel, from Version2 on. It is
// never sent on a direct path.
const TagStanding = TagClock + 1

// maxStanding bounds each time in a Standing, either side of zero.
const maxStanding = 10 * time.Second

// A Standing is what a player says of its own timing. The Sequencer leaves time
// for its round trip at a start, and in a duel passes it on to the rival.
type Standing struct {
	Trip time.Duration
	// Shares says that the player shares rollback with a rival, so that the rest counts.
	Shares bool
	// Lateness is how long after sampling its own input for a tick the player would
	// learn the rival's, if neither of them led.
	Lateness time.Duration
	// Lead is how much earlier than necessary the player sends its inputs.
	Lead time.Duration
}

// Append appends the standing as a field.
func (s Standing) Append(dst []byte) []byte {
	dst = appendTime(append(dst, TagStanding), s.Trip)
	dst = codec.AppendBool(dst, s.Shares)
	dst = appendTime(dst, s.Lateness)
	return appendTime(dst, s.Lead)
}

// ParseStanding reads a standing after its tag, and cuts each time to its bound.
func ParseStanding(in *codec.Reader) Standing {
	bounded := func() time.Duration { return max(-maxStanding, min(parseTime(in), maxStanding)) }
	return Standing{Trip: bounded(), Shares: in.Bool(), Lateness: bounded(), Lead: bounded()}
}
