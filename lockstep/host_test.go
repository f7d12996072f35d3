package lockstep_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func (w *world) host() *player {
	return w.join(lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host}, lockstep.Config{})
}

func (w *world) observe(p *player, c lockstep.Connection) {
	w.q.Observe(w.Now(), p.conn.member, c)
	w.advance()
}

// rebuild restarts the relay, which recalls a memo, and brings everybody back.
func (w *world) rebuild(memo []byte) {
	w.crash()
	w.restart(nil)
	require.NoError(w.t, w.q.LoadMemo(memo))
	for _, p := range w.players {
		p.connect()
	}
}

func TestARoomIsLockedByItsHostOrFromItsStart(t *testing.T) {
	var memo []byte
	w := newWorld(t, "loss5", lockstep.SequencerConfig{
		Rules: padRules(3), Policy: lockstep.Policy{LockAtStart: true}, OnMemo: func(m []byte) { memo = m },
	})
	host, guest := w.host(), w.join(lockstep.Attachment{Seats: lockstep.Seats(1)}, lockstep.Config{Lobby: true})
	after := func(err error, want bool) {
		t.Helper()
		require.NoError(t, err)
		w.Run(3 * time.Second)
		require.Equal(t, [2]bool{want, want}, [2]bool{w.q.Status().Locked, guest.Status().Locked})
	}
	require.ErrorIs(t, host.SetLocked(true), lockstep.ErrBacklog)
	after(nil, false)
	require.ErrorIs(t, guest.SetLocked(true), lockstep.ErrNotAllowed)
	guest.conn.up.inject(wire.SetLocked{Locked: true})
	after(nil, false)
	after(host.SetLocked(true), true)
	w.rebuild(memo)
	after(nil, true)
	after(host.SetLocked(false), false)

	after(host.Start(), true)
	after(host.SetLocked(false), false)
	w.rebuild(memo)
	after(nil, false)
	after(host.End(), false)
	after(host.Rematch(), false)
	after(host.Start(), true)
	w.rebuild(memo)
	require.True(t, w.q.Status().Locked, "the unlocking was for the first match")
	require.ErrorIs(t, w.q.LoadMemo([]byte{1}), lockstep.ErrBadCheckpoint)
}

func TestTheHostsRolePassesToSessionsOfEitherVersion(t *testing.T) {
	for version, rejoins := range map[byte]int{1: 1, wire.Version: 0} {
		w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2)})
		old, heir := w.host(), w.seat(1, lockstep.Config{})
		heir.conn.up.tamper = rewrite(wire.KindHello, func(body *codec.Reader) wire.Message {
			hello := wire.ParseHello(body)
			hello.Version = version
			return hello
		})
		w.reach(30)
		require.NoError(t, old.Pause())
		w.phase(lockstep.Paused)
		w.q.SetHost(old.conn.member, false)
		w.q.SetHost(heir.conn.member, true)
		w.Run(time.Second)

		assert.Equal(t, lockstep.Host, heir.Status().Role)
		assert.Equal(t, lockstep.Host, old.Players()[1].Role)
		assert.Equal(t, rejoins, heir.Status().Rejoins)
		require.ErrorIs(t, old.Kick(1), lockstep.ErrNotAllowed)
		require.NoError(t, old.Resume(), "its pause is no longer a host's")
		w.agree()
	}
}

func TestAnOldRelayIsGivenNoOrderThatItWouldIgnore(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2)})
	host := w.host()
	host.hangUp()
	host.inbox.Deliver(wire.ChannelControl, wire.AppendControl(nil, 1, wire.Unordered, wire.Greeting{Version: 1, Seats: 1, Role: wire.Host}))
	host.inbox.Deliver(wire.ChannelControl, wire.AppendControl(nil, 1, 1, wire.Room{Phase: wire.Running, Charter: documentedVectors(t)["charter"]}))
	w.Run(100 * ms)
	require.ErrorContains(t, host.SetLocked(true), "too old")
	require.ErrorContains(t, host.KickSpectator(1), "too old")
}

func TestSpectatorsAreListedKickedAndForbidden(t *testing.T) {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2)})
	watch := func(name string) *player {
		return w.join(lockstep.Attachment{Role: lockstep.Spectator, Name: name}, lockstep.Config{})
	}
	eve, host := watch("eve"), w.host()
	w.Run(time.Second)
	mal := watch("mal")
	w.Run(time.Second)
	listed := host.Spectators()
	require.Len(t, listed, 2)
	require.Equal(t, []string{"eve", "mal"}, []string{listed[0].Name, listed[1].Name})
	require.Equal(t, listed, mal.Spectators())

	require.ErrorIs(t, mal.KickSpectator(listed[0].ID), lockstep.ErrNotAllowed)
	mal.conn.up.inject(wire.KickSpectator{ID: listed[0].ID})
	require.NoError(t, host.KickSpectator(listed[1].ID))
	w.Run(time.Second)
	require.NoError(t, eve.err)
	require.ErrorIs(t, mal.err, lockstep.ErrKicked)
	require.Equal(t, listed[:1], host.Spectators())
	require.ErrorContains(t, host.KickSpectator(listed[1].ID), "no spectator")

	w = newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2), Policy: lockstep.Policy{NoSpectators: true}})
	_, _, err := w.q.Loopback(w.Now(), lockstep.Attachment{Role: lockstep.Spectator})
	require.ErrorIs(t, err, lockstep.ErrNotAllowed)
}

func TestAMatchThatLosesAPlayerWhileLoadingStartsOverWithTheSameGame(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2), LoadTimeout: 2 * time.Second})
	a := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, stepOnly{new(mixer)}, lockstep.Config{NoPrediction: true}, nil)
	b := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(1)}, nil, lockstep.Config{}, nil)
	w.phase(lockstep.Loading)
	w.observe(b, lockstep.Connection{CutOff: true})
	w.Run(time.Minute)
	require.Equal(t, lockstep.Lobby, a.Status().Phase)
	require.False(t, a.Players()[1].Connected())

	healthy := lockstep.Connection{RTT: 40 * ms, Loss: 0.05, Path: "udp"}
	w.observe(b, healthy)
	w.phase(lockstep.Loading)
	require.NoError(t, b.SetGame(new(mixer)))
	w.reach(30)
	require.Equal(t, healthy, a.Players()[1].Connection)
	require.Equal(t, []lockstep.Tick{0}, a.ticksWhere(1, joined))
}

func TestAPolicyOutOfRangeIsRefused(t *testing.T) {
	for field, policy := range map[string]lockstep.Policy{"SpectatorDelay": {SpectatorDelay: time.Hour}, "HoldLimit": {HoldLimit: -1}} {
		_, err := lockstep.NewSequencer(time.Time{}, lockstep.SequencerConfig{Rules: padRules(2), Policy: policy})
		require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
		require.ErrorContains(t, err, field)
	}
}
