package relay_test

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

// A whole client. Run it twice, with the URL that "relay serve" prints.
func Example() {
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

// One player hosts, so a match needs no other machine. The host joins its own
// relay as its guest does.
func ExampleListen() {
	// To let in other machines, listen on ":7777" and set Options.Public.
	server, err := relay.Listen("127.0.0.1:0", relay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	invite := server.URL().String()

	host, guest := make(chan string), make(chan string)
	go func() { host <- playOneSecond(invite, "host") }()
	go func() { guest <- playOneSecond(invite, "guest") }()
	fmt.Println("agreed:", <-host == <-guest)
	// Output: agreed: true
}

func playOneSecond(invite, name string) string {
	ctx := context.Background()
	room, err := relay.Join(ctx, invite, relay.JoinOptions{Room: "den", Player: name, Rules: lockstep.Rules{Seats: 2, InputSize: 1}})
	if err != nil {
		return fmt.Sprint(name, ": ", err)
	}
	defer room.Close(ctx)

	match, err := lockstep.NewSession(room, &tug{}, lockstep.Config{Input: readPad, StopAt: 60})
	var status lockstep.Status
	for err == nil && !status.Done {
		time.Sleep(time.Second / 60)
		status, err = match.Update(time.Now())
	}
	if err != nil {
		return fmt.Sprint(name, ": ", err)
	}
	return fmt.Sprint(status.Checksum)
}
