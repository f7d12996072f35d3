package lockstep_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// These tests lead a real Session and a real Sequencer into the situations that the
// protocol's vectors describe, and look for the vectors in what they send.

// A transcript is a Link that keeps the reliable messages, by channel.
type transcript [wire.ChannelSnapshots + 1][][]byte

func (tr *transcript) Send(channel uint8, msg []byte) error {
	tr[channel] = append(tr[channel], bytes.Clone(msg))
	return nil
}

func (*transcript) SendUnreliable(uint8, []byte) error { return nil }

// requireControl checks that the named vectors were sent, in any stream and under
// any number.
func (tr *transcript) requireControl(t *testing.T, vectors map[string][]byte, names ...string) {
	t.Helper()
	for _, name := range names {
		want, _ := wire.ParseEnvelope(vectors[name])
		var bodies [][]byte
		for _, msg := range tr[wire.ChannelControl] {
			e, _ := wire.ParseEnvelope(msg)
			if e.Type == want.Type && (e.Number == wire.Unordered) == (want.Number == wire.Unordered) {
				bodies = append(bodies, e.Body)
			}
		}
		require.Contains(t, bodies, want.Body, name)
	}
}

// liveVectors puts the real charter where a vector has a word in its place.
func liveVectors(t *testing.T) map[string][]byte {
	v := documentedVectors(t)
	for _, name := range []string{"hello2", "room"} {
		v[name] = bytes.Replace(v[name], codec.AppendBytes(nil, []byte("charter")), codec.AppendBytes(nil, v["charter"]), 1)
	}
	return v
}

func vectorCharter(v map[string][]byte) *wire.Charter {
	charter, _ := wire.ParseCharter(v["charter"])
	return charter
}

// sealedRecord seals r as the vectors' relay would in an epoch.
func sealedRecord(r *wire.Record, rules *wire.Rules, epoch uint64, turn wire.Turn) []byte {
	unsealed := r.AppendUnsealed(nil, epoch, rules)
	return append(unsealed, seal(wire.ShortSeal, 'r', unsealed, 1, 5, epoch, 7, uint64(turn))...)
}

// A scriptedRoom is a Transport whose Sequencer is played by a test.
type scriptedRoom struct {
	transcript
	netmodel.Inbox
	stream  uint32
	number  int64
	label   wire.Label
	now     time.Duration
	origin  time.Duration
	session *lockstep.Session
}

func (*scriptedRoom) Flush() {}

func (r *scriptedRoom) greet(stream uint32, rebuilding bool) {
	r.stream = stream
	r.number = 0
	greeting := wire.Greeting{Version: wire.Version, Epoch: wire.Epoch{Number: 2, Relay: 7}, Seats: 0b10, Role: wire.Host, Rebuilding: rebuilding}
	r.Deliver(wire.ChannelControl, wire.AppendControl(nil, stream, wire.Unordered, greeting))
}

func (r *scriptedRoom) tell(m wire.Message) {
	r.number++
	r.Deliver(wire.ChannelControl, wire.AppendControl(nil, r.stream, r.number, m))
}

// run updates the Session for that many ticks, with a pong for each.
func (r *scriptedRoom) run(t *testing.T, ticks int) {
	t.Helper()
	for range ticks {
		pong := wire.Pong{Stamp: uint32(r.now.Microseconds()), Arrived: r.now, Origin: r.origin}
		r.Deliver(wire.ChannelInputs, pong.Append(r.label.Append(nil)))
		_, err := r.session.Update(time.Unix(1, 0).Add(r.now))
		require.NoError(t, err)
		r.now += tick60
	}
}

type vectorGame struct{ idleGame }

func (vectorGame) Checksum() uint64 { return 0x0102030405060708 }

func TestASessionSendsTheProtocolDocumentsVectors(t *testing.T) {
	v := liveVectors(t)
	rules := &vectorCharter(v).Rules
	r := &scriptedRoom{label: wire.Label{Match: 1, Epoch: 2}}
	s, err := lockstep.NewSession(r, vectorGame{}, lockstep.Config{
		Input:  func(_ lockstep.Tick, _ int, dst []byte) { copy(dst, []byte{1, 5}) },
		Result: func() []byte { return []byte("won") },
	})
	require.NoError(t, err)
	r.session = s
	record := wire.NewRecord(rules)
	record.Set(0, []byte{1, 2})
	record.Set(1, []byte{0, 9})
	record.Force(1, nil)
	confirm := func(turn wire.Turn, flags wire.Flags, commands ...wire.Command) {
		record.Flags = flags
		record.Commands = commands
		run := wire.Run{First: turn, Records: sealedRecord(&record, rules, 2, turn)}
		r.Deliver(wire.ChannelFrames, wire.Frames{Label: r.label, Run: run}.Append(nil))
	}
	r.run(t, 62)
	require.Equal(t, [][]byte{v["knock"]}, r.transcript[wire.ChannelControl])

	// It joins a paused match from a snapshot, runs turn 295, and holds turn 300 above a gap.
	r.greet(1, false)
	r.tell(wire.Room{Phase: wire.Paused, Turns: 296, Snapshot: 295, Origin: -time.Minute, Charter: v["charter"]})
	r.run(t, 5)
	r.Deliver(wire.ChannelSnapshots, wire.Chunk{Stream: 1, Match: 1, Turn: 295, Size: len(v["snapshot"]), Data: v["snapshot"]}.Append(nil))
	confirm(295, 0)
	r.Deliver(wire.ChannelFrames, v["frames"])
	r.run(t, 20)

	// The match goes on just long enough for its input of turn 301, and a command.
	require.NoError(t, s.Command(1, []byte("go")))
	r.origin = r.now - 301*tick60 - ms
	r.tell(wire.Room{Phase: wire.Running, Turns: 296, Origin: r.origin, Charter: v["charter"]})
	r.run(t, 1)
	r.requireControl(t, v, "checksums", "command")

	require.NoError(t, s.Choose(1, []byte("a")))
	require.NoError(t, s.Publish(1, "k", "v"))
	r.transcript = transcript{}
	r.greet(0x0a0b0c0d, true)
	r.tell(wire.Room{Phase: wire.Running, Turns: 301, Origin: r.origin, Charter: v["charter"]})
	r.run(t, 1)
	require.Equal(t, v["hello2"], r.transcript[wire.ChannelControl][0])
	r.requireControl(t, v, "heldframes", "heldinputs", "heldcommand", "heldall", "profile", "ready", "follow")

	require.NoError(t, s.Kick(2))
	require.NoError(t, s.Say(lockstep.Seats(0, 2), []byte("hi")))
	for turn := wire.Turn(296); turn < 299; turn++ {
		confirm(turn, 0)
	}
	confirm(299, wire.FlagSnapshot, wire.Command{Seat: 0, Number: 4})
	confirm(301, wire.FlagEnd)
	r.run(t, 10)
	r.tell(wire.Upload{Turn: 300})
	r.run(t, 1)
	s.Leave()
	r.requireControl(t, v, "request", "say", "vouch", "result", "leave")
	require.Equal(t, [][]byte{v["chunk"]}, r.transcript[wire.ChannelSnapshots])
	require.Zero(t, s.Status().BadMessages)
}

// firstEpochsCheckpoint has the turns up to 202 of the vectors' match, except 200 and 201.
func firstEpochsCheckpoint(charter *wire.Charter) []byte {
	first := *charter
	first.Eras = first.Eras[:1]
	sealed := first.Append(nil)
	sealed = append(sealed, seal(wire.LongSeal, 'c', sealed)...)
	checkpoint := sealedEntry(wire.EntryCharter, sealed).Append([]byte{wire.CheckpointVersion})

	record := wire.NewRecord(&charter.Rules)
	record.Present = charter.Seats
	for turn := range wire.Turn(203) {
		if turn != 200 && turn != 201 {
			run := wire.Run{First: turn, Records: sealedRecord(&record, &charter.Rules, 1, turn)}
			checkpoint = sealedEntry(wire.EntryRun, run.Append(nil)).Append(checkpoint)
		}
	}
	return checkpoint
}

func TestASequencerSendsTheProtocolDocumentsVectors(t *testing.T) {
	v := liveVectors(t)
	charter, born := vectorCharter(v), time.Unix(1, 0)
	due := func(turn wire.Turn) time.Time {
		return born.Add(charter.Rules.Timebase().Duration(wire.Tick(turn)) - ms)
	}
	q, err := lockstep.NewSequencer(born, lockstep.SequencerConfig{
		Rules: lockstep.Rules{Seats: 3, InputSize: 2, Buttons: []byte{0xff}},
		Key:   vectorKey, Epoch: lockstep.Epoch{Number: 2, Relay: 7}, Checkpoint: firstEpochsCheckpoint(charter),
	})
	require.NoError(t, err)

	// The rebuild takes 1.5 s, and its first turn is due 400 ms later.
	now := due(203).Add(-1900 * ms)
	newPuppet(t, q, now, lockstep.Attachment{Seats: lockstep.Seats(1)}).requireControl(t, v, "greeting2")
	bob := newPuppet(t, q, now, lockstep.Attachment{Seats: lockstep.Seats(0), Name: "bob"})
	ann := newPuppet(t, q, now, lockstep.Attachment{Seats: lockstep.Seats(1), Role: lockstep.Host, Name: "ann"})
	bob.send(wire.HeldAll{})
	ann.send(wire.HeldAll{})
	for range 15 {
		now = now.Add(100 * ms)
		q.Advance(now)
	}
	input := func(p *puppet, seat int, turn wire.Turn, data ...byte) {
		q.Receive(due(turn), p.member, wire.ChannelInputs, append(wire.Label{Match: 1, Epoch: 2}.Append(nil), bundleOf(seat, turn, data)...))
		q.Advance(due(turn))
	}
	for turn := wire.Turn(203); turn < 300; turn++ {
		if turn == 299 { // from now on somebody can vouch, so this turn asks for a snapshot
			bob.send(wire.Follow{Match: 1, From: turn})
			ann.send(wire.Follow{Match: 1, From: turn, CanSerialize: true})
		}
		input(bob, 0, turn, 1, 2)
		input(ann, 1, turn, 0, 9)
	}

	snapshot := wire.Snapshot{Turn: 300, Data: []byte("snapshot")}
	ann.send(wire.Vouch{Match: 1, Voucher: snapshot.Voucher()})
	chunk := wire.Chunk{Stream: ann.stream, Match: 1, Turn: 300, Size: len(snapshot.Data), Data: snapshot.Data}
	q.Receive(now, ann.member, wire.ChannelSnapshots, chunk.Append(nil))
	whole, _ := q.Checkpoint(true)

	bob.send(wire.NewCommand{Match: 1, Command: wire.Command{Seat: 0, Number: 4, Data: []byte("go")}})
	input(bob, 0, 300, 1, 2)
	q.Advance(due(304))
	require.Contains(t, ann.transcript[wire.ChannelFrames], v["frames"])
	lastEntry, _ := q.Checkpoint(false)
	firstEntries, found := bytes.CutSuffix(v["checkpoint"], lastEntry)
	require.True(t, found && len(lastEntry) > 0, "the new entry is %x", lastEntry)
	require.Equal(t, firstEntries, whole[:len(firstEntries)])

	newPuppet(t, q, now, lockstep.Attachment{Role: lockstep.Spectator}).requireControl(t, v, "room")
	ann.send(wire.SetProfile{Seat: 1, Profile: wire.Profile{Choice: []byte("a"), Values: map[string]string{"k": "v"}}})
	ann.send(wire.Ready{Match: 1, Ready: true})
	bob.send(wire.Say{Data: []byte("hi")})
	q.Advance(due(360))
	ann.send(wire.Request{Match: 1, Verb: wire.VerbKick, Seat: 1})
	ann.requireControl(t, v, "upload", "seat", "heard", "goodbye")
	require.Zero(t, q.Status().BadMessages)
}
