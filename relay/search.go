package relay

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/stepwire/stepwire/session"
)

// A rebuilt room waits 1.5 s for its players, so each of them must try every
// relay several times in that span.
const (
	retryAfterFailure = 250 * time.Millisecond
	retryAfterRefusal = 400 * time.Millisecond // refusals count against the limit on logins
	// patience is how long a login may go unanswered before its relay counts as
	// lost, and another is started beside it, sooner than TCP would try again.
	patience = 750 * time.Millisecond
	// maxPending bounds the logins to one relay. The oldest is left to run, since
	// the link may only be slow.
	maxPending = 3
)

// A target is a relay that may have the room.
type target struct {
	url    session.URL // as this client reaches it
	name   string      // as it calls itself, once known
	next   time.Time   // of the next login
	failed time.Time   // when the latest login began that it left unanswered
}

// An attempt is one login.
type attempt struct {
	target  *target
	number  uint64
	started time.Time
	conn    *session.Conn
}

// A search logs in to every known relay in parallel, again and again.
type search struct {
	hello   hello
	opts    session.DialOptions
	targets []*target // the invite's relay first
	pending []*attempt
	newest  <-chan struct{} // closed when the latest login ends
	since   time.Time       // zero while there is a working connection
	lastErr error
	// witness is the first login that was answered. Only a relay that fails after
	// it began is lost: before, the fault may have been this client's own link.
	witness *attempt
}

func newSearch(home session.URL, h hello, opts session.DialOptions) search {
	return search{hello: h, opts: opts, targets: []*target{{url: home}}}
}

// unanswered notes that a login has failed or is overdue.
func (s *search) unanswered(a *attempt) {
	if a.started.After(a.target.failed) {
		a.target.failed = a.started
	}
	if w := s.witness; w != nil && w.target == a.target && a.number > w.number {
		s.witness = nil
	}
}

// lost names the relays that this client cannot reach although it reaches another.
func (s *search) lost(now time.Time) (names []string) {
	for _, a := range s.pending {
		if now.Sub(a.started) >= patience {
			s.unanswered(a)
		}
	}
	for _, t := range s.targets {
		if w := s.witness; w != nil && t.name != "" && !t.failed.Before(w.started) {
			names = append(names, t.name)
		}
	}
	return names
}

// dial starts the logins that are due.
func (s *search) dial(now time.Time, h hello) error {
	h.Lost = s.lost(now)
	for _, t := range s.targets {
		if now.Before(t.next) || !s.makeRoom(t, h.Resuming) {
			continue
		}
		s.hello.Attempt++
		h.Attempt = s.hello.Attempt
		s.opts.Hello = encode(h)
		conn, err := session.Connect(t.url.String(), s.opts)
		if err != nil && !h.Resuming {
			return err
		}
		if t.next = now.Add(patience); err != nil {
			s.lastErr = err // such as a socket refused while the network is down
			continue
		}
		s.pending = append(s.pending, &attempt{target: t, number: h.Attempt, started: now, conn: conn})
		s.newest = conn.Ready()
	}
	return nil
}

// makeRoom reports whether another login to t may start, and gives up an
// earlier one if it must. Only a match is worth overlapping logins.
func (s *search) makeRoom(t *target, overlap bool) bool {
	var to []int
	for i, a := range s.pending {
		if a.target == t {
			to = append(to, i)
		}
	}
	if len(to) >= maxPending {
		s.pending[to[1]].conn.Abort()
		s.pending = slices.Delete(s.pending, to[1], to[1]+1)
	}
	return overlap || len(to) == 0
}

// finished removes and returns a login that has ended, the latest first: if a
// relay accepted two, it kept the later.
func (s *search) finished() *attempt {
	for i, a := range slices.Backward(s.pending) {
		select {
		case <-a.conn.Ready():
			s.pending = slices.Delete(s.pending, i, i+1)
			return a
		default:
		}
	}
	return nil
}

func (s *search) failed(now time.Time, a *attempt, err error) {
	t := a.target
	refusal, answered := errors.AsType[*session.RefusedError](err)
	if answered {
		t.failed, t.next, s.witness = time.Time{}, now.Add(retryAfterRefusal), cmp.Or(s.witness, a)
	} else {
		t.next = now.Add(retryAfterFailure)
		s.unanswered(a)
	}
	var r redirect
	if !answered || refusal.Code != errRedirect || json.Unmarshal(refusal.Detail, &r) != nil {
		s.lastErr = err
		return
	}
	if s.lastErr == nil {
		s.lastErr = err
	}
	s.identify(t, r.From)
	s.add(r.To)
}

func (s *search) succeeded(a *attempt, w welcome) {
	s.cancel()
	s.since, s.lastErr = time.Time{}, nil
	s.identify(a.target, w.Relay)
	s.learn(w.Relays, a.target)
}

func (s *search) cancel() {
	for _, a := range s.pending {
		a.conn.Abort()
	}
	s.pending = nil
}

// identify records what a relay calls itself, so that it is not also tried
// under that name, which may not even be reachable from here.
func (s *search) identify(t *target, name string) {
	t.name = name
	home := s.targets[0]
	s.targets = slices.DeleteFunc(s.targets, func(other *target) bool { return other != t && other != home && other.name == name })
}

// learn adds to the relays that are known. One that is no longer listed is
// forgotten only to make room: a store that has just restarted lists too few.
func (s *search) learn(names []string, current *target) {
	if home := s.targets[0]; len(s.targets) > maxRelays {
		s.targets = slices.DeleteFunc(s.targets, func(t *target) bool {
			return t != home && t != current && !slices.Contains(names, t.name)
		})
	}
	for _, name := range names {
		s.add(name)
	}
}

// add makes a relay a target. The access key never follows it out of TLS.
func (s *search) add(name string) {
	home := s.targets[0].url
	u, err := session.ParseURL(name)
	known := slices.ContainsFunc(s.targets, func(t *target) bool { return t.name == name })
	if err == nil && !known && (home.Plain || !u.Plain) && len(s.targets) < 2*maxRelays {
		u.Key = home.Key
		s.targets = append(s.targets, &target{url: u, name: name})
	}
}
