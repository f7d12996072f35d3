package locksteptest_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/locksteptest"
)

// Race has a bug: Save leaves out the speed.
type Race struct{ distance, speed int64 }

func (r *Race) Step(f *lockstep.Frame) {
	r.speed += int64(f.Inputs[0].Data[0]) - int64(f.Inputs[1].Data[0])
	r.distance += r.speed
}

func (r *Race) Save(dst []byte) []byte { return binary.AppendVarint(dst, r.distance) }

func (r *Race) Load(state []byte) error {
	r.distance, _ = binary.Varint(state)
	return nil
}

var race = locksteptest.Options{
	Rules:   lockstep.Rules{Seats: 2, InputSize: 1},
	NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return new(Race), nil },
	Link:    "loss20",
}

func ExampleCheck() {
	fmt.Println(locksteptest.Check(race))
	// Output: after tick 0, a rollback changes the outcome: a step changes something that is not saved, or that loading does not put back
	// 	Race.speed: 0, and 134 after Load
}

func ExamplePlay() {
	_, err := locksteptest.Play(race)
	fmt.Println(errors.Is(err, lockstep.ErrDesync))
	// Output: true
}

func ExampleExplain() {
	report, err := os.Open("testdata/friday.desync") // from a player's Session.WriteDesyncReport
	if err != nil {
		log.Panic(err)
	}
	defer report.Close()
	explanation, err := locksteptest.Explain(race, report)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(explanation)
}
