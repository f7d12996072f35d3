package session

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	spareInterval = 750 * time.Millisecond // between the dials of one login
	maxSpares     = 4                      // at once; the oldest makes way
	nudgeInterval = 250 * time.Millisecond
)

type loginState uint8

const (
	// loginDialing has no open channel yet, and dials spare ones. TCP doubles its
	// wait after each loss in a handshake, so a few losses in a row can use up a
	// login's time, while a fresh channel starts with the shortest wait.
	loginDialing loginState = iota
	// loginAsking has sent the hello, and follows it with nudges. If the hello was
	// lost, their acks tell TCP so. Its own timer can take seconds, since a loss in
	// the handshake inflates the only round trip that it has measured.
	loginAsking
	// loginWelcomed waits for the connection to be ready, which on the UDP path
	// takes an answer by UDP.
	loginWelcomed
	// loginOver has succeeded or failed.
	loginOver
)

// A firstLogin gets a client's hello to the server before a deadline. Only the
// channel that opens first sends the hello, so the server sees one login.
type firstLogin struct {
	state    loginState
	deadline time.Time
	next     time.Time // of the next spare or nudge
	hello    []byte

	channel *Control // has the hello. It is never given up for its age: the link may be slow
	spares  []*Control
}

// newFirstLogin starts a login whose hello the caller queues on first.
func newFirstLogin(now time.Time, timeout time.Duration, first *Control, hello []byte) firstLogin {
	return firstLogin{state: loginDialing, deadline: now.Add(timeout), next: now.Add(spareInterval), hello: hello, channel: first}
}

// advance dials or nudges when that is due, and reports whether the time is up.
func (l *firstLogin) advance(a *timing.Agenda, dial func() *Control) (timedOut bool) {
	if l.state == loginOver {
		return false
	}
	if a.Await(l.deadline) {
		return true
	}
	if l.state == loginWelcomed || !a.Await(l.next) {
		return false
	}
	if l.state == loginDialing {
		l.addSpare(dial)
		l.next = a.Now.Add(spareInterval)
	} else {
		l.channel.pipe.Write(wire.Nudge{}.Encode())
		l.next = a.Now.Add(nudgeInterval)
	}
	a.WakeAt(l.next)
	return false
}

func (l *firstLogin) addSpare(dial func() *Control) {
	if len(l.spares) == maxSpares {
		l.spares[0].pipe.Abort()
		l.spares = slices.Delete(l.spares, 0, 1)
	}
	l.spares = append(l.spares, dial())
}

// opened reports whether c is the first of the login's channels to open, and so
// the one that gets the answer.
func (l *firstLogin) opened(now time.Time, c *Control) bool {
	spare := slices.Index(l.spares, c)
	if l.state != loginDialing || c != l.channel && spare < 0 {
		return false
	}
	if spare >= 0 {
		l.spares[spare] = l.channel
		l.channel = c
		c.pipe.Write(l.hello)
	}
	l.enter(loginAsking)
	l.next = now.Add(nudgeInterval)
	return true
}

func (l *firstLogin) welcomed() { l.enter(loginWelcomed) }

func (l *firstLogin) finish() { l.enter(loginOver) }

// enter lets go of what only loginDialing needs.
func (l *firstLogin) enter(state loginState) {
	for _, c := range l.spares {
		c.pipe.Abort()
	}
	l.spares = nil
	l.hello = nil
	l.state = state
}
