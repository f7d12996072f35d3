package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/stepwire/stepwire/relay/internal/opening"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/relay/store"
)

// acquire makes this relay the owner of the applicant's room, or refuses with
// where to go instead.
func (c *cluster) acquire(ctx context.Context, a *seating.Applicant) (opening.Plan, error) {
	if c.announce(ctx) != nil {
		return opening.Plan{}, refuseStoreDown()
	}
	if c.view().mismatch != nil && a.Ticket == nil {
		return opening.Plan{}, proto.Refuse(ErrStoreDown, "this relay's keys differ from its cluster's, so it opens no rooms: tell its operator")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bulkTimeout)
	defer cancel()
	plan, err := c.claim(ctx, a)
	if errors.Is(err, store.ErrFenced) {
		plan, err = c.claim(ctx, a) // which now finds the winner
	}
	switch {
	case errors.Is(err, store.ErrFenced):
		return plan, proto.Refuse(proto.ErrRetry, "room %q is changing hands", a.Hello.Room)
	case err != nil && proto.CodeOf(err) == "":
		c.complain(err)
		return plan, refuseStoreDown()
	}
	return plan, err
}

// refuseStoreDown leaves the store's address and error to the operator's log.
func refuseStoreDown() error {
	return proto.Refuse(ErrStoreDown, "the relay cannot use its store, so it cannot open or find rooms: try again later")
}

// claim plans the room from its record, and takes the lease unless another relay
// has changed the record meanwhile.
func (c *cluster) claim(ctx context.Context, a *seating.Applicant) (opening.Plan, error) {
	s := c.server
	record, err := c.store.Lookup(ctx, a.Hello.Room)
	if err != nil {
		return opening.Plan{}, err
	}
	head, err := proto.ParseHead(record.Head)
	if err != nil {
		return opening.Plan{}, err
	}
	if err := cmp.Or(c.checkVacant(a, record.Lease, head), c.checkTicketKey(a, head)); err != nil {
		return opening.Plan{}, err
	}
	plan, err := s.planner.Plan(s.listener.Now(), a, head)
	if err != nil {
		return plan, err
	}
	if err := s.capacity.admitRoom(a, plan); err != nil {
		return plan, err
	}
	// Even a new room counts on from the record, which fences any old owner of
	// the name that has yet to notice.
	plan.Epoch.Number = max(plan.Epoch.Number, record.Epoch.Number+1)
	log, err := c.store.Claim(ctx, a.Hello.Room, record.Epoch, store.Lease{Epoch: plan.Epoch, Owner: s.name, TTL: leaseTTL})
	if plan.Source == opening.FromRecord {
		plan.Checkpoint = bytes.Join(log, nil)
	}
	return plan, err
}

// checkVacant refuses unless this relay may take the room.
func (c *cluster) checkVacant(a *seating.Applicant, lease store.Lease, head *proto.Head) error {
	s, now := c.server, c.server.listener.Now()
	elsewhere := lease.Owner != "" && lease.Owner != s.name
	released := lease.Owner == "" && lease.Epoch.Number > 0
	switch {
	case elsewhere && lease.TTL > 0:
		return c.redirect(lease.Owner)
	case elsewhere && s.planner.Awaited(now, head) && !slices.Contains(a.Hello.Lost, lease.Owner):
		// The owner may have lost only the store, and be serving its players.
		return c.redirect(lease.Owner)
	case lease.TTL > 0 && lease.Epoch.Relay != s.id:
		return proto.Refuse(proto.ErrRetry, "room %q is leased to another relay with this one's public address", a.Hello.Room)
	}
	if err := s.rooms.checkCapacity(); err != nil {
		if next := c.successor(); next != "" && errors.Is(err, ErrDraining) {
			return c.redirect(next)
		}
		return err
	}
	if !released && now.Before(c.view().settled) {
		return proto.Refuse(proto.ErrRetry, "the relay's store has only just come back")
	}
	return nil
}

func (c *cluster) redirect(to string) error {
	return proto.Redirect{From: c.server.name, To: to}.Refusal()
}
