package relay_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// A tournament's room: no strangers after the start, spectators a minute behind, and two
// minutes of pauses for each host.
func ExampleJoinOptions_policy() {
	var invite string // from relay serve
	room, err := relay.Join(context.Background(), invite, relay.JoinOptions{
		Room: "final", Rules: lockstep.Rules{Seats: 4, InputSize: 2}, Host: true,
		Policy: lockstep.Policy{LockAtStart: true, SpectatorDelay: time.Minute, HoldLimit: 2 * time.Minute},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer room.Close(context.Background())
}

// A lobby's screen shows who is there, and how well each player is connected.
func Example_connections() {
	var match *lockstep.Session // on a relay.Client
	for seat, p := range match.Players() {
		switch {
		case p.Connected():
			fmt.Printf("%d: %s, %v, %.0f%% loss, by %s\n", seat, p.Name, p.RTT, 100*p.Loss, p.Path)
		case p.CutOff:
			fmt.Printf("%d: reconnecting\n", seat)
		}
	}
	fmt.Println(len(match.Spectators()), "watching")
}
