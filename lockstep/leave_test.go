package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// giveCommands gives that many commands in each of p's seats, and returns one seat's.
func (p *player) giveCommands(n int) (given []string) {
	for i := range n {
		given = append(given, fmt.Sprint("order ", i))
		for seat := range p.attachment.Seats.All() {
			require.NoError(p.w.t, p.Command(seat, []byte(given[i])))
		}
	}
	return given
}

func TestLeaveSendsEveryQueuedCommand(t *testing.T) {
	w := newWorld(t, "loss20", lockstep.SequencerConfig{Rules: padRules(3)})
	stayer, leaver := w.seat(0, lockstep.Config{}), w.join(lockstep.Attachment{Seats: lockstep.Seats(1, 2)}, lockstep.Config{})
	w.reach(30)
	given := leaver.giveCommands(1000)
	leaver.Leave()
	leaver.timer.Stop()
	require.Zero(t, leaver.UnsentCommands())
	require.ErrorIs(t, leaver.Command(1, nil), lockstep.ErrLeft)
	w.Run(3 * time.Second)
	require.Equal(t, given, stayer.commands(1))
	require.Equal(t, given, stayer.commands(2))
	require.Equal(t, []error{lockstep.ErrLeft}, w.drops)
}

func TestAFullBacklogAtLeaveMayArriveBehindOneLateMessage(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	leaver, given := w.players[1], 0
	for leaver.Command(1, nil) == nil {
		given++
	}
	up := &leaver.conn.up
	up.tamper = func(channel uint8, msg []byte) []byte {
		up.tamper = nil
		w.AfterFunc(100*ms, func() {
			require.NoError(t, up.Lane.Send(channel, msg))
			up.Flush()
		})
		return nil
	}
	leaver.Leave()
	w.Run(6 * time.Second)
	require.Equal(t, []error{lockstep.ErrLeft}, w.drops)
	require.Equal(t, given, len(w.players[0].commands(1)))
}

// A closable is a Transport that must not be used once it is closed.
type closable struct {
	*player
	closed bool
}

func (c *closable) Flush() {
	require.False(c.w.t, c.closed, "a closed transport was flushed")
	c.player.Flush()
}

func TestASessionThatHasLeftNoLongerUsesItsTransport(t *testing.T) {
	w, transport := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1)}), new(closable)
	p := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, new(mixer), lockstep.Config{}, func(p *player) lockstep.Transport {
		transport.player = p
		return transport
	})
	w.reach(30)
	p.Leave()
	transport.closed = true
	w.Run(time.Second)
	require.ErrorIs(t, p.err, lockstep.ErrLeft)
	require.Equal(t, []error{lockstep.ErrLeft}, w.drops)
}

func TestCommandsThatTheTransportRefusesAtLeaveGoInLaterUpdates(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	leaver := w.players[1]
	given := leaver.giveCommands(200)
	leaver.conn.up.full = true
	leaver.Leave()
	w.Run(time.Second)
	require.Equal(t, 200, leaver.UnsentCommands())

	leaver.conn.up.full = false
	_, err := leaver.Update(w.Now())
	require.ErrorIs(t, err, lockstep.ErrLeft)
	require.Zero(t, leaver.UnsentCommands())
	w.Run(time.Second)
	require.Equal(t, given, w.players[0].commands(1))
	require.Equal(t, []error{lockstep.ErrLeft}, w.drops)
}

func TestCommandsThatLeaveCannotSendWhileRejoiningAreCounted(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	leaver := w.players[1]
	leaver.cut(true)
	leaver.giveCommands(10)
	w.Run(100 * ms)
	leaver.connect()
	w.until("the greeting", time.Second, func() bool { return leaver.Status().Rejoins == 1 })
	leaver.Leave()
	w.Run(time.Second)
	require.Equal(t, 10, leaver.UnsentCommands())
	require.Equal(t, []error{lockstep.ErrReplaced, lockstep.ErrLeft}, w.drops)
}

func TestTheLastPlayersCommandsComeBeforeTheEnd(t *testing.T) {
	for _, paused := range []bool{false, true} {
		w := room(t, "clean", padRules(1), lockstep.Config{})
		leaver, watcher := w.players[0], w.spectate()
		w.reach(30)
		if paused {
			w.order(wire.VerbPause)
			w.phase(lockstep.Paused)
		}
		given := leaver.giveCommands(1000)
		leaver.Leave()
		w.until("the end", 3*time.Second, func() bool { return watcher.Status().Done })
		require.Equal(t, given, watcher.commands(0))
	}
}

func TestAReleasedSeatIsForgottenAndADetachedOneIsNot(t *testing.T) {
	var kicked []int
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(3), OnKickAway: func(seat int) { kicked = append(kicked, seat) }})
	host := w.join(lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host}, lockstep.Config{})
	away := []*player{w.seat(1, lockstep.Config{}), w.seat(2, lockstep.Config{})}
	for seat, p := range w.players {
		require.NoError(t, p.Choose(seat, []byte("fox")))
	}
	w.reach(30)
	for _, p := range away {
		w.q.Detach(w.Now(), p.conn.member)
		p.kill()
	}
	choices := func() (all []string) {
		w.Run(time.Second)
		for _, seat := range host.Players() {
			all = append(all, string(seat.Choice))
		}
		return all
	}
	require.Equal(t, []string{"fox", "fox", "fox"}, choices())
	w.q.Release(lockstep.Seats(0, 1, 63))
	require.Equal(t, []string{"fox", "", "fox"}, choices(), "an attached seat is skipped")
	require.NoError(t, host.Kick(2))
	require.Equal(t, []string{"fox", "", ""}, choices())
	require.Equal(t, []int{2}, kicked)

	w.q.Reserve(lockstep.Seats(1))
	host.Leave()
	w.Run(time.Second)
	require.Equal(t, lockstep.Running, w.q.Status().Phase)
	w.q.Release(lockstep.Seats(1))
	w.advance()
	require.Equal(t, lockstep.Ended, w.q.Status().Phase)
}
