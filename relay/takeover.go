package relay

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session"
)

// acquire makes this relay the owner of the applicant's room, or refuses with
// where to go instead.
func (c *cluster) acquire(ctx context.Context, a *applicant) (origin, error) {
	if c.announce(ctx) != nil {
		return origin{}, refuseStoreDown()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bulkTimeout)
	defer cancel()
	o, err := c.claim(ctx, a)
	if errors.Is(err, store.ErrFenced) {
		o, err = c.claim(ctx, a) // which now finds the winner
	}
	switch {
	case errors.Is(err, store.ErrFenced):
		return o, refuse(errRetry, "room %q is changing hands", a.Room)
	case err != nil && codeOf(err) == "":
		c.observe(err)
		return o, refuseStoreDown()
	}
	return o, err
}

// refuseStoreDown leaves the store's address and error to the operator's log.
func refuseStoreDown() error {
	return refuse(ErrStoreDown, "the relay cannot use its store, so it cannot open or find rooms: try again later")
}

func (c *cluster) claim(ctx context.Context, a *applicant) (origin, error) {
	s := c.server
	record, err := c.store.Lookup(ctx, a.Room)
	if err != nil {
		return origin{}, err
	}
	head, err := parseHead(record.Head)
	if err != nil {
		return origin{}, err
	}
	if err := c.checkVacant(a, record.Lease, head); err != nil {
		return origin{}, err
	}
	o, err := s.originOf(a, head)
	if err != nil {
		return o, err
	}
	// Even a new room counts on from the record, which fences any old owner of
	// the name that has yet to notice.
	o.epoch.Number = max(o.epoch.Number, record.Epoch.Number+1)
	log, err := c.store.Claim(ctx, a.Room, record.Epoch, store.Lease{Epoch: o.epoch, Owner: s.name, TTL: leaseTTL})
	if o.head.Version != 0 {
		o.checkpoint = bytes.Join(log, nil)
	}
	return o, err
}

// checkVacant refuses unless this relay may take the room.
func (c *cluster) checkVacant(a *applicant, lease store.Lease, head roomHead) error {
	s, now := c.server, c.server.listener.Now()
	elsewhere := lease.Owner != "" && lease.Owner != s.name
	released := lease.Owner == "" && lease.Epoch.Number > 0
	switch {
	case elsewhere && lease.TTL > 0:
		return c.redirect(lease.Owner)
	case elsewhere && head.alive(now, s.opts.Limits) && !slices.Contains(a.Lost, lease.Owner):
		// The owner may have lost only the store, and be serving its players.
		return c.redirect(lease.Owner)
	case lease.TTL > 0 && lease.Epoch.Relay != s.id:
		return refuse(errRetry, "room %q is leased to another relay with this one's public address", a.Room)
	}
	if err := s.checkCapacity(); err != nil {
		if next := c.successor(); next != "" && errors.Is(err, ErrDraining) {
			return c.redirect(next)
		}
		return err
	}
	if !released && now.Before(c.view().settled) {
		return refuse(errRetry, "the relay's store has only just come back")
	}
	return nil
}

func (c *cluster) redirect(to string) error {
	return &session.RefusedError{
		Code: errRedirect, Reason: "the room is on " + to, Detail: encode(redirect{From: c.server.name, To: to}),
	}
}
