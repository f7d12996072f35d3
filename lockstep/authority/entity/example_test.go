package entity_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/stepwire/stepwire/lockstep/authority/entity"
)

type monster struct {
	x, y   uint8  // motion
	health uint8  // a slow component
	sprite string // local
}

const goblin entity.Template = 1

var monsters = entity.Schema[monster]{
	Motion: entity.Component[monster]{
		Size:   2,
		Append: func(dst []byte, m *monster) []byte { return append(dst, m.x, m.y) },
		Decode: func(m *monster, src []byte) error { m.x, m.y = src[0], src[1]; return nil },
	},
	Components: []entity.Component[monster]{{
		Size:   1,
		Append: func(dst []byte, m *monster) []byte { return append(dst, m.health) },
		Decode: func(m *monster, src []byte) error { m.health = src[0]; return nil },
	}},
	Templates: map[entity.Template]func(entity.ID, *monster){
		goblin: func(_ entity.ID, m *monster) { m.sprite = "goblin.png" },
	},
}

// The host spawns two goblins, of which the client may see one, and the client adds a third.
func Example() {
	var toClient, toHost link

	world, err := entity.NewWorld(monsters)
	check(err)
	viewer, err := world.Join(&toClient, entity.ViewerConfig[monster]{
		Filter: func(_ entity.ID, m *monster) bool { return m.x < 100 },
		Spawn: func(_ entity.Template, m *monster) error {
			m.health = min(m.health, 10)
			return nil
		},
	})
	check(err)
	replica, err := entity.NewReplica(&toHost, monsters, entity.ReplicaConfig[monster]{
		OnAnswer: func(a entity.Answer) { fmt.Println(a.Provisional, "is now", a.ID) },
	})
	check(err)

	near, err := world.Spawn(goblin, monster{x: 5, health: 10})
	check(err)
	_, err = world.Spawn(goblin, monster{x: 200, health: 10})
	check(err)
	world.Edit(near).health--
	_, err = replica.Spawn(goblin, monster{x: 8, health: 255})
	check(err)

	toHost.poll(viewer.Receive)
	check(world.Publish(0))
	toClient.poll(replica.Receive)
	for id, m := range replica.All() {
		fmt.Printf("%v %+v\n", id, *m)
	}
	// Output:
	// provisional 1 is now 2.1
	// 0.1 {x:5 y:0 health:9 sprite:goblin.png}
	// 2.1 {x:8 y:0 health:10 sprite:goblin.png}
}

// A link stands in for one direction of a connection.
type link struct{ queue []message }

type message struct {
	channel uint8
	data    []byte
}

func (l *link) Send(channel uint8, msg []byte) error {
	l.queue = append(l.queue, message{channel, bytes.Clone(msg)})
	return nil
}

func (l *link) SendUnreliable(channel uint8, msg []byte) error { return l.Send(channel, msg) }

func (l *link) poll(receive func(channel uint8, msg []byte) error) {
	for _, m := range l.queue {
		check(receive(m.channel, m.data))
	}
	l.queue = nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
