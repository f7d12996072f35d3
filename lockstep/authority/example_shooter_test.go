package authority_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/session"
)

const field, sight, hitRadius, population = 8000, 1000, 8, 3000

// A place is x+yi. It is all that there is to a player's body, which both sides step.
type place complex64

func xy[N int8 | float64](x, y N) place    { return place(complex(float64(x), float64(y))) }
func (p place) distance(to place) float64  { return cmplx.Abs(complex128(p - to)) }
func (p *place) Step(input []byte, _ bool) { *p += xy(int8(input[1])%8, int8(input[2])%8) }
func (p *place) Save(dst []byte) []byte    { return must(binary.Append(dst, binary.BigEndian, p)) }
func (p *place) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, p)
	return err
}

func mix(b authority.Blend[place]) place { return *b.From + (*b.To-*b.From)*xy(b.Fraction, 0) }

// controls are one input. A shot says where the player aimed, and which moment it was drawing.
type controls struct {
	Fire bool
	Move [2]int8
	Aim  place
	Seen authority.Moment
}

type creature struct{ at, speed place } // only the host knows the speed

func (c *creature) pose() place { return c.at }

var creatures = entity.Schema[creature]{
	Templates: map[entity.Template]func(entity.ID, *creature){0: nil},
	Motion: entity.Component[creature]{Size: 8,
		Append: func(dst []byte, c *creature) []byte { return c.at.Save(dst) },
		Decode: func(c *creature, src []byte) error { return c.at.Load(src) }},
}

type server struct {
	pacer  authority.Pacer
	tick   lockstep.Tick
	dice   *rand.Rand
	host   *authority.Host
	world  *entity.World[creature]
	past   *entity.History[creature, place]
	guests []*guest
	onHit  func(by *guest, victim entity.ID)
}

type guest struct {
	at     place
	conn   *session.Conn
	seat   *authority.Seat
	viewer *entity.Viewer[creature]
}

func newServer(seed uint64, onHit func(*guest, entity.ID)) *server {
	s := &server{dice: rand.New(rand.NewPCG(seed, 0)), world: must(entity.NewWorld(creatures)), onHit: onHit}
	s.host = must(authority.NewHost(authority.HostConfig{InputSize: binary.Size(controls{}), Buttons: []byte{1}}))
	s.past = entity.NewHistory(s.world, (*creature).pose)
	return s
}

func (s *server) admit(conn *session.Conn) {
	g := &guest{conn: conn}
	g.seat = s.host.Join(conn, g.at.Save)
	g.viewer = must(s.world.Join(conn, entity.ViewerConfig[creature]{
		Filter:   func(_ entity.ID, c *creature) bool { return c.at.distance(g.at) < sight },
		Priority: func(_ entity.ID, c *creature) float64 { return 1 / (50 + c.at.distance(g.at)) },
	}))
	s.guests = append(s.guests, g)
}

func (g *guest) pollOrLeave() (left bool) {
	var bad error
	lost := g.conn.Poll(func(ch uint8, m []byte) { bad = cmp.Or(bad, g.seat.Receive(ch, m), g.viewer.Receive(ch, m)) })
	if err := cmp.Or(bad, lost); err != nil {
		g.conn.Disconnect("bad-message", err.Error())
		g.seat.Leave()
		g.viewer.Leave()
	}
	return bad != nil || lost != nil
}

func (s *server) frame(now time.Time) {
	s.guests = slices.DeleteFunc(s.guests, (*guest).pollOrLeave)
	for range s.pacer.Advance(now) {
		for _, g := range s.guests {
			s.play(g)
		}
		s.roam()
		check(cmp.Or(s.host.Publish(s.tick), s.world.Publish(s.tick)))
		s.tick++
	}
	for _, g := range s.guests {
		g.conn.Flush()
	}
}

func (s *server) play(g *guest) {
	input, status := g.seat.Next()
	if status != lockstep.Absent {
		g.at.Step(input, false)
	}
	var c controls
	must(binary.Decode(input, binary.BigEndian, &c))
	if !c.Fire {
		return
	}
	for id, then := range s.past.Rewind(c.Seen) {
		if mix(then).distance(c.Aim) <= hitRadius {
			s.world.Remove(id)
			s.onHit(g, id)
		}
	}
}

// roam has creatures hatch, blink, rest and run.
func (s *server) roam() {
	within := func(size place) place { return xy(s.dice.Float64()-0.5, s.dice.Float64()-0.5) * size }
	for s.world.Len() < population {
		must(s.world.Spawn(0, creature{at: within(field)}))
	}
	for id, c := range s.world.All() {
		switch roll := s.dice.IntN(300); {
		case roll == 0:
			s.world.Teleport(id).at += within(400)
		case roll < 7:
			c.speed = within([]place{0, 8}[roll%2])
		case c.speed != 0:
			s.world.Edit(id).at += c.speed
		}
	}
}

type player struct {
	at      place
	conn    *session.Conn
	pacer   authority.Pacer
	playout authority.Playout
	client  *authority.Client
	replica *entity.Replica[creature]
	scene   *entity.Scene[creature, place]
}

func newPlayer(conn *session.Conn, now func() time.Time) *player {
	p := &player{conn: conn, replica: must(entity.NewReplica(conn, creatures, entity.ReplicaConfig[creature]{}))}
	p.scene = entity.NewScene(p.replica, (*creature).pose)
	p.client = must(authority.NewClient(conn, &p.at, authority.ClientConfig{InputSize: binary.Size(controls{}),
		Pacer: &p.pacer, OnState: func(tick lockstep.Tick, _ []byte) { p.playout.Observe(now(), tick) }}))
	return p
}

// frame asks for the controls of each step that is due. The game draws p.scene.At(seen).
func (p *player) frame(now time.Time, read func(seen authority.Moment) controls) {
	check(p.conn.Poll(func(ch uint8, m []byte) { check(cmp.Or(p.client.Receive(ch, m), p.replica.Receive(ch, m))) }))
	for range p.pacer.Advance(now) {
		_ = p.client.Step(must(binary.Append(nil, binary.BigEndian, read(p.playout.Moment(now))))) // it refuses during an outage
	}
	p.conn.Flush()
}

// A shooter with 3,000 creatures. Here one process runs the server and a player, who fires at the origin.
func Example_shooter() {
	listener := must(session.Listen("127.0.0.1:0", session.ListenOptions{}))
	p := newPlayer(must(session.Dial(context.Background(), listener.URL().String(), session.DialOptions{})), time.Now)
	s := newServer(1, func(g *guest, victim entity.ID) { fmt.Println("input", g.seat.LastInput(), "hit", victim) })
	s.admit(must(listener.Accept(context.Background())))
	for now := range time.Tick(time.Second / 240) {
		s.frame(now)
		p.frame(now, func(seen authority.Moment) controls { return controls{Fire: true, Seen: seen} })
	}
}
