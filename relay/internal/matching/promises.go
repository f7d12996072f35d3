package matching

import (
	"slices"
	"time"
)

// promiseTime is how long seats are kept for a login that was sent to a room. It
// follows at once, unless the listener turns it away.
const promiseTime = 2 * time.Second

// Promises are the seats of one room that are kept for logins on their way to it,
// so that logins at the same moment are not all sent to the last seat. The zero value
// has none. The room's lock guards them.
type Promises struct{ open []promise }

type promise struct {
	client string
	seats  int
	until  time.Time
}

// Make keeps seats for a client.
func (p *Promises) Make(now time.Time, client string, seats int) {
	p.End(client)
	p.open = append(p.open, promise{client, seats, now.Add(promiseTime)})
}

// End stops keeping seats for a client.
func (p *Promises) End(client string) {
	p.open = slices.DeleteFunc(p.open, func(o promise) bool { return o.client == client })
}

// Expire ends the promises that have had their time.
func (p *Promises) Expire(now time.Time) {
	p.open = slices.DeleteFunc(p.open, func(o promise) bool { return !now.Before(o.until) })
}

// Seats returns how many seats are kept.
func (p *Promises) Seats() (seats int) {
	for _, o := range p.open {
		seats += o.seats
	}
	return seats
}
