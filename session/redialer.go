package session

import (
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
)

const (
	minBackOff = 50 * time.Millisecond
	maxBackOff = time.Second
	// attemptTime limits one try to resume, on top of its round trips. A fresh SYN
	// finds the end of an outage sooner than one that is backing off.
	attemptTime  = 3 * time.Second
	attemptTrips = 6
)

// A redialer times a client's attempts to resume. The first follows a break at
// once, and each failure then doubles the wait.
type redialer struct {
	rtt     time.Duration // of the last control channel that was open
	began   time.Time     // the latest attempt
	next    time.Time
	backOff time.Duration
}

// begin reports whether an attempt is due. The caller must make it.
func (r *redialer) begin(a *timing.Agenda) bool {
	if !a.Await(r.next) {
		return false
	}
	r.began = a.Now
	a.WakeAt(r.deadline())
	return true
}

func (r *redialer) deadline() time.Time {
	return r.began.Add(attemptTime + attemptTrips*min(r.rtt, time.Second))
}

// giveUp reports whether the attempt under way has had its time. The next then
// needs no further wait.
func (r *redialer) giveUp(a *timing.Agenda) bool {
	if !a.Await(r.deadline()) {
		return false
	}
	r.resetBackOff()
	return true
}

// failed sets the time of the next attempt. The random byte cuts the wait by up
// to half, to spread out the clients that one failure cut off together.
func (r *redialer) failed(now time.Time, random byte) {
	jitter := r.backOff / 2 * time.Duration(random) / 256
	r.next = now.Add(r.backOff - jitter)
	r.backOff = min(max(2*r.backOff, minBackOff), maxBackOff)
}

func (r *redialer) resetBackOff() { r.backOff = 0 }

// hurry cuts the wait short, because there is a sign that the network is back.
func (r *redialer) hurry(a *timing.Agenda) {
	if r.next.After(a.Now) {
		r.next = a.Now
		r.resetBackOff()
		a.WakeAt(a.Now)
	}
}
