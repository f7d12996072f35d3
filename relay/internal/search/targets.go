package search

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// maxTargets leaves space for one whole list beside the remains of earlier ones.
const maxTargets = 2 * proto.MaxRelays

// A target is a relay that may have the room.
type target struct {
	url    session.URL // as this client reaches it
	name   string      // as it calls itself, once known
	next   time.Time   // of the next login
	failed time.Time   // when the latest login began that it left unanswered
}

// targets are the relays that a client knows. The first is the invite's, and is
// never forgotten.
type targets []*target

// failedSince names the relays that left unanswered a login begun at or after when.
func (ts targets) failedSince(when time.Time) (names []string) {
	for _, t := range ts {
		if t.name != "" && !t.failed.Before(when) {
			names = append(names, t.name)
		}
	}
	return names
}

// named returns the relay that calls itself so, or nil.
func (ts targets) named(name string) *target {
	if i := slices.IndexFunc(ts, func(t *target) bool { return t.name == name }); i >= 0 {
		return ts[i]
	}
	return nil
}

// identify records what a relay calls itself, so that it is not also tried
// under that name, which may not even be reachable from here.
func (ts *targets) identify(t *target, name string) {
	t.name = name
	ts.forget(func(other *target) bool { return other != t && other.name == name })
}

// learn adds the listed relays. One that is no longer listed is forgotten only
// when space runs short, because a store that has just restarted lists too few.
func (ts *targets) learn(names []string, current *target) {
	if len(*ts) > proto.MaxRelays {
		ts.forget(func(t *target) bool { return t != current && !slices.Contains(names, t.name) })
	}
	for _, name := range names {
		ts.add(name)
	}
}

func (ts *targets) forget(match func(*target) bool) {
	invite := (*ts)[0]
	*ts = slices.DeleteFunc(*ts, func(t *target) bool { return t != invite && match(t) })
}

// add makes a relay a target. It is given the invite's access key, so a relay
// without TLS is ignored if the invite has TLS.
func (ts *targets) add(name string) {
	invite := (*ts)[0].url
	url, err := session.ParseURL(name)
	if err != nil || url.Plain && !invite.Plain {
		return
	}
	if ts.named(name) != nil || len(*ts) >= maxTargets {
		return
	}
	url.Key = invite.Key
	*ts = append(*ts, &target{url: url, name: name})
}
