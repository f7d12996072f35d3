package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/keycheck"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/relay/store"
)

const (
	// keysRecord is the record whose lease has the fingerprints of the cluster's keys
	// in the place of an owner. No room's name has a tab.
	keysRecord = "\tkeys"
	// keysRefresh is how often a member stores them again, so that they do not expire.
	keysRefresh = time.Minute
)

// compareKeys settles whether this relay belongs with those that are listed.
func (c *cluster) compareKeys(ctx context.Context, listed []string) error {
	s := c.server
	record, err := c.store.Lookup(ctx, keysRecord)
	if err != nil {
		return err
	}
	keys := s.keys.Load()
	own := keycheck.PrintsOf(keys.Ticket, keys.Access, keys.Tokens)
	others := slices.ContainsFunc(listed, func(name string) bool { return name != s.name })

	c.mu.Lock()
	before := c.judge.Standing()
	replace := c.judge.Decide(s.listener.Now(), own, keycheck.Parse(record.Owner), others)
	standing, mismatch := c.judge.Standing(), c.judge.Err()
	c.seen.standing = standing
	c.seen.mismatch = mismatch
	c.mu.Unlock()

	if standing == keycheck.Outsider && before != keycheck.Outsider {
		s.log.Error("this relay stays out of the cluster: give it the same keys as the others", "error", mismatch)
	} else if standing == keycheck.Member && before == keycheck.Outsider {
		s.log.Info("this relay's keys are now the cluster's")
	}
	refresh := standing == keycheck.Member && record.TTL == 0
	if !replace && !refresh {
		return nil
	}
	next := store.Lease{Epoch: lockstep.Epoch{Number: record.Epoch.Number + 1, Relay: s.id}, Owner: own.Encode(), TTL: keysRefresh}
	_, err = c.store.Claim(ctx, keysRecord, record.Epoch, next)
	if errors.Is(err, store.ErrFenced) {
		return nil // another relay was first, and the next round compares with its keys
	}
	return err
}

// checkTicketKey keeps this relay from taking a room whose players' tickets it cannot
// read, while another relay is up that may. Relays of the first release store no
// fingerprints, so among them this is the only sign of a wrong key.
func (c *cluster) checkTicketKey(a *seating.Applicant, head *proto.Head) error {
	s := c.server
	unreadable := a.Hello.Resuming && a.Hello.Ticket != "" && a.Ticket == nil
	if !unreadable || c.successor() == "" || !s.planner.Awaited(s.listener.Now(), head) {
		return nil
	}
	c.complaints.Do(func() {
		s.log.Warn("cannot read a returning player's ticket; check that every relay has the same ticket key", "room", a.Hello.Room)
	})
	return proto.Refuse(proto.ErrRetry, "this relay cannot read the ticket, and leaves the room to another")
}
