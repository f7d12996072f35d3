package relay_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// menu returns the room that the player chooses, or nil if they give up.
func menu(ctx context.Context, url string, keyboard io.Reader) *relay.Client {
	const game = "tug 1"
	for lines := bufio.NewScanner(keyboard); ; {
		page, err := relay.List(ctx, url, relay.ListOptions{Game: game})
		if err != nil {
			fmt.Println(relay.Explain(err))
		}
		for _, room := range page.Rooms {
			fmt.Printf("%q has %d free, on %q\n", room.Name, room.Free, room.Values["map"])
		}
		fmt.Println("Type quick, private, public, or a room's code:")
		if !lines.Scan() {
			return nil
		}
		opts := relay.JoinOptions{Game: game, Rules: lockstep.Rules{Seats: 2, InputSize: 1}}
		switch typed := lines.Text(); typed {
		case "quick":
			opts.Mode = relay.QuickMatch
		case "private":
			opts.Mode = relay.Create
		case "public":
			opts.Mode, opts.Listed, opts.Values = relay.Create, true, map[string]string{"map": "forest"}
		default:
			opts.Mode, opts.Room = relay.JoinOnly, typed
		}
		room, err := relay.Join(ctx, url, opts)
		if err == nil {
			return room // show room.Room(), which is its code, and give it to lockstep.NewSession
		}
		log.Print(err)
		fmt.Println(relay.Explain(err))
	}
}

// A whole menu. One player opens a private room, and a friend types its code, at the
// second try.
func Example_menu() {
	server, err := relay.Listen("127.0.0.1:0", relay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	ctx, url := context.Background(), server.URL().String()

	host := menu(ctx, url, strings.NewReader("private\n"))
	defer host.Close(ctx)
	friend := menu(ctx, url, strings.NewReader("bcdf2345\n"+strings.ToLower(host.Room())+"\n"))
	defer friend.Close(ctx)
	fmt.Println("together:", friend.Room() == host.Room())
	// Output:
	// Type quick, private, public, or a room's code:
	// Type quick, private, public, or a room's code:
	// There is no room with that name or code. Check it and try again.
	// Type quick, private, public, or a room's code:
	// together: true
}

func ExampleNearest() {
	ctx, invites := context.Background(), []string{"stepwire://KEY@eu.example.com", "stepwire://KEY@us.example.com"}

	url, rtt, err := relay.Nearest(ctx, invites, session.DialOptions{})
	if err != nil {
		fmt.Println(relay.Explain(err))
		return
	}
	fmt.Println("ping:", rtt)
	menu(ctx, url, os.Stdin)
}
