package relay

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/relay/internal/admission"
	"github.com/stepwire/stepwire/relay/internal/budget"
	"github.com/stepwire/stepwire/relay/internal/opening"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// capacityInterval is how often a relay looks at its load while nobody logs in.
const capacityInterval = 500 * time.Millisecond

// A capacity keeps a relay within its memory and its time. Every login, the readiness
// and the cluster's list go by its one decision. It is safe for concurrent use.
type capacity struct {
	server   *Server
	budget   *budget.Budget
	strain   *admission.Strain
	shedding atomic.Bool  // a round of shed is due or under way
	logged   session.Code // the last shortage that watch has logged; only watch uses it
}

func newCapacity(s *Server) *capacity {
	c := &capacity{server: s, budget: budget.New(s.opts.Limits.budget()), strain: admission.NewStrain(s.opts.Limits.Lateness)}
	s.every(capacityInterval, c.watch)
	return c
}

func (c *capacity) conditions() admission.Conditions {
	listener := c.server.listener
	return admission.Conditions{Memory: c.budget.Full(), Busy: c.strain.Busy(listener.Now(), listener.Load())}
}

// shortage returns why no client could open a room now, or nil.
func (c *capacity) shortage() error { return c.conditions().Check(admission.NewRoom) }

func (c *capacity) ready() error {
	refusal, short := errors.AsType[*session.RefusedError](c.shortage())
	if !short {
		return nil
	}
	return fmt.Errorf("relay: %w: %s", refusal.Code, refusal.Reason)
}

func (c *capacity) watch() {
	code := proto.CodeOf(c.shortage())
	if code == c.logged {
		return
	}
	c.logged = code
	if code == "" {
		c.server.log.Info("the relay takes on new rooms again")
		return
	}
	load := c.server.listener.Load()
	c.server.log.Warn("the relay is full: running rooms go on, new ones are refused", "cause", string(code),
		"memory", c.budget.Used(), "budget", c.server.opts.Limits.budget(), "busy", load.Busy, "lateness", load.Lateness)
}

// check refuses an entry that the relay, the address or the room can hold no more of.
func (c *capacity) check(entry admission.Entry, from netip.Addr, roomShare float64) error {
	conditions := c.conditions()
	conditions.ClientShare = c.budget.ClientShare(from)
	conditions.RoomShare = roomShare
	return conditions.Check(entry)
}

// admitRoom refuses a room that the relay cannot take on. If another relay of the
// cluster may, the refusal sends the client there.
func (c *capacity) admitRoom(a *seating.Applicant, plan opening.Plan) error {
	s := c.server
	if plan.Source != opening.New {
		return c.check(admission.Return, a.Addr, 0)
	}
	if err := c.shortage(); err != nil {
		if next := s.cluster.successor(); next != "" {
			return s.cluster.redirect(next)
		}
		return err
	}
	if err := c.check(admission.NewRoom, a.Addr, 0); err != nil {
		return err
	}
	if !c.strain.Promise(s.listener.Now(), s.listener.Load(), plan.Room.Rules.Seats) {
		return proto.Refuse(proto.ErrRetry, "this relay is opening rooms as fast as it safely can")
	}
	return nil
}

// alarm has shed run soon, outside the caller's lock.
func (c *capacity) alarm() {
	if c.shedding.CompareAndSwap(false, true) {
		c.server.listener.AfterFunc(0, c.shed)
	}
}

// shed frees the largest holdings of all the rooms, until the relay is well within its
// budget and nobody has more than their share. Those who play in the ordinary way hold
// the least, so they come last.
func (c *capacity) shed() {
	defer c.shedding.Store(false)
	var all []holding
	c.server.rooms.each(func(_ time.Time, r *room) { all = r.appendHoldings(all) })
	slices.SortStableFunc(all, func(a, b holding) int { return cmp.Compare(b.bytes, a.bytes) })
	exceeded := c.budget.Full() > 1
	for _, h := range all {
		h.room.group.Do(func(now time.Time) {
			if h.charge.MustGo(exceeded) {
				h.room.free(now, h)
			}
		})
	}
}
