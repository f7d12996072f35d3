package relay

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

const (
	// watchInterval is the least time between two looks at a room's connections.
	watchInterval = 250 * time.Millisecond
	// stoppedAfter is how long a Session in a lobby, which pings twice a second, may be
	// silent before its game counts as stopped. In a hidden tab the connection lives on.
	stoppedAfter = 3 * time.Second
)

// watch tells the Sequencer how each player's connection stands, and acts on what has
// changed in the room's state. The room wakes at least once a second, and for every message.
func (r *room) watch(now time.Time) {
	_, edition := r.roster.State()
	if now.Before(r.nextWatch) && edition == r.watchedEdition {
		return
	}
	r.watchedEdition = edition
	r.nextWatch = now.Add(watchInterval)
	if r.sequencer.Status().Phase == lockstep.Lobby {
		r.inLobbyAt = now
	}
	r.roster.PassHost(now, r.responsive)
	for _, m := range r.roster.Members() {
		c := r.connections.byMember[m]
		if c == nil {
			continue
		}
		r.sequencer.SetHost(c.attached, m.Role == lockstep.Host)
		r.sequencer.Observe(now, c.attached, r.describe(c))
	}
	r.renewNotices(now)
}

// responsive reports whether a member is not cut off. A game that stopped in the lobby counts
// as stopped until it is heard again, so that loading does not wait for it.
func (r *room) responsive(m *seating.Member) bool {
	c := r.connections.byMember[m]
	if c == nil || !c.peer.Reachable() {
		return false
	}
	return c.playedAt.IsZero() || r.inLobbyAt.Sub(c.playedAt) < stoppedAfter
}

// describe returns the connection as the other members see it.
func (r *room) describe(c *connection) lockstep.Connection {
	if c.member.Seats == 0 { // nobody is shown a spectator's figures
		return lockstep.Connection{CutOff: !c.peer.Reachable()}
	}
	stats := c.peer.Stats()
	return lockstep.Connection{
		CutOff: !r.responsive(c.member), RTT: stats.RTT, Loss: max(stats.LossIn, stats.LossOut), Path: string(stats.Path),
	}
}
