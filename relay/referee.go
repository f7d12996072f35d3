package relay

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

var errGamePanicked = errors.New("the game panicked")

// A referee runs the server's own copy of the game, outside the room's lock. To
// the Sequencer it is a member like any other, whose word counts for more.
type referee struct {
	room    *room
	link    *lockstep.Loopback
	session *lockstep.Session
}

func (r *room) startReferee(now time.Time) {
	newGame := r.server.opts.Game
	if newGame == nil {
		return
	}
	ref := &referee{room: r}
	var err error
	if ref.link, err = r.sequencer.Loopback(now, lockstep.Attachment{Role: lockstep.Referee}); err == nil {
		ref.session, err = lockstep.NewSession(ref.link, nil, lockstep.Config{
			NewGame: func(setup lockstep.Setup) (lockstep.Stepper, error) { return newGame(r.name, setup) },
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
	start, err := listener.Now(), errGamePanicked
	r.protect(func() { _, err = ref.session.Update(start) })
	if err != nil {
		r.log.Error("the server's game stopped", "error", err)
		ref.link.Close()
	}
	var stopped bool
	r.group.Do(func(time.Time) { stopped = r.stopped }) // which also wakes the Sequencer to what was sent
	if err == nil && !stopped {
		listener.AfterFunc(r.rules.TickDuration()-listener.Now().Sub(start), ref.update)
	}
}
