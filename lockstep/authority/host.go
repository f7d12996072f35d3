package authority

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/depth"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	defaultPublishEvery = 3
	defaultDepth        = 5
)

// HostConfig sets up a Host. Only InputSize is required.
type HostConfig struct {
	// InputSize is the bytes in one input, from 1 to lockstep.MaxInputSize.
	InputSize int
	// Buttons masks the input bits that are cleared in a forced input, such as fire. It
	// may be shorter than the input.
	Buttons []byte
	// PublishEvery is the ticks from one published state to the next. Zero means 3.
	PublishEvery int
	// Depth is how many ticks a seat's first input waits in the inbox, up to 64. A later input
	// may be that late without being missed. Zero means 5, and a negative number means none.
	// A client with a ClientConfig.Pacer starts at this depth, and moves to what its link needs.
	Depth int
	// Skip decides when a seat has fallen too far behind its client. Nil skips the inputs that
	// an outage has piled up, and any lasting surplus. It keeps the inputs that the host needs
	// for catching up after a freeze.
	Skip SkipPolicy
	// OnSkip is called, inside [Seat.Next], for each input that will never be applied. input is
	// valid during the call, and nil if it never came. The hook must not call Next or Restart.
	OnSkip func(seat *Seat, number InputNumber, input []byte)
}

// A SkipPolicy is told how many inputs wait in a seat's inbox, before each step, and
// returns how many of the oldest to discard. The newest is always kept. If it never
// discards any, the latency that an outage adds stays, up to [MaxPending] ticks.
type SkipPolicy func(waiting int) (discard int)

// SkipTo returns the policy that cuts an inbox down to keep inputs whenever it holds more
// than limit. The player feels one correction, and is then back to the usual latency.
func SkipTo(keep, limit int) SkipPolicy {
	return func(waiting int) int {
		if waiting > limit {
			return waiting - keep
		}
		return 0
	}
}

// A Host is the server's side of prediction. On each tick the game takes an input from
// every seat, steps its world, and calls Publish.
type Host struct {
	config     HostConfig
	seats      []*Seat
	next, due  lockstep.Tick // the lowest tick that Publish accepts, and that it sends
	bundles    codec.BundleReader[int64]
	state, msg []byte // scratch
}

// NewHost returns a host with no seats.
func NewHost(config HostConfig) (*Host, error) {
	if err := checkInputSize(config.InputSize); err != nil {
		return nil, err
	}
	if len(config.Buttons) > config.InputSize {
		return nil, invalid("Buttons has %d bytes, more than the InputSize of %d", len(config.Buttons), config.InputSize)
	}
	if config.PublishEvery < 0 {
		return nil, invalid("PublishEvery is %d, use 1 or more", config.PublishEvery)
	}
	if config.Depth > MaxPending/2 {
		return nil, invalid("Depth is %d, use at most %d", config.Depth, MaxPending/2)
	}
	config.Buttons = bytes.Clone(config.Buttons)
	config.PublishEvery = cmp.Or(config.PublishEvery, defaultPublishEvery)
	config.Depth = max(cmp.Or(config.Depth, defaultDepth), 0)
	return &Host{config: config}, nil
}

// Join adds a seat for a new [Client]. The host calls state to append what that client may
// know of the world, in the game's own encoding. state must not keep dst, nor add or
// remove seats.
func (h *Host) Join(client lockstep.Link, state func(dst []byte) []byte) *Seat {
	s := &Seat{
		host:   h,
		client: client,
		state:  state,
		inbox:  codec.NewInputLog[int64](h.config.InputSize, MaxPending),
		last:   make([]byte, h.config.InputSize),
		keeper: depth.Keeper{Fixed: h.config.Depth},
	}
	h.seats = append(h.seats, s)
	return s
}

// Leave stops publishing to the seat's client.
func (s *Seat) Leave() {
	s.host.seats = slices.DeleteFunc(s.host.seats, func(other *Seat) bool { return other == s })
}

// Publish sends each client its state, if one is due. Call it after stepping each tick,
// with ticks that rise. A state over 16 KiB is not sent, and is reported with
// [lockstep.ErrTooLarge] once the others have been.
func (h *Host) Publish(tick lockstep.Tick) (err error) {
	if tick < h.next || tick > codec.MaxIndex {
		return invalid("cannot publish tick %d, the next must be %d to %d", tick, h.next, int64(codec.MaxIndex))
	}
	h.next = tick + 1
	if tick < h.due {
		return nil
	}
	h.due = tick + lockstep.Tick(h.config.PublishEvery)
	for _, s := range h.seats {
		err = cmp.Or(err, h.publishTo(s, tick))
	}
	return err
}

func (h *Host) publishTo(s *Seat, tick lockstep.Tick) error {
	h.state = s.state(h.state[:0])
	if len(h.state) > maxStateSize {
		return fmt.Errorf("authority: %w: a state of %d bytes, the most is %d; replicate the rest as entities",
			lockstep.ErrTooLarge, len(h.state), maxStateSize)
	}
	header := stateHeader{
		tick:     tick,
		life:     s.life,
		applied:  s.inbox.Floor(),
		received: s.inbox.Next(),
		last:     max(len(h.state)-1, 0) / partSize,
	}
	for part := range header.last + 1 {
		h.msg = statePart(h.msg, header, part, h.state)
		_ = s.client.SendUnreliable(wire.Prediction, h.msg) // as good as lost: the next state replaces it
	}
	s.report()
	return nil
}
