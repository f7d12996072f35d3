package relay_test

import (
	"fmt"
	"log"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A relay and two players run on the simulator, so a match over a bad link takes
// no real waiting, and the seed repeats it exactly.
func Example_virtualTime() {
	network := netsim.New(1)

	var options relay.Options
	options.Listen.Network = simnet.On(network.NewHost("relay"))
	server, err := relay.Listen(":7777", options)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Abort()

	var matches []*lockstep.Session
	for _, name := range []string{"ann", "bob"} {
		host := network.NewHost(name)
		host.SetProfile(netsim.MustProfile("loss20"))
		join := relay.JoinOptions{Room: "friday", Rules: lockstep.Rules{Seats: 2, InputSize: 1}}
		join.Dial.Network = simnet.On(host)
		room, err := relay.Connect(server.URL().String(), join)
		if err != nil {
			log.Panic(err)
		}
		match, err := lockstep.NewSession(room, &tug{}, lockstep.Config{Input: readPad, StopAt: 300})
		if err != nil {
			log.Panic(err)
		}
		matches = append(matches, match)
	}

	for range 10 * 60 {
		network.Run(time.Second / 60)
		for _, match := range matches {
			if _, err := match.Update(network.Now()); err != nil {
				log.Panic(err)
			}
		}
	}
	ann, bob := matches[0].Status(), matches[1].Status()
	fmt.Println("done:", ann.Done && bob.Done, "agreed:", ann.Checksum == bob.Checksum)
	// Output: done: true agreed: true
}
