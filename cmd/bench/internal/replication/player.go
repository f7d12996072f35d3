package replication

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
)

// pollEvery is much less than a tick, so that arrivals are timed finely.
const pollEvery = time.Millisecond

// A player sends random inputs, and times each until a state reflects it.
type player struct {
	conn    lockstep.Transport
	receive func(channel uint8, msg []byte)
	fault   error
	pacer   authority.Pacer
	body    body
	client  *authority.Client
	replica *entity.Replica[thing]
	playout authority.Playout
	scene   *entity.Scene[thing, pose] // nil until the shooting stage
	dice    *rand.Rand
	input   [inputSize]byte

	madeAt      [authority.MaxPending]time.Time // by input
	made, timed int
	entities    int // in the host's world
	caughtUpAt  time.Time
}

func newPlayer(conn lockstep.Transport, entities int, dice *rand.Rand) (p *player, err error) {
	p = &player{conn: conn, dice: dice, entities: entities}
	p.receive = func(channel uint8, msg []byte) {
		p.fault = cmp.Or(p.fault, p.client.Receive(channel, msg), p.replica.Receive(channel, msg))
	}
	p.client, err = authority.NewClient(conn, &p.body, authority.ClientConfig{
		InputSize: inputSize,
		Pacer:     &p.pacer,
		OnState:   func(tick lockstep.Tick, _ []byte) { p.playout.Observe(time.Now(), tick) },
	})
	if err != nil {
		return nil, err
	}
	p.replica, err = entity.NewReplica(conn, schema(entities), entity.ReplicaConfig[thing]{})
	return p, err
}

func (p *player) frame(schedule rig.Schedule, log *logbook) error {
	if err := cmp.Or(p.conn.Poll(p.receive), p.fault); err != nil {
		return err
	}
	now := time.Now()
	p.timeInputs(now, schedule, log)
	if p.caughtUpAt.IsZero() && p.replica.CaughtUp() {
		if p.replica.Len() != p.entities {
			return fmt.Errorf("a replica caught up with %d entities out of %d", p.replica.Len(), p.entities)
		}
		p.caughtUpAt = now
		log.CatchUp = append(log.CatchUp, now.Sub(joining.start(schedule)))
	}
	for range p.pacer.Advance(now) {
		p.chooseInput(now, schedule)
		switch err := p.client.Step(p.input[:]); {
		case err == nil:
			p.madeAt[p.made%len(p.madeAt)] = now
			p.made++
		case !errors.Is(err, lockstep.ErrBacklog):
			return err
		}
		p.conn.Flush()
	}
	return nil
}

func (p *player) chooseInput(now time.Time, schedule rig.Schedule) {
	scramble(p.dice, p.input[:noiseSize])
	clear(p.input[noiseSize:])
	if stageAt(schedule, now) != shooting || p.entities > maxShootingEntities {
		return
	}
	if p.scene == nil {
		p.scene = entity.NewScene(p.replica, (*thing).pose)
	}
	// The first quarter of the stage is for the targets to arrive.
	if from := shooting.start(schedule); now.Sub(from) > schedule.To.Sub(from)/4 && p.made%shotEvery == 0 {
		aim(p.input[noiseSize:], p.scene, p.playout.Moment(now), p.dice)
	}
}

// timeInputs logs the inputs that have just been reflected, by the stage in which they were made.
func (p *player) timeInputs(now time.Time, schedule rig.Schedule, log *logbook) {
	for ; p.timed < p.made-p.client.Stats().Pending; p.timed++ {
		madeAt := p.madeAt[p.timed%len(p.madeAt)]
		switch made := stageAt(schedule, madeAt); {
		case made == alone:
			log.Normal = append(log.Normal, now.Sub(madeAt))
		case made > alone && (p.caughtUpAt.IsZero() || madeAt.Before(p.caughtUpAt)):
			log.WhileCatchingUp = append(log.WhileCatchingUp, now.Sub(madeAt))
		}
	}
}
