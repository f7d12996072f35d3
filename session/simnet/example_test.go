package simnet_test

import (
	"fmt"
	"log"
	"time"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A minute behind a firewall that drops UDP takes a few milliseconds.
func ExampleOn() {
	sim := netsim.New(1)
	server, phone := sim.NewHost("server"), sim.NewHost("phone")
	phone.SetProfile(netsim.MustProfile("clean"))

	listener, err := session.Listen(":7777", session.ListenOptions{Options: session.Options{Network: simnet.On(server)}})
	if err != nil {
		log.Fatal(err)
	}
	conn, err := session.Connect(listener.URL().String(), session.DialOptions{Options: session.Options{Network: simnet.On(phone)}})
	if err != nil {
		log.Fatal(err)
	}
	sim.Run(time.Second)
	phone.SetFaults(netsim.Faults{BlockUDP: netsim.Both})
	sim.Run(time.Minute)

	for event, ok := conn.NextEvent(); ok; event, ok = conn.NextEvent() {
		fmt.Printf("%s: %s\n", event.Path, event.Reason)
	}
	// Output:
	// websocket: the control channel is open
	// udp: datagrams are answered
	// websocket: datagrams are not answered
}
