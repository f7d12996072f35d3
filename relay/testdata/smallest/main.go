// Command smallest is the least that a game can be. A test weighs it as WebAssembly.
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// tug is a tug of war: seat 0 pulls the rope one way and seat 1 the other.
type tug struct{ rope int32 }

func (g *tug) Step(f *lockstep.Frame) {
	g.rope += int32(f.Inputs[0].Data[0]) - int32(f.Inputs[1].Data[0])
}

func (g *tug) Save(dst []byte) []byte { return binary.BigEndian.AppendUint32(dst, uint32(g.rope)) }

func (g *tug) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &g.rope)
	return err
}

func readPad(_ lockstep.Tick, _ int, dst []byte) { dst[0] = 1 }

func main() {
	ctx, url, game := context.Background(), os.Args[1], &tug{}

	room, err := relay.Join(ctx, url, relay.JoinOptions{Room: "friday", Rules: lockstep.Rules{Seats: 2, InputSize: 1}})
	if err != nil {
		log.Fatal(err)
	}
	defer room.Close(ctx)

	match, err := lockstep.NewSession(room, game, lockstep.Config{Input: readPad})
	if err != nil {
		log.Print(err)
		return
	}
	for range time.Tick(time.Second / 60) {
		status, err := match.Update(time.Now())
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println("tick", status.Tick, "rope", game.rope) // draw here
	}
}
