package lockstep_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// A tugOfWar is a whole game: each seat pulls the rope while its button is down.
type tugOfWar struct{ rope int32 }

func (g *tugOfWar) Step(f *lockstep.Frame) {
	g.rope += int32(f.Inputs[0].Data[0]&1) - int32(f.Inputs[1].Data[0]&1)
}

func (g *tugOfWar) Save(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(g.rope))
}

func (g *tugOfWar) Load(state []byte) error {
	if len(state) != 4 {
		return errors.New("a state has 4 bytes")
	}
	g.rope = int32(binary.BigEndian.Uint32(state))
	return nil
}

// Two players and their Sequencer in one process, on a virtual clock. In a real
// game the transport comes from relay.Join, and the time from time.Now.
func Example() {
	now := time.Now()
	rules := lockstep.Rules{Seats: 2, InputSize: 1, Buttons: []byte{1}}
	room, err := lockstep.NewSequencer(now, lockstep.SequencerConfig{Rules: rules})
	if err != nil {
		log.Fatal(err)
	}
	pull := func(tick lockstep.Tick, seat int, dst []byte) {
		if seat == 0 || tick%4 == 0 {
			dst[0] = 1
		}
	}

	var games [2]tugOfWar
	var sessions [2]*lockstep.Session
	for seat := range sessions {
		transport, _, err := room.Loopback(now, lockstep.Attachment{Seats: lockstep.Seats(seat)})
		if err != nil {
			log.Fatal(err)
		}
		sessions[seat], err = lockstep.NewSession(transport, &games[seat], lockstep.Config{Input: pull, StopAt: 101})
		if err != nil {
			log.Fatal(err)
		}
	}

	for !sessions[0].Status().Done || !sessions[1].Status().Done {
		now = now.Add(rules.TickDuration())
		for _, session := range sessions {
			if _, err := session.Update(now); err != nil {
				log.Fatal(err)
			}
			room.Advance(now)
		}
	}
	fmt.Println(games[0].rope, games[1].rope)
	// Output: 75 75
}

// A game with a lobby is built from the frozen set-up, anew for each match.
func ExampleConfig_lobby() {
	var room lockstep.Transport // from relay.Join
	match, err := lockstep.NewSession(room, nil, lockstep.Config{
		Lobby: true,
		NewGame: func(setup lockstep.Setup) (lockstep.Stepper, error) {
			fmt.Printf("seat 0 plays as %q, with seed %d\n", setup.Choices[0], setup.Seed)
			return new(tugOfWar), nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for now := range time.Tick(time.Second / 60) {
		status, err := match.Update(now)
		if err != nil {
			log.Fatal(err)
		}
		if status.Phase == lockstep.Lobby && match.Choose(status.Seat, []byte("knight")) == nil {
			match.SetReady(true)
		}
	}
}
