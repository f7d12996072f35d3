package authority

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/depth"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
)

// maxBundle leaves room for the header in an unreliable message.
const maxBundle = 1000

// A Predictor is the part of the game that a client runs ahead of the host: usually its
// player's own body.
type Predictor interface {
	// Step applies one input, as the host would, and must not keep or change it.
	// rollback is true if the input has been applied before, so that sounds and effects
	// are not repeated.
	Step(input []byte, rollback bool)
	// Load resets the prediction to a state that the host published, which it must not
	// keep. If the state is bad, it must return an error and change nothing.
	Load(state []byte) error
	// Save appends whatever Step changes. It is only ever compared with itself, to notice
	// a correction, so it should leave out what is not predicted, such as other players.
	Save(dst []byte) []byte
}

// ClientConfig sets up a Client. Only InputSize is required. The hooks run inside Receive.
type ClientConfig struct {
	// InputSize must be the same as the host's.
	InputSize int
	// Pacer, if set, is the one that times the calls of Step. The client then steers it, so that
	// its inputs wait on the host no longer than the link needs.
	Pacer *Pacer
	// OnState is given every state, even one that is too old to load, since it still helps
	// to interpolate other bodies. state is valid during the call, and Load has not
	// always checked it.
	OnState func(tick lockstep.Tick, state []byte)
	// OnRestart is called when the first state after a [Seat.Restart] has been loaded.
	OnRestart func()
	// OnSkip is told of each input of this life that the host will never apply, so that the game
	// can take back a shot or try it again. It may come after the state that passed the input.
	OnSkip func(InputNumber)
	// OnCorrection is called when a state has changed the prediction.
	OnCorrection func(Correction)
	// Distance gives a correction its size, from two results of the Predictor's Save, which it
	// must not keep. Nil counts the bytes that differ.
	Distance func(before, after []byte) float64
}

// ClientStats counts what a client has done.
type ClientStats struct {
	States        uint64 // loaded
	Outdated      uint64 // states that came after a newer one
	Corrections   uint64 // states that changed the prediction
	ReplayedTicks uint64 // steps run again on top of a state
	Pending       int    // inputs that the newest state does not reflect
	// Depth is how many inputs the host last said were waiting in the inbox, and TargetDepth how
	// many it wants there. It tells only a client that has a Pacer.
	Depth, TargetDepth int
}

// A Client is a player's side of prediction.
type Client struct {
	// NoPrediction makes the game show the host's states as they are, a round trip late.
	// NoReconciliation keeps predicting, but does not replay inputs over a new state, so the
	// body snaps back each time. Both are for comparing, and may be changed between calls.
	NoPrediction, NoReconciliation bool

	host     lockstep.Link
	config   ClientConfig
	sim      replayer
	timeline rollback.Timeline[int64]
	newest   stateHeader
	states   assembler
	offerer  wire.Offerer
	follower depth.Follower
	uplink   uplink

	msg, before, after []byte // scratch
	stats              ClientStats
}

// A replayer lets the rewind loop drive a Predictor. Its ticks are the numbers of inputs.
type replayer struct {
	game    Predictor
	pending *codec.InputLog[int64]
}

// Restore has nothing to do: the state to go back to came from the host, and is loaded.
func (r *replayer) Restore(input int64) int64 { return input }

func (r *replayer) Step(input int64, replay bool) {
	data, _ := r.pending.Get(input)
	r.game.Step(data, replay)
}

// NewClient returns a client of a new [Seat].
func NewClient(host lockstep.Link, game Predictor, config ClientConfig) (*Client, error) {
	if err := checkInputSize(config.InputSize); err != nil {
		return nil, err
	}
	return &Client{
		host:   host,
		config: config,
		sim:    replayer{game, codec.NewInputLog[int64](config.InputSize, MaxPending)},
		newest: stateHeader{tick: -1},
		uplink: newUplink(host, config.Pacer),
	}, nil
}

// Step applies the player's input for one tick, and sends it along with the earlier ones
// that the host has not acknowledged. It copies input. With [MaxPending] inputs
// outstanding it only resends them, and returns [lockstep.ErrBacklog]: keep calling it.
func (c *Client) Step(input []byte) error {
	if len(input) != c.config.InputSize {
		return invalid("an input of %d bytes, but InputSize is %d", len(input), c.config.InputSize)
	}
	pending := c.sim.pending
	taken := pending.Put(pending.End(), input)
	if taken {
		c.steer(c.follower.Step())
	}
	c.advance(!c.NoPrediction)

	c.msg = append(codec.AppendInt(wire.Inputs.Begin(c.msg), c.newest.life), byte(len(input)))
	c.msg, _ = codec.AppendBundle(c.msg, pending, pending.Tail(c.newest.received, maxBundle), maxBundle)
	if c.uplink.admit(len(c.msg)) {
		_ = c.host.SendUnreliable(wire.Prediction, c.msg) // as good as lost: the next bundle repeats it
	}
	if !taken {
		return lockstep.ErrBacklog
	}
	return nil
}

// NextInput returns the number that the next Step gives its input.
func (c *Client) NextInput() InputNumber { return InputNumber(c.sim.pending.End()) }

// Acknowledged returns the last input that the newest state reflects, or -1 if it reflects none
// of this life. The host has applied or skipped every input up to it.
func (c *Client) Acknowledged() InputNumber { return InputNumber(c.newest.applied - 1) }

func (c *Client) steer(stretch float64) {
	if c.config.Pacer != nil {
		c.config.Pacer.stretch = stretch
	}
}

// advance runs the game up to the newest input, or else passes over the inputs until then.
func (c *Client) advance(run bool) {
	if !run {
		c.timeline.Reset(c.sim.pending.End())
	}
	replayed, _ := c.timeline.Run(&c.sim, c.sim.pending.End())
	c.stats.ReplayedTicks += uint64(replayed)
}

// Receive handles a message from the host, unless it is for another channel. On a newer
// state it calls the game's Load, and replays the inputs that the host has yet to apply.
// It does not keep msg. An error matches [lockstep.ErrProtocol], and changed nothing.
func (c *Client) Receive(channel uint8, msg []byte) error {
	switch {
	case channel != wire.Prediction:
		return nil
	case wire.Report.Starts(msg):
		return wire.Report.Receive(msg, c.receiveReport)
	case wire.Skip.Starts(msg):
		return wire.Skip.Receive(msg, c.receiveSkip)
	}
	return wire.State.Receive(msg, c.receiveState)
}

func (c *Client) wishes() (wishes wire.Wishes) {
	if c.config.Pacer != nil {
		wishes |= wantsReports
	}
	if c.config.OnSkip != nil {
		wishes |= wantsSkips
	}
	return wishes
}

func (c *Client) receiveReport(body codec.Reader) error {
	life, report, err := readReport(body)
	if err == nil && life == c.newest.life && c.follower.Follow(report) {
		c.stats.Depth = report.Depth
		c.stats.TargetDepth = report.Target
	}
	return err
}

func (c *Client) receiveSkip(body codec.Reader) error {
	s, err := readSkip(body)
	if err != nil || s.life != c.newest.life || c.config.OnSkip == nil {
		return err
	}
	end := s.first + InputNumber(s.count)
	if end > c.NextInput() {
		return fmt.Errorf("the host skipped input %d, which was never made", end-1)
	}
	for number := s.first; number < end; number++ {
		c.config.OnSkip(number)
	}
	return nil
}

func (c *Client) receiveState(body codec.Reader) error {
	h, part, data, ok := readStatePart(body)
	if !ok {
		return errors.New("a state's header is cut short or does not match its size")
	}
	isNew := h.tick > c.newest.tick
	if isNew && !c.couldFollow(h) {
		return fmt.Errorf("the state of tick %d acknowledges inputs that are not outstanding", h.tick)
	}
	state, complete := c.states.add(h, part, data)
	if !complete {
		return nil
	}
	if !isNew {
		c.stats.Outdated++
	} else if err := c.reconcile(h, state); err != nil {
		return fmt.Errorf("the state of tick %d: %w", h.tick, err)
	}
	c.offerer.Offer(c.host, wire.Prediction, c.wishes())
	if c.config.OnState != nil {
		c.config.OnState(h.tick, state)
	}
	return nil
}

// couldFollow reports whether the host could have sent h after the newest state.
func (c *Client) couldFollow(h stateHeader) bool {
	if h.life != c.newest.life {
		return h.life > c.newest.life && h.received == 0
	}
	return h.applied >= c.newest.applied && h.received <= c.sim.pending.End()
}

func (c *Client) reconcile(h stateHeader, state []byte) error {
	c.before = c.sim.game.Save(c.before[:0])
	if err := c.sim.game.Load(state); err != nil {
		return err
	}
	first, restarted := c.stats.States == 0, h.life != c.newest.life
	c.newest = h
	c.stats.States++
	if restarted {
		c.sim.pending.Reset(0)
		c.timeline.Reset(0)
		c.follower = depth.Follower{}
		c.steer(0)
		if c.config.OnRestart != nil {
			c.config.OnRestart()
		}
		return nil
	}

	c.sim.pending.Trim(h.applied)
	c.timeline.Invalidate(h.applied)
	c.advance(!c.NoPrediction && !c.NoReconciliation)
	c.after = c.sim.game.Save(c.after[:0])
	if !first && !c.NoPrediction {
		c.noteCorrection(h.tick)
	}
	return nil
}

// Stats returns the counters so far, over all lives.
func (c *Client) Stats() ClientStats {
	stats := c.stats
	stats.Pending = int(c.sim.pending.End() - c.sim.pending.Floor())
	return stats
}
