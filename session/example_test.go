package session_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/stepwire/stepwire/session"
)

func Example() {
	ctx := context.Background()

	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Key: "swordfish"})
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept(ctx)
			if err != nil {
				return
			}
			go echo(ctx, conn)
		}
	}()

	conn, err := session.Dial(ctx, listener.URL().String(), session.DialOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close(ctx, "goodbye")
	if err := conn.Send(0, []byte("hello")); err != nil {
		log.Panic(err)
	}
	msg, err := conn.Receive(ctx)
	fmt.Println(string(msg.Data), err)
	// Output: hello <nil>
}

func echo(ctx context.Context, conn *session.Conn) {
	for {
		msg, err := conn.Receive(ctx)
		if err != nil || conn.Send(msg.Channel, msg.Data) != nil {
			return
		}
	}
}

// A room forwards each message to everybody in it.
type room struct{}

func (room) Receive(_ time.Time, from *session.Peer, channel uint8, msg []byte) {
	for p := range from.Group().Peers() {
		if err := p.Send(channel, msg); err != nil {
			p.Disconnect("too-slow", err.Error())
		}
	}
}

func (room) Leave(time.Time, *session.Peer, error) {}
func (room) Wake(time.Time) time.Time              { return time.Time{} }

func ExampleHandler() {
	ctx := context.Background()

	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{
		Key:     "swordfish",
		Handler: room{},
		Login: func(_ context.Context, r *session.Request) (session.Admission, error) {
			return session.Admission{Identity: string(r.Hello)}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()

	conn, err := session.Dial(ctx, listener.URL().String(), session.DialOptions{Hello: []byte("player 1")})
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close(ctx, "goodbye")
	if err := conn.Send(0, []byte("hello, all")); err != nil {
		log.Panic(err)
	}
	msg, err := conn.Receive(ctx)
	fmt.Println(conn.Identity(), "hears:", string(msg.Data), err)
	// Output: player 1 hears: hello, all <nil>
}
