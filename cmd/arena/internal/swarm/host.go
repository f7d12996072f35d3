package swarm

import (
	"cmp"
	"errors"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

const (
	windCycle = 5 * game.TickRate
	gustTicks = 2 * game.TickRate
	windForce = fixed.One / 60

	lureReach = 20 * fixed.One // the host's craft lags the one that its player sees
)

// A host runs the true world.
type host struct {
	inputs  *authority.Host
	beings  *entity.World[being]
	history *entity.History[being, pose]
	guests  []*guest

	tick  lockstep.Tick
	world *game.World
	homes []game.Craft
	wind  fixed.Vec
	dice  fixed.Rand
	state []byte
}

type guest struct {
	conn   lockstep.Transport
	seat   *authority.Seat
	viewer *entity.Viewer[being]
}

// newHost starts a match with a seat for each connection.
func newHost(conns []lockstep.Transport, seed uint64) (*host, error) {
	h := &host{world: game.New(len(conns), seed), dice: fixed.Rand(seed)}
	for seat := range h.world.Crafts {
		h.world.Crafts[seat].Present = true
	}
	h.homes = h.world.Clone().Crafts

	var err error
	if h.inputs, err = authority.NewHost(authority.HostConfig{InputSize: inputSize, PublishEvery: publishEvery}); err != nil {
		return nil, err
	}
	if h.beings, err = entity.NewWorld(schema(h.giveLife, nil)); err != nil {
		return nil, err
	}
	h.history = entity.NewHistory(h.beings, (*being).pose)
	for range h.population() / 2 {
		err = cmp.Or(err, h.hatch())
	}
	for seat, conn := range conns {
		err = cmp.Or(err, h.admit(seat, conn))
	}
	return h, err
}

func (h *host) admit(seat int, conn lockstep.Transport) (err error) {
	g := &guest{conn: conn, seat: h.inputs.Join(conn, func(dst []byte) []byte { return append(dst, h.state...) })}
	h.guests = append(h.guests, g)
	g.viewer, err = h.beings.Join(conn, entity.ViewerConfig[being]{
		Filter:   func(_ entity.ID, b *being) bool { return h.distance(seat, b) <= sight },
		Priority: func(_ entity.ID, b *being) float64 { return 1 / (1 + h.distance(seat, b).Float()) },
		Action: func(action []byte) error {
			if string(action) != homeAction {
				return errors.New("no such action")
			}
			h.world.Crafts[seat] = h.homes[seat]
			g.seat.Restart()
			return nil
		},
		Spawn: func(kind entity.Template, b *being) error { return h.checkLure(seat, kind, b) },
	})
	return err
}

func (h *host) distance(seat int, b *being) fixed.Num {
	return b.position.Sub(h.world.Crafts[seat].Position).Len()
}

func (h *host) checkLure(seat int, kind entity.Template, b *being) error {
	if kind != lure || h.distance(seat, b) > lureReach {
		return errors.New("a player may only drop a lure, where its craft is")
	}
	for _, other := range h.beings.All() {
		if other.kind == lure && int(other.seat) == seat {
			return errors.New("one lure at a time")
		}
	}
	b.seat = uint8(seat)
	return nil
}

// step plays one tick. While the world is frozen, only the players' inputs move anything.
func (h *host) step(frozen bool) (err error) {
	for _, g := range h.guests {
		lost := g.conn.Poll(func(channel uint8, msg []byte) {
			err = cmp.Or(err, g.seat.Receive(channel, msg), g.viewer.Receive(channel, msg))
		})
		err = cmp.Or(err, lost)
	}
	h.blow(frozen)
	for seat := range h.guests {
		h.fly(seat)
	}
	if !frozen {
		err = cmp.Or(err, h.live())
	}
	return cmp.Or(err, h.publish())
}

func (h *host) blow(frozen bool) {
	switch phase := h.tick % windCycle; {
	case frozen || phase == 0:
		h.wind = fixed.Vec{}
	case phase == windCycle-gustTicks:
		h.wind = fixed.Polar(windForce, h.dice.Between(0, fixed.TwoPi))
	}
}

func (h *host) fly(seat int) {
	input, status := h.guests[seat].seat.Next()
	if status == lockstep.Absent {
		return
	}
	craft := &h.world.Crafts[seat]
	craft.Velocity = craft.Velocity.Add(h.wind)
	if pad, seen := decodeInput(input); h.world.Pitch.Fly(craft, pad) {
		h.zap(seat, seen)
	}
}

// zap kills the creatures that were within reach as the player saw them.
func (h *host) zap(seat int, seen authority.Moment) {
	for id, then := range h.history.Rewind(seen) {
		inReach := placeOf(then).Sub(h.world.Crafts[seat].Position).Len() <= zapReach
		if then.From.kind == creature && inReach && h.beings.Remove(id) {
			h.world.Score[game.TeamOf(seat)]++
		}
	}
}

func (h *host) publish() (err error) {
	if h.tick%publishEvery == 0 {
		h.state = appendState(h.state[:0], h.world)
		err = cmp.Or(h.inputs.Publish(h.tick), h.beings.Publish(h.tick))
	}
	for _, g := range h.guests {
		g.conn.Flush()
	}
	h.tick++
	return err
}
