package seats

import "github.com/stepwire/stepwire/lockstep/internal/wire"

// seatOverhead is about what a seat takes beside its inputs and commands, with a full profile.
const seatOverhead = 4 << 10

// Memory returns about how many bytes the room's seats take.
func (t *Table) Memory() int {
	total := len(t.seats) * (seatOverhead + wire.InputTurns*t.rules.InputSize)
	for i := range t.seats {
		total += t.seats[i].commands.Memory()
	}
	return total
}
