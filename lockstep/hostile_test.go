package lockstep_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func bundleOf(seat int, turn wire.Turn, input []byte) []byte {
	log := codec.NewInputLog[wire.Turn](len(input), 1)
	log.Reset(turn)
	log.Put(turn, input)
	field, _ := wire.AppendBundle(nil, seat, log, turn, wire.MaxBundle)
	return field
}

func TestBadInputsAreRefusedWithoutHarm(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	evil, soon := bytes.Repeat([]byte{0xee}, 9), wire.Turn(w.q.Status().Confirmed+20)
	for name, field := range map[string][]byte{
		"another's seat": bundleOf(0, soon, evil[:6]),
		"no such seat":   bundleOf(9, soon, evil[:6]),
		"the far future": bundleOf(1, soon+wire.InputTurns, evil[:6]),
		"too long":       bundleOf(1, soon, evil),
		"cut short":      bundleOf(1, soon, evil[:6])[:8],
	} {
		before := w.q.Status().BadMessages
		w.q.Receive(w.Now(), w.players[1].conn.member, wire.ChannelInputs, append(w.label().Append(nil), field...))
		require.Equal(t, before+1, w.q.Status().BadMessages, name)
	}
	w.reach(400)
	w.agree()
	requireOwnInputs(t, w.players[0], pad)
}

func TestInputsSentFarAheadDoNotSpeedTheMatch(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	w.reach(30)
	for turn := range wire.Turn(200) {
		require.NoError(t, w.players[0].SendUnreliable(wire.ChannelInputs, append(w.label().Append(nil), bundleOf(0, 40+turn, make([]byte, 6))...)))
	}
	w.Run(time.Second)
	require.InDelta(t, 92, int(w.q.Status().Confirmed), 5)
}

func TestAHugeCommandNumberSpoilsNeitherSnapshotsNorTheSeat(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	evil := w.players[1]
	evil.conn.up.inject(wire.NewCommand{Match: 1, Command: wire.Command{Seat: 1, Number: codec.MaxIndex, Data: []byte("evil")}})
	w.reach(700)
	evil.kill()

	heir := w.seat(1, lockstep.Config{})
	w.reach(800)
	require.NotEmpty(t, noticesOf[lockstep.Restored](heir))
	require.NoError(t, heir.Command(1, []byte("good")))
	w.agree()
	require.Equal(t, []string{"evil", "good"}, w.players[0].commands(1))
}

func TestAMemberWhoLeavesAGapInItsMessagesIsDropped(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	p := w.players[1]
	p.conn.up.skip()
	for range link.MaxWaitingBytes/link.EarlyOverhead + 1 {
		p.conn.up.inject(wire.Ready{Match: 1})
	}
	w.agree(w.players[0])
	require.ErrorIs(t, p.err, lockstep.ErrTooSlow)
}

func TestASessionRefusesARoomWithImpossibleRules(t *testing.T) {
	for name, spoil := range map[string]func(*wire.Rules){
		"no seats":         func(r *wire.Rules) { r.Seats = 0 },
		"a huge tick rate": func(r *wire.Rules) { r.TickRate = 60_000 },
		"a huge scale":     func(r *wire.Rules) { r.InputScale = 64 },
		"too many buttons": func(r *wire.Rules) { r.Buttons = bytes.Repeat([]byte{1}, r.InputSize+1) },
		"a tiny command":   func(r *wire.Rules) { r.CommandBytes = 1 },
		"an endless wait":  func(r *wire.Rules) { r.WaitTimeout = 1000 * time.Hour },
		"too many players": func(r *wire.Rules) { r.MinPlayers = r.Seats + 1 },
	} {
		w := room(t, "clean", padRules(1), lockstep.Config{})
		p := w.players[0]
		p.deceived = true
		p.conn.down.tamper = rewrite(wire.KindRoom, func(body *codec.Reader) wire.Message {
			room := wire.ParseRoom(body)
			charter, _ := wire.ParseCharter(room.Charter)
			spoil(&charter.Rules)
			room.Charter = append(charter.Append(nil), make([]byte, wire.LongSeal)...)
			return room
		})
		w.Run(time.Second)
		require.Equal(t, lockstep.Connecting, p.Status().Phase, name)
		require.Positive(t, p.Status().BadMessages, name)
	}
}

// fromTheFuture makes control messages look like a later version's: it has a
// higher number, and more fields in each message.
func fromTheFuture(channel uint8, msg []byte) []byte {
	e, _ := wire.ParseEnvelope(msg)
	if channel != wire.ChannelControl || e.Type == wire.KindHeldFrames {
		return msg
	}
	if e.Type == wire.KindGreeting || e.Type == wire.KindHello {
		e.Body[0] = wire.Version + 1
	}
	return append(msg, "more"...)
}

func TestALaterVersionPlaysWithThisOne(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	p := w.players[1]
	p.hangUp()
	w.paused = true // so that the greeting waits for the tampering
	p.connect()
	w.paused, p.conn.up.tamper, p.conn.down.tamper = false, fromTheFuture, fromTheFuture
	w.advance()
	w.Run(time.Second)
	p.conn.up.inject(wire.Envelope{Type: wire.KindResult + 1, Body: []byte("unknown")})
	p.conn.down.inject(wire.Envelope{Type: wire.KindKnock - 1, Body: []byte("unknown")})
	require.NoError(t, p.Command(1, []byte("go")))
	w.agree()
	require.Equal(t, []string{"go"}, w.players[0].commands(1))
	require.Zero(t, w.q.Status().BadMessages)
}

func TestARoomThatNeedsALaterVersionIsAnError(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	p := w.players[0]
	p.conn.up.tamper = rewrite(wire.KindHello, func(*codec.Reader) wire.Message { return wire.Hello{Version: 0} })
	w.Run(time.Second)
	require.ErrorIs(t, p.err, lockstep.ErrProtocol)
	require.ErrorContains(t, p.err, "later version")
}
