package relay

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// choreInterval is how often a room looks for what has expired.
const choreInterval = time.Second

// A room is the session.Handler of its members' connections. It decides who is
// in, and leaves the match to its Sequencer.
type room struct {
	identity
	server   *Server
	log      *slog.Logger
	group    *session.Group
	epoch    lockstep.Epoch
	opened   time.Time
	rebuilt  bool
	recorded bool // rebuilt from the store's record
	hooks    hookQueue

	// Guarded by the group's lock.
	sequencer  *lockstep.Sequencer
	setup      lockstep.Setup // of the latest match
	roster     roster
	peers      map[*session.Peer]*member
	direct     introducer
	recording  *recording
	stored     storedState
	counted    lockstep.SequencerStatus // as of the last addition to the server's totals
	ignored    uint64                   // messages on unknown channels since then
	lastActive time.Time
	nextChores time.Time
	visited    bool // a login has reached it
	resumed    bool // a player has come back to it from an earlier epoch
	stopped    bool
	closed     bool // stopped for good, and not only in this epoch
}

func newRoom(s *Server, o origin) (*room, error) {
	now := s.listener.Now()
	r := &room{
		identity: o.identity, server: s, log: s.log.With("room", o.name), epoch: o.epoch, opened: now, rebuilt: o.rebuilt,
		roster: newRoster(now, o), peers: map[*session.Peer]*member{}, lastActive: now, nextChores: now.Add(choreInterval),
		recorded: o.head.Version != 0,
	}
	r.hooks.room, r.direct.opts = r, &s.opts
	cfg := lockstep.SequencerConfig{
		Rules: o.rules, Seed: s.random(), Epoch: o.epoch, Key: r.frameKey(),
		Rebuild: o.rebuilt, Checkpoint: o.checkpoint, MaxSnapshot: s.opts.Limits.SnapshotBytes,
		OnDrop: r.dropped, OnKickAway: r.kickedAway, OnStart: r.matchStarted, OnEnd: r.matchEnded,
		OnDesync: func(d lockstep.Desync) { r.log.Warn("desync", "tick", d.Tick, "culprits", d.Culprits) },
	}
	if s.opts.Record != nil {
		cfg.OnFrame = r.record
	}
	var err error
	if r.sequencer, err = lockstep.NewSequencer(now, cfg); errors.Is(err, lockstep.ErrBadCheckpoint) {
		r.log.Warn("rebuilding from the players alone", "error", err)
		cfg.Checkpoint = nil
		r.sequencer, err = lockstep.NewSequencer(now, cfg)
	}
	if err == nil {
		r.shareRoster()
	}
	r.group = s.listener.NewGroup(r)
	return r, err
}

// frameKey lets whichever relay rebuilds the room tell the frames that a relay
// confirmed from those that a player made up.
func (r *room) frameKey() []byte {
	mac := hmac.New(sha256.New, r.server.opts.TicketKey[:])
	fmt.Fprintf(mac, "frames %d %s", r.id, r.name)
	return mac.Sum(nil)
}

// Receive implements session.Handler.
func (r *room) Receive(now time.Time, p *session.Peer, channel uint8, msg []byte) {
	m := r.peers[p]
	if m == nil {
		return // its connection is closing
	}
	if !m.arrived {
		m.arrived, r.roster.changed = true, true
	}
	switch {
	case channel < lockstepChannels:
		r.sequencer.Receive(now, m.attached, channel, msg)
	case channel == directChannel && r.direct.receive(now, m, msg):
	case channel == noticeChannel:
		r.noticed(now, msg)
	default:
		r.ignored++
	}
}

// Leave implements session.Handler.
func (r *room) Leave(now time.Time, p *session.Peer, cause error) {
	m := r.peers[p]
	if m == nil {
		return
	}
	r.log.Info("connection ended", "player", m.Player, "cause", cause)
	r.detach(now, m)
	if codeOf(cause) == session.ErrClosed || !m.arrived {
		r.release(m, session.ErrClosed)
	}
}

// Wake implements session.Handler.
func (r *room) Wake(now time.Time) time.Time {
	if r.stopped {
		return time.Time{}
	}
	choresDue := !now.Before(r.nextChores)
	if choresDue {
		r.expirePlaces(now) // first, so that the Sequencer acts on it at once
	}
	next := r.direct.wake(now, r.sequencer.Advance(now))
	if choresDue {
		r.chores(now)
	}
	if r.visited && r.roster.empty() {
		r.close(now, ErrRoomClosed, "everybody has left")
	}
	if next.IsZero() || r.nextChores.Before(next) {
		return r.nextChores
	}
	return next
}

func (r *room) chores(now time.Time) {
	limits := r.server.opts.Limits
	r.nextChores = now.Add(choreInterval)
	r.visited = r.visited || now.Sub(r.opened) > loginTimeout
	r.count(now)
	for _, m := range r.roster.members {
		if m.peer != nil {
			r.refresh(now, m)
		}
	}
	if now.Sub(r.lastActive) >= limits.IdleRoom {
		r.close(now, ErrRoomClosed, fmt.Sprintf("the room was idle for the relay's limit of %v", limits.IdleRoom))
	}
}

// dropped hears from the Sequencer that a member is out.
func (r *room) dropped(attached *lockstep.Member, cause error) {
	m := r.roster.find(func(m *member) bool { return m.attached == attached })
	if m == nil {
		return
	}
	r.log.Info("member dropped", "player", m.Player, "cause", cause)
	code := ErrDropped
	switch {
	case errors.Is(cause, lockstep.ErrLeft):
		code = session.ErrClosed
	case errors.Is(cause, lockstep.ErrKicked):
		code = errKicked
	}
	m.peer.Disconnect(code, cause.Error())
	r.unplug(r.server.listener.Now(), m)
	if code != ErrDropped {
		r.release(m, code)
	}
}

// close ends the room for good. With a store, it keeps its name until the store
// knows, so that no relay takes it for lost and brings it back.
func (r *room) close(now time.Time, code session.Code, reason string) {
	if r.stopped {
		return
	}
	r.closed = true
	r.stop(now, code, reason)
	r.sequencer.Close()
	if r.server.cluster == nil {
		r.server.forget(r)
	}
}

// surrender stops this epoch of a room that lives on, and sends its players to
// look for it.
func (r *room) surrender(now time.Time, reason string) {
	if !r.stopped {
		r.server.count(func(s *Stats) { s.RoomsLost++ })
		r.stop(now, errMoved, reason)
	}
	r.server.forget(r)
}

func (r *room) stop(now time.Time, code session.Code, reason string) {
	r.stopped = true
	r.log.Info("room stopped", "reason", reason)
	r.count(now)
	for _, m := range r.roster.members {
		if m.peer != nil {
			m.peer.Disconnect(code, reason)
			r.unplug(now, m)
		}
	}
	r.stopRecording()
}
