package relay

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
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
	inLobby := r.sequencer.Status().Phase == lockstep.Lobby
	r.roster.PassHost(now, r.connections.reachable)
	for _, m := range r.roster.Members() {
		c := r.connections.byMember[m]
		if c == nil {
			continue
		}
		r.sequencer.SetHost(c.attached, m.Role == lockstep.Host)
		r.sequencer.Observe(now, c.attached, c.describe(now, inLobby))
	}
	r.renewNotices(now)
}

// describe returns the connection as the other members see it.
func (c *connection) describe(now time.Time, inLobby bool) lockstep.Connection {
	if c.member.Seats == 0 { // nobody is shown a spectator's figures
		return lockstep.Connection{CutOff: !c.peer.Reachable()}
	}
	stats := c.peer.Stats()
	stopped := inLobby && !c.playedAt.IsZero() && now.Sub(c.playedAt) >= stoppedAfter
	return lockstep.Connection{
		CutOff: stopped || !c.peer.Reachable(), RTT: stats.RTT, Loss: max(stats.LossIn, stats.LossOut), Path: string(stats.Path),
	}
}
