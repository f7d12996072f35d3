// Package vote decides what the members of a room agree on: an Audit compares
// their checksums, a Round gets a snapshot that a majority vouches for, and
// CountRequests finds what all the players ask. Each takes the members as a list
// of Voters, and names them by their places in it.
//
// Nothing is safe for concurrent use.
package vote

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Ballot is what one member has said, in one match and on one connection. The
// zero value is blank.
type Ballot struct {
	Request wire.Verb
	sums    sumQueue
	voucher wire.Voucher
}

// A Voter is a member as it stands at the moment of a count.
type Voter struct {
	*Ballot
	Seats        wire.Seats
	Role         wire.Role
	State        catchup.State
	CanChecksum  bool
	CanSerialize bool
	Lagging      bool
	LaggedAt     time.Duration // when it began to lag
}

// counts reports whether the voter's state has a say.
func (v *Voter) counts() bool {
	return v.State == catchup.Synced && (v.Seats != 0 || v.Role == wire.Referee)
}

// vouches reports whether the voter takes part in a snapshot round.
func (v *Voter) vouches() bool { return v.counts() && v.CanSerialize }

// requestPatience is how long a player must have lagged before requests are
// counted without it. Otherwise one player's request would be carried by the
// other's next hiccup.
const requestPatience = 10 * time.Second

// CountRequests returns what all the players ask, or NoVerb. In a running match,
// one who has stopped playing cannot block the others for ever: recountAt is when
// the count will go on without it, or Never.
func CountRequests(now time.Duration, running bool, voters []Voter) (agreed wire.Verb, recountAt time.Duration) {
	for i := range voters {
		v := &voters[i]
		if v.Seats == 0 {
			continue
		}
		if v.Request == wire.NoVerb && running && v.Lagging {
			if until := v.LaggedAt + requestPatience; now < until {
				return wire.NoVerb, until
			}
			continue
		}
		if v.Request == wire.NoVerb || agreed != wire.NoVerb && v.Request != agreed {
			return wire.NoVerb, wire.Never
		}
		agreed = v.Request
	}
	return agreed, wire.Never
}
