package relay

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/hooks"
)

var errGamePanicked = errors.New("the game panicked")

// A referee runs the server's own copy of the game, outside the room's lock. To
// the Sequencer it is a member like any other, whose checksums and snapshots
// overrule the players'.
type referee struct {
	room    *room
	member  *lockstep.Member
	session *lockstep.Session
}

func (r *room) startReferee(now time.Time) {
	newGame := r.server.opts.NewGame
	if newGame == nil {
		return
	}
	ref := &referee{room: r}
	transport, member, err := r.sequencer.Loopback(now, lockstep.Attachment{Role: lockstep.Referee})
	if err == nil {
		ref.member = member
		ref.session, err = lockstep.NewSession(transport, nil, lockstep.Config{
			NewGame: func(setup lockstep.Setup) (lockstep.Stepper, error) { return newGame(r.Name, setup) },
		})
	}
	if err != nil {
		r.log.Error("the server's game did not start", "error", err)
		return
	}
	r.server.listener.AfterFunc(0, ref.update)
}

// update runs once a tick, until the room stops or the game fails. The players
// then carry on without it.
func (ref *referee) update() {
	r, listener := ref.room, ref.room.server.listener
	start := listener.Now()
	err := errGamePanicked
	hooks.Protect(r.log, func() { _, err = ref.session.Update(start) })
	var running bool
	r.group.Do(func(now time.Time) { // which also wakes the Sequencer to what was sent
		running = r.life.running()
		if err != nil {
			r.log.Error("the server's game stopped", "error", err)
			r.sequencer.Detach(now, ref.member)
		}
	})
	if err == nil && running {
		listener.AfterFunc(r.Rules.TickDuration()-listener.Now().Sub(start), ref.update)
	}
}
