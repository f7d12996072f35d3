package session_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync"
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
type room struct{ peers []*session.Peer }

func (r *room) join(_ time.Time, p *session.Peer) ([]byte, error) {
	r.peers = append(r.peers, p)
	return nil, nil
}

func (r *room) Receive(_ time.Time, _ *session.Peer, channel uint8, msg []byte) {
	for _, p := range r.peers {
		if err := p.Send(channel, msg); err != nil {
			p.Disconnect("too-slow", err.Error())
		}
	}
}

func (r *room) Leave(_ time.Time, p *session.Peer, _ error) {
	r.peers = slices.DeleteFunc(r.peers, func(other *session.Peer) bool { return other == p })
}

func (r *room) Wake(time.Time) time.Time { return time.Time{} }

func ExampleGroup() {
	ctx := context.Background()

	lobby := new(room)
	var group *session.Group
	var once sync.Once
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{
		Login: func(_ context.Context, r *session.Request) (session.Admission, error) {
			once.Do(func() { group = r.Listener.NewGroup(lobby) })
			return session.Admission{Identity: string(r.Hello), Group: group, Join: lobby.join}, nil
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
