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

func TestAnotherProtocolVersionIsRefusedByName(t *testing.T) {
	w := room(t, "clean", padRules(1), Config{})
	p := w.players[0]
	require.NoError(t, p.conn.down.Send(channelControl, []byte{0, 0, 0, 1, 0, byte(kindGreeting), protocolVersion + 1}))
	w.Run(time.Second)
	require.ErrorIs(t, p.err, ErrProtocol)
	require.ErrorContains(t, p.err, "the room has version 2")
}

// A fuzzed script is a list of messages, each a channel, a length and bytes.
// Channel 4 stands for the next control message in order, so that the fuzzer
// need not find the stream's id.
func runScript(script []byte, s *stream, receive func(channel uint8, msg []byte)) {
	for in := internal.NewReader(script); in.Len() > 0; {
		channel, msg := in.Byte()%5, in.Take(min(int(in.Byte()), in.Len()))
		if channel == 4 {
			header := (&stream{id: s.id}).header(s.received+1, 0)
			channel, msg = channelControl, append(header[:len(header)-1], msg...)
		}
		receive(channel, msg)
	}
}

// seedScripts adds each kind of message that a lane carries in an eventful match.
func seedScripts(f *testing.F, lane func(*conn) *lane) {
	w := newWorld(f, "clean", SequencerConfig{Rules: desyncRules(2, Repair)})
	w.seat(0, Config{})
	p, kinds := w.seat(1, Config{}), map[[2]byte]bool{}
	p.corrupt(20)
	record := func(channel uint8, msg []byte) []byte {
		body, key := msg, [2]byte{channel}
		if e, _ := readEnvelope(msg); channel == channelControl && e.number > 0 {
			body, key = e.body, [2]byte{4, e.body[0]}
		}
		if !kinds[key] && len(body) < 256 {
			kinds[key] = true
			f.Add(append([]byte{key[0], byte(len(body))}, body...), len(kinds)%2 == 0)
		}
		return msg
	}
	for range 2 {
		lane(p.conn).tamper = record
		w.reach(w.q.Status().Confirmed + 60)
		require.NoError(f, p.Command(1, []byte("go")))
		require.NoError(f, p.Publish(1, "k", "v"))
		w.crash()
		w.restart(nil)
		w.players[0].connect()
		p.connect()
	}
}

// fuzzedRoom is a running match, or one that is being rebuilt.
func fuzzedRoom(t *testing.T, rebuilding bool) *world {
	w := room(t, "delay=5ms", desyncRules(3, Repair), Config{})
	w.reach(20)
	if rebuilding {
		w.crash()
		w.restart(nil)
		for _, p := range w.players {
			p.connect()
		}
	}
	return w
}

func FuzzSequencer(f *testing.F) {
	seedScripts(f, func(c *conn) *lane { return &c.up })
	f.Fuzz(func(t *testing.T, script []byte, rebuilding bool) {
		w := fuzzedRoom(t, rebuilding)
		m := w.players[2].conn.member
		runScript(script, &m.stream, func(channel uint8, msg []byte) {
			w.q.Receive(w.Now(), m, channel, msg)
			w.advance()
		})
		w.agree(w.players[:2]...)
		require.Zero(t, w.players[0].status.Jumps)
	})
}

func FuzzSession(f *testing.F) {
	seedScripts(f, func(c *conn) *lane { return &c.down })
	f.Fuzz(func(t *testing.T, script []byte, rebuilding bool) {
		w := fuzzedRoom(t, rebuilding)
		p := w.players[2]
		// A hostile Sequencer may move the match anywhere, which a mixer would refuse.
		p.cfg.OnConfirmed, p.cfg.OnNotice, p.match.sim.game, p.Session.game = nil, nil, idleGame{}, idleGame{}
		runScript(script, &p.stream, func(channel uint8, msg []byte) {
			p.receiveDirect(1, msg)
			p.inbox = append(p.inbox, envelopeOn{channel, bytes.Clone(msg)})
			w.Run(2 * tick60)
		})
		w.agree(w.players[:2]...)
	})
}

func FuzzCheckpoint(f *testing.F) {
	w := room(f, "clean", padRules(2), Config{})
	w.reach(5)
	genuine, _ := w.q.Checkpoint(true)
	f.Add(genuine)
	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		if _, err := NewSequencer(w.Now(), SequencerConfig{Rules: padRules(2), Key: roomKey, Checkpoint: checkpoint}); err == nil {
			require.True(t, bytes.HasPrefix(checkpoint, genuine[:20]))
		}
	})
}

func FuzzCharter(f *testing.F) {
	f.Add(vectors()["charter"])
	f.Fuzz(func(t *testing.T, data []byte) {
		c, ok := parseCharter(data)
		if !ok {
			return
		}
		require.NoError(t, c.Rules.Validate())
		sealer := newSealer(roomKey)
		again, ok := sealer.openCharter(sealer.sealCharter(c))
		require.True(t, ok)
		require.Equal(t, c, again)
	})
}
