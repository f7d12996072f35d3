package link

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Handshake is how far the Sequencer has come with one member. Joining,
// returning and failing over all take the same steps. A method that does not
// apply in the present state changes nothing.
type Handshake uint8

const (
	// Greeting is the first state: the greeting has yet to be sent.
	Greeting Handshake = iota
	// Greeted waits for the member's hello.
	Greeted
	// Reporting takes in what the member holds, while the room is being rebuilt.
	Reporting
	// Answered has heard all that the member had to say, and waits for the room.
	Answered
	// Welcomed has sent the state of the room. Every message may now pass.
	Welcomed
	// Gone is final: the member has been detached.
	Gone
)

// AwaitsHello reports whether the member has yet to answer the greeting.
func (h Handshake) AwaitsHello() bool { return h == Greeting || h == Greeted }

// AwaitsWelcome reports whether the member has said hello and has not been welcomed.
func (h Handshake) AwaitsWelcome() bool { return h == Reporting || h == Answered }

// Greet notes that the connection has taken the greeting.
func (h *Handshake) Greet() {
	if *h == Greeting {
		*h = Greeted
	}
}

// Knock goes back to the greeting. It reports whether the stream has been used,
// which means that the knock is from a new Session that needs a new stream.
func (h *Handshake) Knock() (used bool) {
	if *h == Gone {
		return false
	}
	used = !h.AwaitsHello()
	*h = Greeting
	return used
}

// Hello notes the member's hello. In a rebuild, its report follows.
func (h *Handshake) Hello(rebuilding bool) {
	if !h.AwaitsHello() {
		return
	}
	*h = Answered
	if rebuilding {
		*h = Reporting
	}
}

// EndReport notes that the report is complete, or that the rest is not trusted.
func (h *Handshake) EndReport() {
	if *h == Reporting {
		*h = Answered
	}
}

// Welcome notes that the room has been sent. A report that is still coming is too late.
func (h *Handshake) Welcome() {
	if h.AwaitsWelcome() {
		*h = Welcomed
	}
}

// Close ends the handshake for good.
func (h *Handshake) Close() { *h = Gone }

const (
	// A Session asks for a greeting if it has had none after knockInterval, or
	// no welcome after welcomeTimeout, which outlasts any rebuild.
	knockInterval  = time.Second
	welcomeTimeout = 15 * time.Second
)

// A Join is the Session's side of the handshake.
type Join struct {
	Stream
	state    joinState
	greeting wire.Greeting
	knockAt  time.Duration
}

type joinState uint8

const (
	joinNew      joinState = iota // no Sequencer has been heard, so there is no stream
	joinGreeted                   // the hello is sent, and the room has yet to answer
	joinWelcomed                  // every message may pass, until the next greeting
)

// NewJoin waits for a greeting on conn, from time 0.
func NewJoin(conn Conn) Join { return Join{Stream: NewStream(conn, 0), knockAt: knockInterval} }

// Greeting returns the latest greeting that was accepted.
func (j *Join) Greeting() *wire.Greeting { return &j.greeting }

// Greeted reports whether any greeting has been accepted.
func (j *Join) Greeted() bool { return j.state != joinNew }

// Welcomed reports whether the latest handshake is complete.
func (j *Join) Welcomed() bool { return j.state == joinWelcomed }

// Knock asks for a greeting if the handshake has been stuck for too long.
func (j *Join) Knock(now time.Duration) {
	if j.state != joinWelcomed && now >= j.knockAt {
		j.SendUnordered(wire.Knock{})
		j.knockAt = now + knockInterval
	}
}

// Greet starts the stream that a greeting names. It reports false for a repeated
// greeting, and for one from a Sequencer that a later epoch has replaced.
func (j *Join) Greet(now time.Duration, stream uint32, g wire.Greeting) bool {
	return g.Epoch.Compare(j.greeting.Epoch) >= 0 && j.GreetFromAnyEpoch(now, stream, g)
}

// GreetFromAnyEpoch is Greet for a session that may have been moved to another
// room, whose epochs say nothing about the last one's.
func (j *Join) GreetFromAnyEpoch(now time.Duration, stream uint32, g wire.Greeting) bool {
	if stream == j.id {
		return false
	}
	*j = Join{Stream: NewStream(j.conn, stream), state: joinGreeted, greeting: g, knockAt: now + welcomeTimeout}
	return true
}

// Welcome notes that the state of the room has arrived.
func (j *Join) Welcome() { j.state = joinWelcomed }
