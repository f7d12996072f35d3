package ack_test

import (
	"fmt"
	"log"
	"time"

	"github.com/stepwire/stepwire/ack"
)

type printer struct{}

func (printer) Deliver(m ack.Message) (held bool) {
	fmt.Printf("%s\n", m.Data)
	return false
}

// The first packet is lost, and the second makes up for it.
func Example() {
	now := time.Now()
	sender, receiver := ack.New(now, ack.Config{}), ack.New(now, ack.Config{})
	sender.SetRoute(now, ack.Datagrams)
	payload := make([]byte, 1177)

	for _, word := range []string{"left", "jump"} {
		if err := sender.Send(now, ack.Message{Data: []byte(word)}); err != nil {
			log.Fatal(err)
		}
		sender.Flush(now)
		if pn, n := sender.NextPacket(now, payload); pn > 0 {
			if err := receiver.ReceivePacket(now, pn, payload[:n], printer{}); err != nil {
				log.Fatal(err)
			}
		}
		now = now.Add(time.Second / 60)
	}
	// Output:
	// left
	// jump
}
