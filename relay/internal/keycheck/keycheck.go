// Package keycheck keeps a relay out of a cluster whose keys are not its own. It
// would take rooms over, fail to read their tickets, and so end their matches.
//
// The store holds the fingerprints of the cluster's keys. A relay whose own differ
// stands aside for as long as other relays are up, and replaces the fingerprints
// once none is, which is how a cluster's keys are changed.
package keycheck

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stepwire/stepwire/auth"
)

// Prints are the fingerprints of a relay's keys.
type Prints struct {
	Ticket string   `json:"ticket"`
	Access string   `json:"access,omitempty"` // empty if only tokens are accepted
	Tokens []string `json:"tokens,omitempty"`
}

// PrintsOf returns the fingerprints of some keys.
func PrintsOf(ticket auth.TicketKey, access string, tokens []auth.TokenKey) Prints {
	p := Prints{Ticket: fingerprint("ticket", ticket[:])}
	if access != "" {
		p.Access = fingerprint("access", []byte(access))
	}
	for _, key := range tokens {
		p.Tokens = append(p.Tokens, key.Fingerprint())
	}
	return p
}

func fingerprint(kind string, key []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "stepwire %s key %x", kind, key))
	return hex.EncodeToString(sum[:4])
}

// Encode returns the fingerprints as they are stored.
func (p Prints) Encode() string {
	text, _ := json.Marshal(p) // strings always encode
	return string(text)
}

// Parse returns nil for fingerprints that are absent or damaged.
func Parse(text string) *Prints {
	var p Prints
	if json.Unmarshal([]byte(text), &p) != nil || p.Ticket == "" {
		return nil
	}
	return &p
}

// A Standing is whether a relay belongs to its cluster.
type Standing uint8

const (
	// Unchecked has yet to hear from the store.
	Unchecked Standing = iota
	// Member has the cluster's keys.
	Member
	// Outsider has others. It is not listed, and serves only the holders of its own tickets.
	Outsider
)

// A Judge decides one relay's standing. It is not safe for concurrent use.
type Judge struct {
	// ListingTTL is how long a dead relay can stay on the store's list.
	ListingTTL time.Duration
	// Patience is how long an outsider waits for a cluster that it has seen running
	// to come back, so that it does not take over while the others restart.
	Patience time.Duration

	standing  Standing
	differing []string  // the keys that made it an outsider
	since     time.Time // it has been one
	waitUntil time.Time
}

// Standing returns the latest decision.
func (j *Judge) Standing() Standing { return j.standing }

// Err says which keys differ, for an [Outsider].
func (j *Judge) Err() error {
	if j.standing != Outsider {
		return nil
	}
	return fmt.Errorf("this relay's keys are not those of the others that share its store: it has another %s", strings.Join(j.differing, ", and another "))
}

// Decide takes the store's fingerprints, or nil, and whether any other relay is
// listed. It reports whether the relay should store its own in their place.
func (j *Judge) Decide(now time.Time, own Prints, stored *Prints, others bool) (replace bool) {
	differing := j.compare(own, stored)
	switch {
	case stored != nil && len(differing) == 0:
		j.standing = Member
	case stored != nil && others:
		j.standAside(now, differing)
	case j.standing == Outsider && now.Before(j.waitUntil):
		return false
	default:
		j.standing = Member
		return true
	}
	return false
}

func (j *Judge) standAside(now time.Time, differing []string) {
	if j.standing != Outsider {
		j.since = now
	}
	j.standing = Outsider
	j.differing = differing
	if now.Sub(j.since) > j.ListingTTL { // so somebody has renewed a listing
		j.waitUntil = now.Add(j.Patience)
	}
}

func (j *Judge) compare(own Prints, stored *Prints) (differing []string) {
	if stored == nil {
		return nil
	}
	if own.Ticket != stored.Ticket {
		differing = append(differing, "ticket key")
	}
	if own.Access != "" && stored.Access != "" && own.Access != stored.Access {
		differing = append(differing, "access key")
	}
	// Token keys are rotated while relays run, one relay at a time. So a newcomer
	// needs only one in common, and a member none.
	shared := slices.ContainsFunc(own.Tokens, func(key string) bool { return slices.Contains(stored.Tokens, key) })
	if j.standing != Member && len(own.Tokens) > 0 && len(stored.Tokens) > 0 && !shared {
		differing = append(differing, "token key")
	}
	return differing
}
