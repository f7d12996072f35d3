package lockstep

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal"
)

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
		if _, err := NewSequencer(w.Now(), SequencerConfig{Rules: padRules(2), Key: roomKey, Checkpoint: checkpoint}); err == nil && len(checkpoint) > 0 {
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

// FuzzCheckpointEntry reaches behind the seals that stop FuzzCheckpoint.
func FuzzCheckpointEntry(f *testing.F) {
	v := vectors()
	f.Add(byte(entryRecords), v["frames"][2:])
	f.Add(byte(entrySnapshot), append([]byte{0xac, 2}, v["snapshot"]...))
	f.Fuzz(func(t *testing.T, entry byte, body []byte) {
		cfg, now := SequencerConfig{Rules: vectorRules, Key: vectorKey, Epoch: Epoch{Number: 3}}, time.Unix(1, 0)
		old := Sequencer{sealer: newSealer(vectorKey)}
		cfg.Checkpoint = old.appendEntry(old.appendEntry([]byte{checkpointVersion}, entryCharter, v["charter"]), entry, body)
		q, err := NewSequencer(now, cfg)
		if err != nil {
			require.ErrorIs(t, err, ErrBadCheckpoint)
			return
		}
		q.recoverMatch(q.rebuild)
		require.EqualValues(t, 1, q.Status().Match)
	})
}

// FuzzSnapshot sends a snapshot's bytes down the whole way that they take.
func FuzzSnapshot(f *testing.F) {
	f.Add(vectors()["snapshot"], vectors()["chunk"])
	f.Fuzz(func(t *testing.T, data, stray []byte) {
		var link pipe
		var whole snapshot
		var d download
		u := upload{snapshot: snapshot{internal.MaxIndex, data}}
		for u.active() {
			u.pump(&stream{link: &link})
		}
		if c, ok := readChunk(stray); ok && c.turn < internal.MaxIndex {
			d.add(c)
		}
		link.drain(func(_ uint8, msg []byte) {
			c, ok := readChunk(msg)
			require.True(t, ok)
			whole, _ = d.add(c)
		})
		require.True(t, bytes.Equal(data, whole.data))
		if _, commands, state, err := whole.open(&vectorRules); err == nil {
			require.Len(t, commands, vectorRules.Seats)
			require.True(t, bytes.HasSuffix(data, state))
		}
	})
}
