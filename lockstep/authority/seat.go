package authority

import (
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal"
)

// An InputStatus says where the input that a seat handed out came from.
type InputStatus uint8

const (
	// Idle means that the seat's inputs have not begun, and this one is all zeros. The client
	// has predicted no such step, so the game should leave the player's body alone.
	Idle InputStatus = iota
	// Fresh means that the input is the client's next.
	Fresh
	// Repeated means that the next input is late, and this is the last one again. The game
	// may want to ignore buttons, such as fire, that should not repeat.
	Repeated
)

// SeatStats counts what became of a seat's inputs.
type SeatStats struct {
	Applied, Repeated, Skipped uint64
	Waiting                    int // in the inbox now
}

// A Seat is the host's inbox for one client.
type Seat struct {
	host   *Host
	client lockstep.Link
	state  func(dst []byte) []byte

	life    int64
	inbox   *internal.InputLog // its floor is the next input to hand out
	last    []byte
	waited  int // steps since the first input came
	started bool
	stats   SeatStats
}

// Receive handles a message from the seat's client, unless it is for another channel.
// An error wraps [ErrMalformed].
func (s *Seat) Receive(channel uint8, msg []byte) error {
	if channel != Channel {
		return nil
	}
	r := internal.NewReader(msg)
	life, size := r.Index(), int(r.Byte())
	if r.Err() == nil && size != len(s.last) {
		return malformed("the client's InputSize is %d, the host's is %d", size, len(s.last))
	}
	bundle, newest := r, int64(0)
	s.host.bundles.Read(&r, len(s.last), func(i int64, _ []byte) { newest = i })
	switch {
	case !r.Done():
		return malformed("a bundle of inputs is cut short or has bytes left over")
	case life > s.life:
		return malformed("inputs for life %d, but the seat is in life %d", life, s.life)
	case life < s.life:
		return nil
	case newest >= s.inbox.Floor()+MaxPending:
		return malformed("input %d is %d or more past the next to apply, %d", newest, MaxPending, s.inbox.Floor())
	}
	s.host.bundles.Read(&bundle, size, func(i int64, input []byte) { s.inbox.Put(i, input) })
	return nil
}

// Next returns the seat's input for this step. Call it once a tick. The input is valid
// until the next call, and must not be changed.
func (s *Seat) Next() ([]byte, InputStatus) {
	waiting := s.waiting()
	if !s.started {
		if depth := s.host.config.Depth; waiting == 0 || waiting <= depth && s.waited < depth {
			s.waited += min(waiting, 1)
			return s.last, Idle
		}
		s.started = true
	}
	if waiting == 0 {
		s.stats.Repeated++
		return s.last, Repeated
	}

	next := s.inbox.Floor() + int64(min(max(s.host.config.Skip(waiting), 0), waiting-1))
	input, held := s.inbox.Get(next)
	// A bundle starts after an input that we lack only if the client has given up on it.
	for !held {
		next++
		input, held = s.inbox.Get(next)
	}
	copy(s.last, input)
	s.stats.Applied++
	s.stats.Skipped += uint64(next - s.inbox.Floor())
	s.inbox.Trim(next + 1)
	return s.last, Fresh
}

// Restart begins a new life, as after a respawn. Inputs that the client made for the old
// one are dropped on both sides, and the next state is not counted as a correction. The
// seat is Idle until the client has heard.
func (s *Seat) Restart() {
	s.life++
	s.inbox.Reset(0)
	clear(s.last)
	s.waited, s.started = 0, false
}

// Stats returns the counters so far, over all lives.
func (s *Seat) Stats() SeatStats {
	stats := s.stats
	stats.Waiting = s.waiting()
	return stats
}

func (s *Seat) waiting() int { return int(s.inbox.End() - s.inbox.Floor()) }
