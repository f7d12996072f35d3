// Package proto holds everything that a relay writes for somebody else to read:
// the messages between it and its clients, tickets, and the head of a room's
// record in the store. Each is a type that is written and parsed only here.
//
// docs/relay-protocol.md and docs/direct-protocol.md specify them.
package proto

import (
	"encoding/json"

	"github.com/stepwire/stepwire/lockstep"
)

// Name is the protocol's name in a session's login.
const Name = "stepwire-relay"

// The channels of a connection to a relay.
const (
	LockstepChannels = 4 // those below this number are the Sequencer's
	NoticeChannel    = 4
	DirectChannel    = 5
)

// Limits on what the messages hold.
const (
	MaxName   = 128 // bytes in the name of a room, a player or a game
	MaxRelays = 32  // in a list given to a client
	MaxTicket = 8000

	// maxFromPlayer bounds a notice or a direct message that a relay will parse.
	maxFromPlayer = 8 << 10
)

// encode cannot fail, because every caller has validated the rules in its message.
func encode[T Hello | Welcome | Notice | Redirect | Direct | Head | State | Listing | Page | lockstep.Rules](message T) []byte {
	data, _ := json.Marshal(message)
	return data
}

// AllSeats returns every seat of a room with these rules.
func AllSeats(rules lockstep.Rules) lockstep.SeatSet { return 1<<rules.Seats - 1 }
