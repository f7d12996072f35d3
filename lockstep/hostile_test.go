package lockstep

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal"
)

func bundleOf(seat int, turn int64, input []byte) []byte {
	log := internal.NewInputLog(len(input), 1)
	log.Reset(turn)
	log.Put(turn, input)
	field, _ := internal.AppendBundle([]byte{byte(seat)}, log, turn, maxBundleBytes)
	return field
}

func TestBadInputsAreRefusedWithoutHarm(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	evil, soon := bytes.Repeat([]byte{0xee}, 9), w.q.log.next()+20
	for name, field := range map[string][]byte{
		"another's seat": bundleOf(0, soon, evil[:6]),
		"no such seat":   bundleOf(9, soon, evil[:6]),
		"the far future": bundleOf(1, soon+inputTurns, evil[:6]),
		"too long":       bundleOf(1, soon, evil),
		"cut short":      bundleOf(1, soon, evil[:6])[:8],
	} {
		before := w.q.Status().BadMessages
		w.q.Receive(w.Now(), w.players[1].conn.member, channelInputs, append(w.q.label().encode(nil), field...))
		require.Equal(t, before+1, w.q.Status().BadMessages, name)
	}
	w.reach(400)
	w.agree()
	requireOwnInputs(t, w.players[0], pad)
}

func TestInputsSentFarAheadDoNotSpeedTheMatch(t *testing.T) {
	w := room(t, "clean", padRules(1), Config{})
	w.reach(30)
	for turn := range int64(200) {
		require.NoError(t, w.players[0].SendUnreliable(channelInputs, append(w.q.label().encode(nil), bundleOf(0, 40+turn, make([]byte, 6))...)))
	}
	w.Run(time.Second)
	require.InDelta(t, 92, int(w.q.Status().Confirmed), 5)
}

func TestAHugeCommandNumberSpoilsNeitherSnapshotsNorTheSeat(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	evil := w.players[1]
	evil.stream.send(command{1, internal.MaxIndex, []byte("evil")}.encode(evil.about(kindCommand)))
	w.reach(700)
	evil.kill()

	heir := w.seat(1, Config{})
	w.reach(800)
	require.NotEmpty(t, noticesOf[Restored](heir))
	require.NoError(t, heir.Command(1, []byte("good")))
	w.agree()
	require.Equal(t, []string{"evil", "good"}, w.players[0].commands(1))
}

func TestAMemberWhoLeavesAGapInItsMessagesIsDropped(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	p := w.players[1]
	p.stream.sent++
	for range maxStreamMessages + 1 {
		p.tellReady()
	}
	w.agree(w.players[0])
	require.ErrorIs(t, p.err, ErrTooSlow)
}

// fromTheFuture makes control messages look like a later version's: it has a
// higher number, and more fields in each message.
func fromTheFuture(channel uint8, msg []byte) []byte {
	e, _ := readEnvelope(msg)
	if channel != channelControl || kind(e.body[0]) == kindHeldFrames {
		return msg
	}
	if k := kind(e.body[0]); k == kindGreeting || k == kindHello {
		e.body[1] = protocolVersion + 1
	}
	return append(msg, "more"...)
}

func TestALaterVersionPlaysWithThisOne(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	p := w.players[1]
	p.hangUp()
	w.paused = true // so that the greeting waits for the tampering
	p.connect()
	w.paused, p.conn.up.tamper, p.conn.down.tamper = false, fromTheFuture, fromTheFuture
	w.advance()
	w.Run(time.Second)
	p.stream.post(kindResult+1, []byte("unknown"))
	p.conn.member.stream.post(kindUpload+1, []byte("unknown"))
	require.NoError(t, p.Command(1, []byte("go")))
	w.agree()
	require.Equal(t, []string{"go"}, w.players[0].commands(1))
	require.Zero(t, w.q.Status().BadMessages)
}

func TestARoomThatNeedsALaterVersionIsAnError(t *testing.T) {
	w := room(t, "clean", padRules(1), Config{})
	p := w.players[0]
	w.q.drop(p.conn.member, ErrProtocol)
	w.Run(time.Second)
	require.ErrorIs(t, p.err, ErrProtocol)
	require.ErrorContains(t, p.err, "later version")
}
