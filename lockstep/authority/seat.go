package authority

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/depth"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// SeatStats counts what became of a seat's inputs.
type SeatStats struct {
	Applied uint64 // handed out in their turn
	Forced  uint64 // steps on which the next was late, or the inbox was filling again
	Skipped uint64 // discarded by the SkipPolicy, or given up by the client
	Waiting int    // in the inbox now
}

// A Seat is the host's inbox for one client.
type Seat struct {
	host   *Host
	client lockstep.Link
	state  func(dst []byte) []byte

	wishes wire.Wishes
	life   int64
	inbox  *codec.InputLog[int64] // its floor is the next input to hand out
	keeper depth.Keeper
	last   []byte
	stats  SeatStats
}

// Receive handles a message from the seat's client, unless it is for another channel.
// It does not keep msg. An error matches [lockstep.ErrProtocol], and changed nothing.
func (s *Seat) Receive(channel uint8, msg []byte) error {
	switch {
	case channel != wire.Prediction:
		return nil
	case wire.Offer.Starts(msg):
		return wire.Offer.Receive(msg, s.receiveOffer)
	}
	return wire.Inputs.Receive(msg, s.receiveInputs)
}

func (s *Seat) receiveOffer(body codec.Reader) error {
	wishes, err := wire.ReadOffer(body)
	s.wishes |= wishes
	s.keeper.Paced = s.wishes&wantsReports != 0
	return err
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
	s.keeper.Lost(newest - s.inbox.End())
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
//     HostConfig.Buttons cleared. The late one still gets its turn, once the inbox has
//     its depth again.
func (s *Seat) Next() ([]byte, lockstep.InputStatus) {
	if s.keeper.Release(s.inbox.Floor(), s.inbox.End()) {
		s.take()
		return s.last, lockstep.Present
	}
	if !s.keeper.Started() {
		return s.last, lockstep.Absent
	}
	for i, mask := range s.host.config.Buttons {
		s.last[i] &^= mask
	}
	s.stats.Forced++
	return s.last, lockstep.Forced
}

// take moves the next input that is not to be skipped from the inbox to last.
func (s *Seat) take() {
	next := s.inbox.Floor() + int64(s.surplus())
	input, held := s.inbox.Get(next)
	// A bundle starts after an input that we lack only if the client has given up on it.
	for !held {
		next++
		input, held = s.inbox.Get(next)
	}
	if next > s.inbox.Floor() {
		s.skipTo(next)
	}
	copy(s.last, input)
	s.stats.Applied++
	s.inbox.Trim(next + 1)
}

func (s *Seat) surplus() int {
	waiting := s.waiting()
	if policy := s.host.config.Skip; policy != nil {
		return min(max(policy(waiting), 0), waiting-1)
	}
	return s.keeper.Skip(waiting)
}

// skipTo tells both games that the inputs before next are skipped.
func (s *Seat) skipTo(next int64) {
	h, first := s.host, s.inbox.Floor()
	s.stats.Skipped += uint64(next - first)
	if s.wishes&wantsSkips != 0 {
		h.msg = skip{life: s.life, first: InputNumber(first), count: int(next - first)}.message(h.msg)
		_ = s.client.Send(wire.Prediction, h.msg) // only a closed or hopelessly full link refuses it
	}
	if h.config.OnSkip == nil {
		return
	}
	for number := first; number < next; number++ {
		input, _ := s.inbox.Get(number)
		h.config.OnSkip(s, InputNumber(number), input)
	}
}

// report tells a client that paces itself how deep its inbox is.
func (s *Seat) report() {
	if !s.keeper.Paced {
		return
	}
	if r, ok := s.keeper.Report(s.inbox.Floor()); ok {
		s.host.msg = reportMessage(s.host.msg, s.life, r)
		_ = s.client.SendUnreliable(wire.Prediction, s.host.msg) // as good as lost: the next report replaces it
	}
}

// LastInput returns the number of the input that Next last handed out, or -1 if it has handed
// out none in this life.
func (s *Seat) LastInput() InputNumber { return InputNumber(s.inbox.Floor() - 1) }

// Restart begins a new life, as after a respawn. Inputs that the client made for the old
// one are dropped on both sides, and the next state is not counted as a correction. The
// seat is absent until the client has heard.
func (s *Seat) Restart() {
	s.life++
	s.inbox.Reset(0)
	clear(s.last)
	s.keeper.Restart()
}

// Stats returns the counters so far, over all lives.
func (s *Seat) Stats() SeatStats {
	stats := s.stats
	stats.Waiting = s.waiting()
	return stats
}

func (s *Seat) waiting() int { return int(s.inbox.End() - s.inbox.Floor()) }
