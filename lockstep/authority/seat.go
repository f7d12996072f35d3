package authority

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// SeatStats counts what became of a seat's inputs.
type SeatStats struct {
	Applied uint64 // handed out in their turn
	Forced  uint64 // steps on which the next was late
	Skipped uint64 // discarded by the SkipPolicy, or given up by the client
	Waiting int    // in the inbox now
}

// A Seat is the host's inbox for one client.
type Seat struct {
	host   *Host
	client lockstep.Link
	state  func(dst []byte) []byte

	life    int64
	inbox   *codec.InputLog[int64] // its floor is the next input to hand out
	last    []byte
	waited  int // steps since the first input came
	started bool
	stats   SeatStats
}

// Receive handles a message from the seat's client, unless it is for another channel.
// It does not keep msg. An error matches [lockstep.ErrProtocol], and changed nothing.
func (s *Seat) Receive(channel uint8, msg []byte) error {
	if channel != wire.Prediction {
		return nil
	}
	return wire.Inputs.Receive(msg, s.receiveInputs)
}

func (s *Seat) receiveInputs(r codec.Reader) error {
	life, size := r.Index(), int(r.Byte())
	if r.Err() == nil && size != len(s.last) {
		return fmt.Errorf("the client's InputSize is %d, the host's is %d", size, len(s.last))
	}
	bundle, newest := r, int64(0)
	s.host.bundles.Read(&r, len(s.last), func(i int64, _ []byte) { newest = i })
	switch {
	case !r.Done():
		return errors.New("a bundle of inputs is cut short or has bytes left over")
	case life > s.life:
		return fmt.Errorf("inputs for life %d, but the seat is in life %d", life, s.life)
	case life < s.life:
		return nil
	case newest >= s.inbox.Floor()+MaxPending:
		return fmt.Errorf("input %d is %d or more past the next to apply, %d", newest, MaxPending, s.inbox.Floor())
	}
	s.host.bundles.Read(&bundle, size, func(i int64, input []byte) { s.inbox.Put(i, input) })
	return nil
}

// Next returns the seat's input for this step. Call it once a tick. The input is valid
// until the next call or Restart, and must not be changed. Its status is one of:
//
//   - [lockstep.Absent]: the inputs have not begun, and this one is all zeros. The client
//     has predicted no such step, so the game should leave the player's body alone.
//   - [lockstep.Present]: it is the client's next.
//   - [lockstep.Forced]: the next is late, so this is the last one again, with
//     HostConfig.Buttons cleared. The late one still gets its turn.
func (s *Seat) Next() ([]byte, lockstep.InputStatus) {
	waiting := s.waiting()
	if !s.started {
		if depth := s.host.config.Depth; waiting == 0 || waiting <= depth && s.waited < depth {
			s.waited += min(waiting, 1)
			return s.last, lockstep.Absent
		}
		s.started = true
	}
	if waiting == 0 {
		for i, mask := range s.host.config.Buttons {
			s.last[i] &^= mask
		}
		s.stats.Forced++
		return s.last, lockstep.Forced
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
	return s.last, lockstep.Present
}

// Restart begins a new life, as after a respawn. Inputs that the client made for the old
// one are dropped on both sides, and the next state is not counted as a correction. The
// seat is absent until the client has heard.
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
