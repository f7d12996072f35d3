package lockstep_test

import (
	"fmt"
	"log"

	"github.com/stepwire/stepwire/lockstep"
)

// A sound is played as soon as its event is predicted, and a score waits until it is certain.
func ExampleConfig_events() {
	var cfg lockstep.Config
	var score [2]int
	playSound := func(kind int) { fmt.Println("sound", kind) }

	cfg.OnEvent = func(e lockstep.EventReport) {
		if e.First && !e.CatchUp {
			playSound(e.Kind)
		}
		if e.State == lockstep.Confirmed {
			score[e.Subject]++
		}
	}
}

// Notices tell a game what happens outside the simulation.
func ExampleNotice() {
	var cfg lockstep.Config

	cfg.OnNotice = func(notice lockstep.Notice) {
		switch n := notice.(type) {
		case lockstep.Message:
			fmt.Printf("%q says %q\n", n.Name, n.Data)
		case lockstep.Desync:
			log.Println("the games differ after tick", n.Tick)
		}
	}
}
