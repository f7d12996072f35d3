package mirror

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/relay/store"
)

// brinkTime is over longestWait, so that every outlined room has tried a rewrite within it.
const brinkTime = time.Minute

// A Brink makes one outage of a store that hovers at its memory limit. Each outline
// frees some space there and each rewrite takes it again, so calls work and fail by
// turns. The zero value is ready. It is not safe for concurrent use.
type Brink struct {
	fullAt  time.Time // of the latest refusal; zero if none is recent
	eased   bool      // a call has worked since a recent refusal
	relapse error     // a refusal after that
}

// Outage takes a call's result, and returns the fault to report. A store that is full
// again soon after it had space counts as full until it has refused nothing for a minute.
func (b *Brink) Outage(now time.Time, err error) error {
	if now.Sub(b.fullAt) >= brinkTime {
		*b = Brink{}
	}
	if err == nil {
		b.eased = !b.fullAt.IsZero()
		return b.relapse
	}
	if errors.Is(err, store.ErrFull) {
		b.fullAt = now
		if b.eased {
			b.relapse = err
		}
	}
	return err
}
