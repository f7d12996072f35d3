package lockstep_test

import (
	"log"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// A game that owns its loop updates once for each refresh of the screen.
func ExampleSession_Update_vsync() {
	var (
		match   *lockstep.Session
		draw    func(fraction float64) // between the last two states
		present func()                 // waits for the screen
	)
	for {
		status, err := match.Update(time.Now())
		if err != nil {
			log.Fatal(err)
		}
		draw(status.Fraction)
		present()
	}
}

// An engine that calls the game at a fixed rate is set to the tick rate.
func ExampleSession_Update_fixedRate() {
	var (
		match *lockstep.Session
		run   func(perSecond int, update func() error) error // the engine
	)
	log.Fatal(run(60, func() error {
		_, err := match.Update(time.Now())
		return err
	}))
}
