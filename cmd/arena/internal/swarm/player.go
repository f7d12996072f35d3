package swarm

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

const (
	sparkTime   = 300 * time.Millisecond
	refusalTime = 1500 * time.Millisecond
)

// A player is one seat's client.
type player struct {
	conn   lockstep.Transport
	client *authority.Client
	beings *entity.Replica[being]
	scene  *entity.Scene[being, pose]
	own    prediction
	pacer  authority.Pacer
	steps  int

	now     time.Time
	playout authority.Playout
	crafts  authority.Interpolator[[]game.Craft]
	sparks  []spark
	// corrected is where the craft was drawn before its last correction.
	corrected spark

	refusal   string
	refusedAt time.Time
}

// A spark marks for a moment where something was.
type spark struct {
	at   fixed.Vec
	when time.Time
}

// prediction is the player's own craft, as an [authority.Predictor].
type prediction struct {
	seat  int
	craft game.Craft
	truth *game.World // the newest state
}

func (p *prediction) Step(input []byte, _ bool) { p.truth.Pitch.Fly(&p.craft, game.DecodePad(input)) }

func (p *prediction) Load(state []byte) error {
	if err := loadState(p.truth, state); err != nil {
		return err
	}
	p.craft = p.truth.Crafts[p.seat]
	return nil
}

func (p *prediction) Save(dst []byte) []byte {
	dst, _ = binary.Append(dst, binary.BigEndian, p.craft) // fixed-size values cannot fail
	return dst
}

// newPlayer returns the client of one of a match's seats.
func newPlayer(conn lockstep.Transport, seat, seats int) (*player, error) {
	p := &player{conn: conn, own: prediction{seat: seat, truth: game.New(seats, 0)}}
	p.own.craft = p.own.truth.Crafts[seat]
	var err error
	p.client, err = authority.NewClient(conn, &p.own, authority.ClientConfig{InputSize: inputSize, Pacer: &p.pacer, OnState: p.observe})
	if err != nil {
		return nil, err
	}
	p.beings, err = entity.NewReplica(conn, schema(func(*being) {}, p.mourn), entity.ReplicaConfig[being]{OnAnswer: p.hear})
	if err != nil {
		return nil, err
	}
	p.scene = entity.NewScene(p.beings, (*being).pose)
	return p, nil
}

func (p *player) observe(tick lockstep.Tick, state []byte) {
	if w := p.own.truth.Clone(); loadState(w, state) == nil {
		p.playout.Observe(p.now, tick)
		p.crafts.Add(tick, w.Crafts)
	}
}

func (p *player) mourn(_ entity.ID, b *being, why entity.Reason) {
	if why != entity.Hidden {
		p.sparks = append(p.sparks, spark{b.position, p.now})
	}
}

func (p *player) hear(a entity.Answer) {
	if refused, ok := errors.AsType[*entity.RefusedError](a.Err); ok {
		p.refusal, p.refusedAt = refused.Reason, p.now
	}
}

// receive takes in whatever the host has sent.
func (p *player) receive(now time.Time) (err error) {
	p.now = now
	p.sparks = slices.DeleteFunc(p.sparks, func(s spark) bool { return now.Sub(s.when) > sparkTime })
	before, corrections := p.own.craft.Position, p.client.Stats().Corrections
	lost := p.conn.Poll(func(channel uint8, msg []byte) {
		err = cmp.Or(err, p.client.Receive(channel, msg), p.beings.Receive(channel, msg))
	})
	if p.client.Stats().Corrections > corrections {
		p.corrected = spark{before, now}
	}
	return cmp.Or(err, lost)
}

// step plays one tick with the given controls.
func (p *player) step(pad game.Pad) error {
	var input [inputSize]byte
	encodeInput(input[:], pad, p.playout.Moment(p.now))
	defer p.conn.Flush()
	p.steps++
	return unlessStalled(p.client.Step(input[:]))
}

// dropLure shows a lure at once, and asks the host to allow it.
func (p *player) dropLure() error {
	_, err := p.beings.Spawn(lure, being{position: p.own.craft.Position, seat: uint8(p.own.seat)})
	return unlessStalled(err)
}

// goHome asks the host for a respawn.
func (p *player) goHome() error {
	_, err := p.beings.Request([]byte(homeAction))
	return unlessStalled(err)
}

// unlessStalled lets the controls do nothing during an outage.
func unlessStalled(err error) error {
	if errors.Is(err, lockstep.ErrBacklog) {
		return nil
	}
	return err
}

// drawn yields the beings as the player sees them.
func (p *player) drawn() iter.Seq2[entity.ID, authority.Blend[pose]] {
	return p.scene.At(p.playout.Moment(p.now))
}

// hunt is the bot: it chases the nearest creature that it can see.
func (p *player) hunt() (pad game.Pad) {
	me, nearest := p.own.craft, fixed.Max
	for id, b := range p.drawn() {
		alive := p.beings.Get(id) != nil
		if offset := placeOf(b).Sub(me.Position); alive && b.From.kind == creature && offset.Len() < nearest {
			nearest = offset.Len()
			pad.Move = game.StickToward(offset.Sub(me.Velocity.Scale(6 * fixed.One)).WithLen(fixed.One))
		}
	}
	if nearest < zapReach*3/4 {
		pad.Buttons |= game.Kick
	}
	return pad
}
