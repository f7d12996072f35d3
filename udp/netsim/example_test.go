package netsim_test

import (
	"fmt"
	"log"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/udp/netsim"
)

func ExampleNetwork() {
	network := netsim.New(1)
	server, player := network.NewHost("server"), network.NewHost("player")
	player.SetProfile(netsim.MustProfile("loss20"))

	arrived := 0
	if _, err := server.Bind(7777, func(netsim.Datagram) { arrived++ }); err != nil {
		log.Fatal(err)
	}
	socket, err := player.Bind(0, nil)
	if err != nil {
		log.Fatal(err)
	}
	network.Every(time.Second/60, func() {
		socket.Send(netip.AddrPortFrom(server.Addr(), 7777), []byte("input"))
	})
	network.Run(time.Minute)

	fmt.Println(arrived, "of", player.Stats().Up.Datagrams, "arrived")
	// Output: 2917 of 3600 arrived
}

func ExampleProxy() {
	proxy, err := netsim.NewProxy("127.0.0.1:7777", netsim.ProxyOptions{Profile: netsim.MustProfile("loss5")})
	if err != nil {
		log.Fatal(err)
	}
	defer proxy.Close()
	fmt.Println("connect the game to", proxy.Addr())

	time.Sleep(10 * time.Second)
	proxy.SetFaults(netsim.Blackout())
	time.Sleep(5 * time.Second)
	proxy.SetFaults(netsim.Faults{})
}

func ExampleLink() {
	link := netsim.NewLink(netsim.MustProfile("delay=50ms,rate=80kbit"), netsim.Up, 1)
	for range 3 {
		fate := link.Send(0, 100)
		fmt.Println("queued for", fate.Queued, "and arrives at", fate.At[0])
	}
	// Output:
	// queued for 0s and arrives at 60ms
	// queued for 10ms and arrives at 70ms
	// queued for 20ms and arrives at 80ms
}
