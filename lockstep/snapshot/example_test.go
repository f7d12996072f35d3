package snapshot_test

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/snapshot"
)

type Tug struct {
	snapshot.Part // gives the game its slots, checksums and serialisation

	state struct{ Rope int32 }
}

func NewTug() *Tug {
	t := new(Tug)
	t.Part = snapshot.Value(&t.state)
	return t
}

func (t *Tug) Step(*lockstep.Frame) { t.state.Rope++ }

func ExampleValue() {
	tug := NewTug()
	var game lockstep.SlotGame = tug // what a Session does with it:
	game.SaveSlot(0)
	game.Step(&lockstep.Frame{})
	game.LoadSlot(0)
	fmt.Println(tug.state.Rope)
	// Output: 0
}

type Mine struct {
	snapshot.Group

	depth *snapshot.Array[uint16]
	rest  struct{ Dice fixed.Rand }
}

func NewMine() *Mine {
	m := &Mine{depth: snapshot.NewArray[uint16](2048 * 2048)}
	m.Group = snapshot.Group{m.depth, snapshot.Value(&m.rest)}
	return m
}

func (m *Mine) Step(*lockstep.Frame) { *m.depth.Edit(m.rest.Dice.IntN(m.depth.Len()))++ }

func ExampleGroup() {
	mine := NewMine()
	var game lockstep.SlotGame = mine // what a Session does with it:
	game.SaveSlot(0)
	game.Step(&lockstep.Frame{})
	game.SaveSlot(1) // 4 KiB were copied, not 8 MiB
	game.LoadSlot(0)
	game.SaveSlot(2)
	fmt.Println(mine.ChecksumSlot(0) == mine.ChecksumSlot(1), mine.ChecksumSlot(0) == mine.ChecksumSlot(2))
	// Output: false true
}
