package stream_test

import (
	"context"
	"fmt"
	"log"
	"net/rpc"
	"time"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/stream"
	"github.com/stepwire/stepwire/udp/netsim"
)

type Scores struct{ total int }

func (s *Scores) Add(points int, total *int) error {
	s.total += points
	*total = s.total
	return nil
}

// One net/rpc client makes a call over UDP, and another after a firewall has begun
// to drop every datagram.
func Example() {
	listener, err := stream.Listen("127.0.0.1:0", session.ListenOptions{Key: "swordfish"})
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()
	server := rpc.NewServer()
	if err := server.Register(new(Scores)); err != nil {
		log.Panic(err)
	}
	go server.Accept(listener)

	// A simulated link stands between the two.
	url := listener.URL()
	link, err := netsim.NewProxy(url.Host, netsim.ProxyOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer link.Close()
	url.Host = link.Addr().String()

	conn, err := stream.Dial(context.Background(), url.String(), session.DialOptions{})
	if err != nil {
		log.Panic(err)
	}
	client := rpc.NewClient(conn)
	defer client.Close()

	callOver := func(path session.Path) {
		for conn.Session().Stats().Path != path {
			time.Sleep(10 * time.Millisecond)
		}
		var total int
		err := client.Call("Scores.Add", 10, &total)
		fmt.Println(path, total, err)
	}
	callOver(session.UDP)
	link.SetFaults(netsim.Faults{BlockUDP: netsim.Both})
	callOver(session.WebSocket)
	// Output:
	// udp 10 <nil>
	// websocket 20 <nil>
}
