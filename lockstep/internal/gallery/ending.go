package gallery

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// An ending is no secret, so its frames go in runs of runTime, that much early.
	runTime  = 250 * time.Millisecond
	runBytes = 1000
	// lastLook is how long spectators see the end before they hear of any rematch.
	lastLook = 2 * time.Second
	// maxBehind is how far a spectator may trail the others, and still be shown the ending.
	maxBehind = wire.AheadTurns / 2
)

// An Ending is the part of a match that spectators had yet to see when it ended. It is a
// copy, so the players may go on to a rematch while it is shown. It never changes.
type Ending struct {
	first  wire.Turn
	cues   []Cue
	overAt time.Duration
}

// A Cue is one message of an ending, and its time on the Sequencer's clock.
type Cue struct {
	At     time.Duration
	Frames []byte     // a message of the frames channel; or else
	Room   *wire.Room // the state of the room
}

// Ending copies the ending from a log that is complete. The players' tick 0 was due at origin.
func (g *Gallery) Ending(now, origin time.Duration, log *history.Log, label wire.Label) *Ending {
	visible, end := g.Visible(log.Next()), log.Next()
	// If the match ended in a pause, the spectators' clock must be set going again.
	origin = max(origin+g.Delay(), now-g.base.Duration(g.base.FirstTick(visible)))
	due := func(turn wire.Turn) time.Duration { return origin + g.base.Duration(g.base.FirstTick(turn)) }

	e := &Ending{first: max(visible-maxBehind, log.Start()), overAt: due(end) + runTime + lastLook}
	room := wire.Room{Phase: wire.Running, Turns: visible, Origin: origin, Charter: log.SealedCharter()}
	e.cues = append(e.cues, Cue{At: now, Room: &room})
	for from := e.first; from < end; {
		run, next := log.Run(from, min(from+g.base.Turns(runTime), end), runBytes)
		e.cues = append(e.cues, Cue{At: due(from) - runTime, Frames: wire.Frames{Label: label, Run: run}.Append(nil)})
		from = next
	}
	ended := room
	ended.Phase = wire.Ended
	ended.Turns = end
	e.cues = append(e.cues, Cue{At: due(end) + runTime, Room: &ended})
	return e
}

// A Showing is one spectator's way through an Ending. The zero value shows nothing.
type Showing struct {
	ending *Ending
	next   int
}

// Show starts the ending for a spectator who needs the turns from that one on, if it has them.
func (e *Ending) Show(from wire.Turn) Showing {
	if from < e.first {
		return Showing{}
	}
	return Showing{ending: e}
}

// Active reports whether the spectator is still being shown the ending.
func (s *Showing) Active() bool { return s.ending != nil }

// Advance passes send the cues that are due, until it refuses one. It returns when the
// next is due, or Never once the showing is over.
func (s *Showing) Advance(now time.Duration, send func(Cue) bool) (next time.Duration) {
	for ; s.next < len(s.ending.cues); s.next++ {
		if cue := s.ending.cues[s.next]; now < cue.At || !send(cue) {
			return cue.At
		}
	}
	if now < s.ending.overAt {
		return s.ending.overAt
	}
	*s = Showing{}
	return wire.Never
}
