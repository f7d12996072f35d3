package replication

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
)

// A host runs authority mode on its defaults.
type host struct {
	schedule rig.Schedule
	pacer    authority.Pacer
	inputs   *authority.Host
	world    *entity.World[thing]
	ids      []entity.ID
	gallery  *gallery // nil until the shooting stage
	guests   []*guest
	dice     *rand.Rand
	tick     lockstep.Tick
	log      logbook
}

type guest struct {
	conn    lockstep.Transport
	receive func(channel uint8, msg []byte)
	fault   error
	body    body
	seat    *authority.Seat
	viewer  *entity.Viewer[thing] // nil until it joins
	sent    uint64
}

func newHost(entities int, seed uint64) (h *host, err error) {
	h = &host{ids: make([]entity.ID, entities), dice: rand.New(rand.NewPCG(seed, seed))}
	h.inputs, err = authority.NewHost(authority.HostConfig{
		InputSize: inputSize,
		Buttons:   append(make([]byte, noiseSize), 1),
		OnSkip: func(_ *authority.Seat, _ authority.InputNumber, input []byte) {
			if fired(input) {
				h.log.Shots++
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if h.world, err = entity.NewWorld(schema(entities)); err != nil {
		return nil, err
	}
	for i := range h.ids {
		var t thing
		scramble(h.dice, t.motion[:])
		scramble(h.dice, t.traits[:])
		if h.ids[i], err = h.world.Spawn(scenery, t); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *host) admit(conn lockstep.Transport) {
	g := &guest{conn: conn}
	g.seat = h.inputs.Join(conn, g.body.Save)
	g.receive = func(channel uint8, msg []byte) {
		g.fault = cmp.Or(g.fault, g.seat.Receive(channel, msg))
		if g.viewer != nil {
			g.fault = cmp.Or(g.fault, g.viewer.Receive(channel, msg))
		}
	}
	h.guests = append(h.guests, g)
}

func (h *host) playUntil(end time.Time) error {
	for now := time.Now(); now.Before(end); now = time.Now() {
		for range h.pacer.Advance(now) {
			if err := h.step(stageAt(h.schedule, now)); err != nil {
				return err
			}
		}
		time.Sleep(time.Until(h.pacer.Deadline()))
	}
	return nil
}

func (h *host) step(now stage) (err error) {
	for _, g := range h.guests {
		if g.viewer == nil && now >= joining {
			if g.viewer, err = h.world.Join(g.conn, entity.ViewerConfig[thing]{}); err != nil {
				return err
			}
		}
		if err := cmp.Or(g.conn.Poll(g.receive), g.fault); err != nil {
			return err
		}
		if input, status := g.seat.Next(); status != lockstep.Absent {
			g.body.Step(input, false)
			h.judge(input)
		}
	}
	err = cmp.Or(h.stir(now), h.inputs.Publish(h.tick), h.world.Publish(h.tick))
	h.tick++
	for _, g := range h.guests {
		g.conn.Flush()
	}
	h.count(now)
	return err
}

func (h *host) judge(input []byte) {
	if !fired(input) {
		return
	}
	h.log.Shots++
	if h.gallery != nil && h.gallery.hits(input) {
		h.log.Hits++
	}
}

// stir moves some entities, and changes the slow component of one of them.
func (h *host) stir(now stage) (err error) {
	if h.gallery != nil {
		return h.gallery.step()
	}
	if now == shooting && len(h.ids) <= maxShootingEntities {
		h.gallery, err = newGallery(h.world, h.ids[:many], h.dice)
		return err
	}
	moving := h.ids[:few]
	if now == manyMove {
		moving = h.ids[:many]
	}
	for _, id := range moving {
		scramble(h.dice, h.world.Edit(id).motion[:])
	}
	scramble(h.dice, h.world.Edit(moving[h.dice.IntN(len(moving))]).traits[:])
	return nil
}

func (h *host) count(now stage) {
	if now < joining {
		return
	}
	h.log.Ticks[now]++
	for _, g := range h.guests {
		stats := g.viewer.Stats()
		total := stats.DiffBytes + stats.MotionBytes
		h.log.Bytes[now] += total - g.sent
		g.sent = total
	}
}
