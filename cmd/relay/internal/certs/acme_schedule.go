package certs

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/mholt/acmez/v3/acme"
)

const (
	// maxRefusals is the most failed validations in any hour. Let's Encrypt allows five.
	maxRefusals = 4
	longestWait = time.Hour
	// A certificate with a shorter life is renewed after half of it, and others after two thirds.
	shortLife = 10 * 24 * time.Hour
)

// A cause is why an order failed.
type cause uint8

const (
	unavailable cause = iota // the authority, the network or the disk
	refused                  // the authority could not validate the name
	rateLimited
)

// firstWait follows the first failure, and doubles with each further one.
var firstWait = [...]time.Duration{unavailable: 10 * time.Second, refused: 5 * time.Minute, rateLimited: longestWait}

// A schedule says when to place the next order. A restart forgets all but the
// refusals, so that an operator who has put something right need not wait.
type schedule struct {
	refusals  []time.Time         // the latest, oldest first
	failures  [len(firstWait)]int // since the last success, by cause
	notBefore time.Time
}

// next returns when to order, given the certificate in use or nil.
func (s *schedule) next(leaf *x509.Certificate) time.Time {
	times := []time.Time{s.notBefore}
	if leaf != nil {
		times = append(times, renewalTime(leaf))
	}
	if n := len(s.refusals); n >= maxRefusals {
		times = append(times, s.refusals[n-maxRefusals].Add(time.Hour))
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func renewalTime(leaf *x509.Certificate) time.Time {
	life := leaf.NotAfter.Sub(leaf.NotBefore)
	if life < shortLife {
		return leaf.NotAfter.Add(-life / 2)
	}
	return leaf.NotAfter.Add(-life / 3)
}

// challenge returns the type for the next order. With port 80 served, port 443 is
// tried only after two refusals, in case a router forwards that one to the relay.
func (s *schedule) challenge(servesHTTP bool) string {
	if servesHTTP && s.failures[refused]%3 != 2 {
		return acme.ChallengeTypeHTTP01
	}
	return acme.ChallengeTypeTLSALPN01
}

func (s *schedule) failed(now time.Time, why cause) {
	s.notBefore = now.Add(min(firstWait[why]<<min(s.failures[why], 10), longestWait))
	s.failures[why]++
	if why == refused {
		s.refusals = append(s.refusals, now)
		s.refusals = s.refusals[max(0, len(s.refusals)-maxRefusals):]
	}
}

func (s *schedule) succeeded(now time.Time, leaf *x509.Certificate) {
	*s = schedule{refusals: s.refusals}
	if due := renewalTime(leaf); !now.Before(due) { // This machine's clock is ahead, and another order would do no better.
		s.notBefore = now.Add(due.Sub(leaf.NotBefore))
	}
}
