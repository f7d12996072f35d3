package authority

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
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
	// OnState is given every state, even one that is too old to load, since it still helps
	// to interpolate other bodies. state is valid during the call, and Load has not
	// always checked it.
	OnState func(tick lockstep.Tick, state []byte)
	// OnRestart is called when the first state after a [Seat.Restart] has been loaded.
	OnRestart func()
}

// ClientStats counts what a client has done.
type ClientStats struct {
	States        uint64 // loaded
	Outdated      uint64 // states that came after a newer one
	Corrections   uint64 // states that changed the prediction
	ReplayedTicks uint64 // steps run again on top of a state
	Pending       int    // inputs that the newest state does not reflect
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
	assembly assembly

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
	c.advance(!c.NoPrediction)

	c.msg = append(codec.AppendInt(wire.Inputs.Begin(c.msg), c.newest.life), byte(len(input)))
	c.msg, _ = codec.AppendBundle(c.msg, pending, pending.Tail(c.newest.received, maxBundle), maxBundle)
	_ = c.host.SendUnreliable(wire.Prediction, c.msg) // as good as lost: the next bundle repeats it
	if !taken {
		return lockstep.ErrBacklog
	}
	return nil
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
	if channel != wire.Prediction {
		return nil
	}
	return wire.State.Receive(msg, c.receiveState)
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
	state, complete := c.assembly.add(h, part, data)
	if !complete {
		return nil
	}
	if !isNew {
		c.stats.Outdated++
	} else if err := c.reconcile(h, state); err != nil {
		return fmt.Errorf("the state of tick %d: %w", h.tick, err)
	}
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
		if c.config.OnRestart != nil {
			c.config.OnRestart()
		}
		return nil
	}

	c.sim.pending.Trim(h.applied)
	c.timeline.Invalidate(h.applied)
	c.advance(!c.NoPrediction && !c.NoReconciliation)
	c.after = c.sim.game.Save(c.after[:0])
	if !first && !c.NoPrediction && !bytes.Equal(c.before, c.after) {
		c.stats.Corrections++
	}
	return nil
}

// Stats returns the counters so far, over all lives.
func (c *Client) Stats() ClientStats {
	stats := c.stats
	stats.Pending = int(c.sim.pending.End() - c.sim.pending.Floor())
	return stats
}
