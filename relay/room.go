package relay

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/intro"
	"github.com/stepwire/stepwire/relay/internal/opening"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// sweepInterval is how often a room looks for what has expired.
const sweepInterval = time.Second

// A room is one epoch of a room, and the session.Handler of its members'
// connections. It passes each event to the part that owns it.
type room struct {
	proto.Room
	server  *Server
	log     *slog.Logger
	group   *session.Group
	epoch   lockstep.Epoch
	source  opening.Source
	opener  string              // the secret of the client that opened it, if that was in this epoch
	earlier []proto.EarlierRoom // that have had its name
	opened  time.Time

	// Guarded by the group's lock.
	life           roomLife
	sequencer      *lockstep.Sequencer
	roster         *seating.Roster
	connections    connections
	introducer     intro.Introducer
	match          matchHooks
	public         *publicRoom // nil unless strangers can find it
	account        roomAccount
	counter        roomCounter
	lastActive     time.Time // of the latest login or confirmed frame
	nextSweep      time.Time
	nextWatch      time.Time
	inLobbyAt      time.Time // the latest watch that found it there
	watchedEdition uint64    // of the roster's state
	sleepers       sleepers

	stored storeProgress // guarded by the cluster's syncing lock
}

func newRoom(s *Server, plan opening.Plan, from netip.Addr) (*room, error) {
	now := s.listener.Now()
	r := &room{
		Room: plan.Room, server: s, log: s.log.With("room", plan.Room.Name), epoch: plan.Epoch, source: plan.Source, earlier: plan.Earlier,
		opened: now, lastActive: now, nextSweep: now.Add(sweepInterval), connections: newConnections(), opener: plan.Opener,
		sleepers: newSleepers(plan.Reopening),
	}
	r.match = matchHooks{room: r.Name, opts: &s.opts, log: r.log, totals: &s.totals, queue: s.hooks.NewQueue(r.log), reported: r.sleepers.Finished}
	r.introducer = intro.Introducer{
		Disabled: s.opts.NoDirect, KeyLifetime: s.opts.Listen.KeyLifetime,
		NewSecret: func() auth.Secret { return auth.Secret(randomOf(s.opts.Listen.Network, len(auth.Secret{}))) },
	}
	var err error
	r.sequencer, err = r.newSequencer(now, plan.Checkpoint)
	if err != nil {
		return nil, err
	}
	r.roster = seating.NewRoster(now, r.Rules, plan.Roster, r.sequencer.Release)
	r.roster.Merge(proto.State{Bans: plan.Reopening.Bans})
	r.recallMemo()
	r.sequencer.Reserve(r.roster.Held())
	if r.rebuilt() {
		r.sequencer.Release(proto.AllSeats(r.Rules) &^ r.roster.Held() &^ r.roster.Unclaimed())
	}
	r.public = newPublicRoom(r)
	r.account = newRoomAccount(s.capacity.budget, from)
	r.group = s.listener.NewGroup(r)
	return r, nil
}

func (r *room) newSequencer(now time.Time, checkpoint []byte) (*lockstep.Sequencer, error) {
	opts := &r.server.opts
	cfg := lockstep.SequencerConfig{
		Rules: r.Rules, Seed: r.server.random(), Epoch: r.epoch, Key: r.FrameKey(opts.TicketKey),
		Rebuild: r.rebuilt(), Checkpoint: checkpoint, MaxSnapshot: opts.Limits.SnapshotBytes,
		Finished: r.sleepers.Finished, Reached: r.sleepers.Reached,
		Policy: r.Settings.RoomPolicy(), LoadTimeout: opts.Limits.LoadTimeout,
		OnMemo:           r.keepMemo,
		MayHoldSnapshots: r.account.mayHoldSnapshots,
		OnDrop:           r.dropped,
		OnKickAway:       r.kickedAway,
		OnStart:          r.match.started,
		OnEnd:            func(o lockstep.Outcome) { r.match.ended(o, r.roster.Players()) },
		OnDesync:         func(d lockstep.Desync) { r.log.Warn("desync", "tick", d.Tick, "culprits", d.Culprits) },
	}
	if opts.Record != nil {
		cfg.OnFrame = r.match.confirmed
	}
	sequencer, err := lockstep.NewSequencer(now, cfg)
	if errors.Is(err, lockstep.ErrBadCheckpoint) {
		r.log.Warn("rebuilding from the players alone", "error", err)
		cfg.Checkpoint = nil
		return lockstep.NewSequencer(now, cfg)
	}
	return sequencer, err
}

func (r *room) rebuilt() bool { return r.source != opening.New }

// playing reports whether somebody is connected to a match that has yet to end.
func (r *room) playing() bool {
	phase := r.sequencer.Status().Phase
	return !r.connections.empty() && (phase == lockstep.Loading || phase == lockstep.Running || phase == lockstep.Paused)
}

// awaitsResults reports whether a match has ended and is yet to be reported.
func (r *room) awaitsResults() bool {
	status := r.sequencer.Status()
	return status.Phase == lockstep.Ended && status.Match > r.match.reported
}

// Receive implements session.Handler.
func (r *room) Receive(now time.Time, p *session.Peer, channel uint8, msg []byte) {
	c := r.connections.byPeer[p]
	if c == nil {
		return // it is closing
	}
	r.roster.Confirm(c.member)
	understood := false
	switch {
	case channel < proto.LockstepChannels:
		c.playedAt = now
		r.sequencer.Receive(now, c.attached, channel, msg)
		return // the Sequencer counts its own bad messages
	case channel == proto.DirectChannel:
		understood = r.introducer.Receive(now, p, c.member.Seats, msg)
	case channel == proto.NoticeChannel:
		understood = r.receiveNotice(now, msg)
	}
	if !understood {
		r.counter.badMessages++
	}
}

// Leave implements session.Handler.
func (r *room) Leave(now time.Time, p *session.Peer, cause error) {
	c := r.connections.byPeer[p]
	if c == nil {
		return
	}
	r.log.Info("connection ended", "player", c.member.Player, "cause", cause)
	unconfirmed := c.member.Presence() == seating.Unconfirmed
	left := proto.CodeOf(cause) == session.ErrClosed
	r.detach(now, c)
	switch {
	case unconfirmed && left:
		r.roster.Release(c.member, seating.ErrNeverConfirmed)
	case unconfirmed:
		r.releaseUnconfirmed(c)
	case left:
		r.roster.Release(c.member, session.ErrClosed)
	}
}

// Wake implements session.Handler.
func (r *room) Wake(now time.Time) time.Time {
	if !r.life.running() {
		return time.Time{}
	}
	sweepDue := !now.Before(r.nextSweep)
	if sweepDue {
		r.expirePlaces(now) // first, so that the Sequencer acts on it at once
	}
	r.watch(now)
	nextTurn := r.sequencer.Advance(now)
	nextIntroduction := r.introducer.Advance(now)
	r.meter(now)
	if sweepDue {
		r.sweep(now)
	}
	r.public.wake(now, sweepDue)
	if r.life != roomWaiting && r.roster.Empty() {
		r.close(now, ErrRoomClosed, "everybody has left")
	}
	return sooner(sooner(r.nextSweep, nextTurn), nextIntroduction)
}

// sooner returns the earlier of two deadlines, of which the second may be zero for never.
func sooner(deadline, optional time.Time) time.Time {
	if !optional.IsZero() && optional.Before(deadline) {
		return optional
	}
	return deadline
}

func (r *room) sweep(now time.Time) {
	r.nextSweep = now.Add(sweepInterval)
	if now.Sub(r.opened) > loginTimeout {
		r.life.stopWaiting()
	}
	r.count(now)
	if limit := r.server.opts.Limits.IdleRoom; now.Sub(r.lastActive) >= limit {
		r.close(now, ErrRoomClosed, fmt.Sprintf("the room was idle for the relay's limit of %v", limit))
	}
}
