// Package search finds a client's room. It logs in to every relay that it knows,
// in parallel and again and again, until one of them answers with a welcome.
//
// Call [Search.Dial] for as long as there is no working connection, and pass
// each result of [Search.Finished] to [Search.Succeeded] or [Search.Failed].
package search

import (
	"errors"
	"slices"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

const (
	// answerTimeout is how long a login may go unanswered before its relay counts as
	// lost, and another is started beside it, sooner than TCP would try again.
	answerTimeout = 750 * time.Millisecond
	// maxPending bounds the logins to one relay. The oldest is left to run, since
	// the link may only be slow.
	maxPending = 3
	// soleLoginTime is how long a login that names no room runs alone. By then the
	// lease of a relay that has died has lapsed, and another will take the player.
	soleLoginTime = 2 * time.Second
)

// An Attempt is one login.
type Attempt struct {
	Conn   *session.Conn
	Number uint64 // counts the client's logins, from 1

	target   *target
	started  time.Time
	resuming bool
	quick    bool // it asks quick match for a new place
}

// Host returns the relay's host and port.
func (a *Attempt) Host() string { return a.target.url.Host }

// SameRelay reports whether both logins went to one relay.
func (a *Attempt) SameRelay(other *Attempt) bool { return a.target == other.target }

// A Search is one client's, for the client's whole life. It is idle while the
// client has a working connection. It is not safe for concurrent use.
type Search struct {
	opts     session.DialOptions
	targets  targets
	pending  []*Attempt // oldest first
	attempts uint64
	lastErr  error
	backoff  *backoff // nil until the first login
	round    *round   // nil while idle
	referred *target  // by the latest answer, if that was a redirect
}

// A round lasts from the loss of a working connection until there is one again.
type round struct {
	began time.Time
	// answered is the first login that a relay refused. It shows that the client's
	// own link worked from then on, so a relay that fails later is at fault itself.
	answered *Attempt
	moved    bool // the relay said that the room goes on elsewhere
	queued   bool // a relay has put off a login for quick match
}

// New returns an idle search that knows only the invite's relay.
func New(invite session.URL, opts session.DialOptions) *Search {
	return &Search{opts: opts, targets: targets{{url: invite}}}
}

// Begin starts a round, unless one is under way, and returns how long it has lasted.
func (s *Search) Begin(now time.Time) time.Duration {
	if s.round == nil {
		s.round = &round{began: now, moved: proto.CodeOf(s.lastErr) == proto.ErrMoved}
	}
	return now.Sub(s.round.began)
}

// Idle ends the round, because the client's connection works. Logins that are
// under way go on, since the relay may already have accepted one.
func (s *Search) Idle() { s.round = nil }

// Cancel gives up the logins that are under way.
func (s *Search) Cancel() {
	for _, a := range s.pending {
		a.Conn.Abort()
	}
	s.pending = nil
}

// Dial starts the logins that are due in this round. An error is final.
func (s *Search) Dial(now time.Time, h proto.Hello) error {
	for _, a := range s.pending {
		if now.Sub(a.started) >= answerTimeout {
			s.unanswered(a)
		}
	}
	if answered := s.round.answered; answered != nil {
		h.Lost = s.targets.failedSince(answered.started)
	}
	candidates := s.targets
	if h.Unnamed() {
		candidates = s.oneTarget(now)
	}
	for _, t := range candidates {
		if now.Before(t.next) {
			continue
		}
		pending := s.pendingTo(t)
		if len(pending) > 0 && !h.Resuming {
			continue // only a match is worth overlapping logins
		}
		if len(pending) >= maxPending {
			pending[1].Conn.Abort()
			s.remove(pending[1])
		}
		err := s.login(now, t, h)
		if err != nil && !h.Resuming {
			return err
		}
		if err != nil {
			s.lastErr = err // such as a socket refused while the network is down
		}
	}
	return nil
}

// oneTarget returns the relay to ask next, if any, for a client that has left its
// room to the relay. Were it to ask several at once, each might give it a seat.
func (s *Search) oneTarget(now time.Time) targets {
	if n := len(s.pending); n > 0 && now.Sub(s.pending[n-1].started) < soleLoginTime {
		return nil
	}
	if s.referred != nil && len(s.pendingTo(s.referred)) == 0 {
		return targets{s.referred}
	}
	idle := slices.DeleteFunc(slices.Clone(s.targets), func(t *target) bool { return len(s.pendingTo(t)) > 0 })
	slices.SortStableFunc(idle, func(a, b *target) int { return a.next.Compare(b.next) })
	return idle[:min(1, len(idle))]
}

func (s *Search) login(now time.Time, t *target, h proto.Hello) error {
	t.next = now.Add(answerTimeout)
	if s.backoff == nil {
		s.backoff = newBackoff(h.Client)
	}
	s.attempts++
	h.Attempt = s.attempts
	opts := s.opts
	opts.Hello = h.Encode()
	conn, err := session.Connect(t.url.String(), opts)
	if err != nil {
		return err
	}
	s.pending = append(s.pending, &Attempt{
		Conn: conn, Number: h.Attempt, target: t, started: now,
		resuming: h.Resuming, quick: h.Mode == proto.QuickMatch && !h.Resuming,
	})
	return nil
}

func (s *Search) pendingTo(t *target) (pending []*Attempt) {
	for _, a := range s.pending {
		if a.target == t {
			pending = append(pending, a)
		}
	}
	return pending
}

func (s *Search) remove(a *Attempt) {
	s.pending = slices.DeleteFunc(s.pending, func(other *Attempt) bool { return other == a })
}

// Ready returns a channel that is closed when the latest login ends, or nil if
// none is under way.
func (s *Search) Ready() <-chan struct{} {
	if len(s.pending) == 0 {
		return nil
	}
	return s.pending[len(s.pending)-1].Conn.Ready()
}

// Finished removes and returns a login that has ended, or nil. The latest comes
// first: if a relay accepted two, it kept the later.
func (s *Search) Finished() *Attempt {
	for _, a := range slices.Backward(s.pending) {
		select {
		case <-a.Conn.Ready():
			s.remove(a)
			return a
		default:
		}
	}
	return nil
}

// Succeeded ends the round with a login that was welcomed.
func (s *Search) Succeeded(a *Attempt, w proto.Welcome) {
	s.Cancel()
	s.Idle()
	s.lastErr = nil
	s.referred = nil
	s.targets.identify(a.target, w.Relay)
	s.Learn(w.Relays, a)
}

// Learn adds the relays that the one reached by current has listed.
func (s *Search) Learn(names []string, current *Attempt) { s.targets.learn(names, current.target) }

// Failed records a login that brought no connection, and follows any redirect.
func (s *Search) Failed(now time.Time, a *Attempt, err error) {
	_, refused := errors.AsType[*session.RefusedError](err)
	a.target.next = now.Add(s.pause(now, a, refused))
	if refused {
		s.answered(a)
	} else {
		s.unanswered(a)
	}
	redirect, redirected := proto.ParseRedirect(err)
	s.referred = nil
	if redirected {
		s.targets.identify(a.target, redirect.From)
		s.targets.add(redirect.To)
		s.referred = s.targets.named(redirect.To)
	}
	// Any other error says more than a redirect about why the room is not found.
	if !redirected || s.lastErr == nil {
		s.lastErr = err
	}
}

// pause returns how long to leave a relay alone. A newcomer who names a room keeps a
// steady pace, since it soon gives up.
func (s *Search) pause(now time.Time, a *Attempt, refused bool) time.Duration {
	switch {
	case a.resuming && s.round != nil:
		return s.backoff.wait(now.Sub(s.round.began), refused, s.round.moved)
	case a.quick && refused && s.round != nil:
		return s.backoff.waitInQueue(now.Sub(s.round.began))
	case refused:
		return retryAfterRefusal
	}
	return retryAfterFailure
}

func (s *Search) answered(a *Attempt) {
	a.target.failed = time.Time{}
	if s.round == nil {
		return
	}
	if s.round.answered == nil {
		s.round.answered = a
	}
	s.round.queued = s.round.queued || a.quick
}

// unanswered records a login that has failed or is overdue.
func (s *Search) unanswered(a *Attempt) {
	if a.started.After(a.target.failed) {
		a.target.failed = a.started
	}
	if s.round == nil || s.round.answered == nil {
		return
	}
	// If the relay that answered is now silent too, the client's link is in doubt again.
	if answered := s.round.answered; answered.SameRelay(a) && a.Number > answered.Number {
		s.round.answered = nil
	}
}

// Disconnected records why the client's connection ended.
func (s *Search) Disconnected(cause error) { s.lastErr = cause }

// Err returns the best explanation so far of why there is no connection, or nil.
func (s *Search) Err() error { return s.lastErr }

// Queued reports whether quick match has reached a relay in this round, and has yet to
// be given a seat.
func (s *Search) Queued() bool { return s.round != nil && s.round.queued }

// WorthRetrying reports whether to go on after a login failed with err. A client
// that is resuming has a match to lose, and so puts up with more. One that is queued
// expects to wait, and can have the next seat that comes free.
func (s *Search) WorthRetrying(err error, resuming bool) bool {
	otherRelays := len(s.targets) > 1
	switch proto.CodeOf(err) {
	case proto.ErrRedirect, proto.ErrRetry, proto.ErrConnected:
		return true
	case proto.ErrBusy, proto.ErrLowMemory:
		return s.Queued()
	case proto.ErrTooManyRooms, proto.ErrStoreDown, session.ErrLimit:
		return resuming || s.Queued()
	case proto.ErrDraining, session.ErrShutdown:
		return resuming // these pass
	case session.ErrTimeout:
		return otherRelays || resuming || s.Queued()
	case "":
		return otherRelays || resuming && !errors.Is(err, session.ErrFingerprint)
	case session.ErrBadKey, proto.ErrBadToken, session.ErrVersion, session.ErrWrongProtocol, session.ErrUnknownPath:
		return resuming && otherRelays // one misconfigured relay says nothing about the others
	}
	return false
}
