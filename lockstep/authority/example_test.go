package authority_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/session"
)

// A walker is a game's whole state: a place on a ring. Host and client share its code.
type walker struct{ x byte }

func (w *walker) Step(input []byte, _ bool) { w.x += input[0] }
func (w *walker) Save(dst []byte) []byte    { return append(dst, w.x) }

func (w *walker) Load(state []byte) error {
	if len(state) != 1 {
		return errors.New("a state has one byte")
	}
	w.x = state[0]
	return nil
}

// A server for one player. With more, it polls and steps every seat before it publishes.
func ExampleHost() {
	listener, err := session.Listen(":7777", session.ListenOptions{})
	check(err)
	fmt.Println(listener.URL())
	conn, err := listener.Accept(context.Background())
	check(err)

	var player walker
	host, err := authority.NewHost(authority.HostConfig{InputSize: 1})
	check(err)
	seat := host.Join(conn, player.Save)

	var pacer authority.Pacer
	for tick := lockstep.Tick(0); ; time.Sleep(time.Until(pacer.Deadline())) {
		check(conn.Poll(func(channel uint8, msg []byte) {
			if err := seat.Receive(channel, msg); err != nil {
				conn.Disconnect("bad-message", err.Error()) // the client's Poll returns this reason
			}
		}))
		for range pacer.Advance(time.Now()) {
			if input, status := seat.Next(); status != lockstep.Absent {
				player.Step(input, false)
			}
			check(host.Publish(tick))
			tick++
		}
		conn.Flush()
	}
}

func ExampleClient() {
	conn, err := session.Dial(context.Background(), os.Args[1], session.DialOptions{})
	check(err)

	var player walker
	var pacer authority.Pacer
	client, err := authority.NewClient(conn, &player, authority.ClientConfig{InputSize: 1, Pacer: &pacer})
	check(err)

	for now := range time.Tick(time.Second / 144) { // once a drawn frame
		var bad error
		check(conn.Poll(func(channel uint8, msg []byte) { bad = cmp.Or(bad, client.Receive(channel, msg)) }))
		check(bad)
		for range pacer.Advance(now) {
			if err := client.Step([]byte{1}); !errors.Is(err, lockstep.ErrBacklog) {
				check(err)
			}
		}
		conn.Flush()
		fmt.Println("draw the player at", player.x)
	}
}

// The host finds a target where the shooter was drawing it, between two published states.
func ExampleHistory() {
	var (
		history authority.History[float64]      // on the host
		drawn   authority.Interpolator[float64] // on the client
		playout authority.Playout
		now     time.Time
	)
	for tick := range lockstep.Tick(100) {
		now = now.Add(time.Second / 60)
		target := 10 * float64(tick)
		history.Record(tick, func(x *float64) { *x = target })
		if tick%3 == 0 {
			playout.Observe(now, tick)
			drawn.Add(tick, target)
		}
	}

	seen := playout.Moment(now) // travels in the input that fires
	view, _ := drawn.At(seen)
	fmt.Printf("the shooter saw %.0f\n", view.Mix(*view.From, *view.To))
	then, _ := history.Rewind(seen)
	fmt.Printf("the host tests %.0f\n", then.Mix(*then.From, *then.To))
	// Output:
	// the shooter saw 910
	// the host tests 910
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
