package lockstep_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// slowChunks lets one snapshot chunk through in each interval.
func (w *world) slowChunks(l *lane, interval time.Duration) tamperer {
	var lastAt time.Duration
	return func(channel uint8, msg []byte) []byte {
		if channel != wire.ChannelSnapshots {
			return msg
		}
		lastAt = max(lastAt, w.Elapsed()) + interval
		w.AfterFunc(lastAt-w.Elapsed(), func() { require.NoError(w.t, l.Lane.Send(channel, msg)) })
		return nil
	}
}

// voidedPlayer plays that many ticks, and then rebuilds the room without the frames
// that its last player alone has run. That player has yet to come back.
func voidedPlayer(t *testing.T, ticks lockstep.Tick, stateBytes int) (*world, *player) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(3)})
	for seat := range 3 {
		w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, &paddedMixer{size: stateBytes}, lockstep.Config{}, nil)
	}
	w.reach(ticks)
	w.players[0].cut(true)
	w.players[1].cut(true)
	w.Run(time.Second)
	w.failOver(w.players[:2]...)
	return w, w.players[2]
}

func TestAPlayerWaitsForASlowSnapshotInsteadOfStartingOver(t *testing.T) {
	for name, c := range map[string]struct {
		ticks      lockstep.Tick
		stateBytes int
		slow       func(w *world, late *player)
	}{
		"on its way to the player": {100, 0, func(w *world, late *player) {
			late.conn.down.tamper = w.slowChunks(&late.conn.down, 7*time.Second)
		}},
		"on its way to the room": {100, 200_000, func(w *world, _ *player) {
			for _, p := range w.players[:2] {
				p.conn.up.tamper = w.slowChunks(&p.conn.up, 300*ms)
			}
		}},
		"not begun, when the first frames are gone": {2000, 0, func(w *world, _ *player) {
			for _, p := range w.players[:2] {
				p.freeze(7 * time.Second)
			}
		}},
		"from a relay that does not say it has one": {100, 200_000, func(w *world, late *player) {
			slow := w.slowChunks(&late.conn.down, 300*ms)
			silent := rewrite(wire.KindRoom, func(body *codec.Reader) wire.Message {
				room := wire.ParseRoom(body)
				room.Snapshot = wire.NoSnapshot
				return room
			})
			late.conn.down.tamper = func(channel uint8, msg []byte) []byte { return slow(channel, silent(channel, msg)) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, late := voidedPlayer(t, c.ticks, c.stateBytes)
			late.connect()
			c.slow(w, late)
			w.Run(6 * time.Second)
			require.Equal(t, lockstep.WaitSnapshot, late.Status().Waiting)
			w.Run(6 * time.Second)
			w.agree()
			require.Len(t, noticesOf[lockstep.FramesLost](late), 1)
			require.Len(t, noticesOf[lockstep.Restored](late), 1)
			require.Greater(t, noticesOf[lockstep.Restored](late)[0].Tick, c.ticks)
		})
	}
}

func TestAPlayerStartsOverIfNobodyCanSupplyASnapshot(t *testing.T) {
	w, late := voidedPlayer(t, 100, 0)
	for _, p := range w.players[:2] {
		p.conn.up.tamper = rewrite(wire.KindVouch, func(*codec.Reader) wire.Message { return wire.Vouch{Match: 1} })
	}
	late.connect()
	w.Run(7 * time.Second)
	w.agree()
	require.Equal(t, []lockstep.Restored{{Tick: 0, State: new(mixer).Save(nil)}}, noticesOf[lockstep.Restored](late))
}

func TestASlowLoaderStartsFromASnapshotThatWasTakenMeanwhile(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	w.reach(10)
	slow := w.joinWith(lockstep.Attachment{Role: lockstep.Spectator}, nil, lockstep.Config{}, nil)
	w.reach(700, w.players[0])
	require.NoError(t, slow.SetGame(new(mixer)))
	w.agree()
	require.Len(t, noticesOf[lockstep.Restored](slow), 1)
	require.Nil(t, slow.at(0).frame)
}

func TestAFollowThatCrossesARematchDoesNotStopTheNextMatchsFrames(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	w.reach(10)
	watcher := w.spectate()
	up := &watcher.conn.up
	up.tamper = rewrite(wire.KindFollow, func(body *codec.Reader) wire.Message {
		up.Dark, up.tamper = true, nil
		return wire.ParseFollow(body)
	})
	w.Run(time.Second)
	require.True(t, up.Dark)
	w.order(wire.VerbEnd)
	w.order(wire.VerbRematch)
	w.until("the rematch", 5*time.Second, func() bool { return watcher.Status().Match == 2 })
	up.Dark = false
	w.reach(2 * wire.AheadTurns)
	w.agree()
}

// A copyCounter counts the copies of its first state that it is asked for.
type copyCounter struct {
	mixer
	firstCopies int
}

func (g *copyCounter) Save(dst []byte) []byte {
	dst = g.mixer.Save(dst)
	if bytes.Equal(dst, new(mixer).Save(nil)) {
		g.firstCopies++
	}
	return dst
}

func TestAGamesFirstStateIsCopiedOnceForAllItsMatches(t *testing.T) {
	w, game := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1)}), new(copyCounter)
	p := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, game, lockstep.Config{NoPrediction: true}, nil)
	for match := range uint64(3) {
		w.until("the match", 5*time.Second, func() bool { return p.Status().Match == match+1 && p.Status().Confirmed > 10 })
		w.order(wire.VerbEnd)
		w.order(wire.VerbRematch)
	}
	require.Equal(t, 1, game.firstCopies)
}
