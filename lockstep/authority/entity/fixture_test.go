package entity

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

const (
	crab Template = iota + 1
	rock
)

type shared struct {
	X      uint16
	Health uint8
	Name   string
}

type thing struct {
	shared
	// Local: how often a template hook ran on this value, and what it saw.
	dressed   int
	dressedAs shared
}

var errLength = errors.New("wrong length")

// thingSchema's hooks append what happened to events, if it is not nil.
func thingSchema(events *[]string) Schema[thing] {
	note := func(what string, id ID) {
		if events != nil {
			*events = append(*events, fmt.Sprint(what, " ", id))
		}
	}
	dress := func(id ID, e *thing) {
		e.dressed++
		e.dressedAs = e.shared
		note("spawned", id)
	}
	return Schema[thing]{
		Motion: Component[thing]{
			Size:   2,
			Append: func(dst []byte, e *thing) []byte { return binary.BigEndian.AppendUint16(dst, e.X) },
			Decode: func(e *thing, src []byte) error { e.X = binary.BigEndian.Uint16(src); return nil },
		},
		Components: []Component[thing]{{
			Append: func(dst []byte, e *thing) []byte { return append(dst, e.Health) },
			Decode: func(e *thing, src []byte) error {
				if len(src) != 1 {
					return errLength
				}
				e.Health = src[0]
				return nil
			},
		}, {
			Append: func(dst []byte, e *thing) []byte { return append(dst, e.Name...) },
			Decode: func(e *thing, src []byte) error { e.Name = string(src); return nil },
		}},
		Templates:   map[Template]func(ID, *thing){crab: dress, rock: nil},
		OnRemove:    func(id ID, _ *thing, why Reason) { note(why.String(), id) },
		MaxEntities: 4096,
	}
}

type host struct {
	*World[thing]
	t       require.TestingT
	schema  func(events *[]string) Schema[thing]
	tick    lockstep.Tick
	events  []string
	clients []*client
}

type client struct {
	*Replica[thing]
	viewer   *Viewer[thing]
	down, up pipe.Pipe
	events   []string
	answers  []Answer
}

func newHost(t require.TestingT) *host { return newHostOf(t, thingSchema) }

func newHostOf(t require.TestingT, schema func(events *[]string) Schema[thing]) *host {
	h := &host{t: t, schema: schema}
	var err error
	h.World, err = NewWorld(schema(&h.events))
	require.NoError(t, err)
	return h
}

func (h *host) join(config ViewerConfig[thing]) *client {
	c := &client{}
	var err error
	c.viewer, err = h.Join(&c.down, config)
	require.NoError(h.t, err)
	c.Replica, err = NewReplica(&c.up, h.schema(&c.events), ReplicaConfig[thing]{
		OnAnswer: func(a Answer) { c.answers = append(c.answers, a) },
	})
	require.NoError(h.t, err)
	h.clients = append(h.clients, c)
	return c
}

func (h *host) spawn(s shared) ID {
	id, err := h.Spawn(crab, thing{shared: s})
	require.NoError(h.t, err)
	return id
}

func (h *host) publish() {
	require.NoError(h.t, h.Publish(h.tick))
	h.tick++
}

// run plays ticks over perfect links.
func (h *host) run(ticks int) {
	for range ticks {
		for _, c := range h.clients {
			require.NoError(h.t, c.up.Drain(c.viewer))
		}
		h.publish()
		for _, c := range h.clients {
			require.NoError(h.t, c.down.Drain(c))
			require.NoError(h.t, c.up.Drain(c.viewer))
		}
	}
}

// hold publishes one tick, and returns what it sent to c instead of delivering it.
func (h *host) hold(c *client) []pipe.Message {
	h.publish()
	return c.down.Take()
}

func (h *host) deliver(c *client, batches ...[]pipe.Message) {
	for _, batch := range batches {
		for _, m := range batch {
			require.NoError(h.t, m.To(c))
		}
	}
}

func (c *client) contents() map[ID]shared {
	all := map[ID]shared{}
	for id, e := range c.All() {
		all[id] = e.shared
	}
	return all
}

func allowSpawns(Template, *thing) error { return nil }

func position(e *thing) float64 { return float64(e.X) }

func healthy(_ ID, e *thing) bool { return e.Health > 0 }
