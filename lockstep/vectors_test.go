package lockstep_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

var vectorKey = []byte("key")

// seal follows the protocol's page, and shares no code with the Sequencer.
func seal(size int, purpose byte, data []byte, numbers ...uint64) []byte {
	mac, context := hmac.New(sha256.New, vectorKey), []byte{purpose}
	for _, n := range numbers {
		context = binary.BigEndian.AppendUint64(context, n)
	}
	mac.Write(append(context, data...))
	return mac.Sum(nil)[:size]
}

func sealedEntry(kind wire.EntryKind, body []byte) wire.Entry {
	return wire.Entry{Kind: kind, Body: body, Seal: seal(wire.ShortSeal, 'j', body, uint64(kind))}
}

// vectors returns one of each kind of message, as the code writes it.
func vectors() map[string][]byte {
	const stream, sum = 0x0a0b0c0d, 0x0102030405060708
	rules := wire.Rules{
		Seats: 3, InputSize: 2, TickRate: 60, MinPlayers: 3, Grace: 3, CommandBytes: 256, ChecksumInterval: 1,
		WaitTimeout: 10 * time.Second, Buttons: []byte{0xff},
	}
	epoch, label := wire.Epoch{Number: 2, Relay: 7}, wire.Label{Match: 1, Epoch: 2}
	charter := (&wire.Charter{
		Match: 1, Rules: rules, Seed: 5, Seats: 0b11, Choices: [][]byte{[]byte("a")}, Frozen: true,
		Eras: []wire.Era{{Epoch: wire.Epoch{Number: 1, Relay: 7}}, {Epoch: epoch, Fork: 200, End: 203}},
	}).Append(nil)
	charter = append(charter, seal(wire.LongSeal, 'c', charter)...)

	record := wire.NewRecord(&rules)
	record.Set(0, []byte{1, 2})
	record.Set(1, []byte{0, 9})
	record.Force(1, nil)
	record.Commands = []wire.Command{{Seat: 0, Number: 4, Data: []byte("go")}}
	unsealed := record.AppendUnsealed(nil, 2, &rules)
	run := wire.Run{First: 300, Records: append(unsealed, seal(wire.ShortSeal, 'r', unsealed, 1, 5, 2, 7, 300)...)}

	log := rules.NewInputLog()
	log.Reset(300)
	for i, input := range [][]byte{{1, 0}, {1, 0}, {1, 5}} {
		log.Put(300+wire.Turn(i), input)
	}
	inputs, _ := wire.AppendBundle(label.Append(nil), 1, log, 300, wire.MaxBundle)

	snapshot := wire.Snapshot{Turn: 300, Data: append(wire.SnapshotHead{Last: record, Commands: []int64{5, 0, 0}}.Append(nil, &rules), 0)}
	deflated := wire.Chunk{Stream: stream, Match: 1, Turn: 300, Size: 1000, Data: []byte{0x63, 0x60, 0x18, 0x05, 0xa3, 0x60, 0x14, 0x0c, 0x77, 0, 0}}
	var download link.Download
	download.Add(deflated)
	checksums := wire.Checksums{Match: 1, First: 295}
	checksums.Add(sum)
	command := wire.Command{Seat: 1, Data: []byte("go")}
	profile := wire.Profile{Choice: []byte("a"), Values: map[string]string{"k": "v"}}
	evidence := wire.Evidence{Match: 1, Tick: 295, Checksum: lockstep.Checksum([]byte{7, 8}), Patch: []byte{2, 0, 2, 7, 8}}

	checkpoint := sealedEntry(wire.EntryCharter, charter).Append([]byte{wire.CheckpointVersion})
	checkpoint = sealedEntry(wire.EntrySnapshot, wire.Snapshot{Turn: 300, Data: []byte("snapshot")}.Append(nil)).Append(checkpoint)
	control := func(number int64, m wire.Message) []byte { return wire.AppendControl(nil, stream, number, m) }
	return map[string][]byte{
		"rules":      rules.Append(nil),
		"charter":    charter,
		"memo":       (&wire.Memo{Match: 1, Lock: wire.Locked, Held: []time.Duration{0, 3 * time.Second}}).Append(nil),
		"memopause":  (&wire.Memo{Match: 1, Held: []time.Duration{time.Second}, Pause: &wire.HostPause{Seats: 1}}).Append(nil),
		"frames":     wire.Frames{Label: label, Run: run}.Append(nil),
		"inputs":     wire.Ping{Stamp: 1000, Follows: 1, TurnsRun: 296}.Append(inputs),
		"pong":       wire.Pong{Stamp: 1000, Arrived: 5 * time.Second, Held: 2 * ms, Origin: -ms, Needed: 303}.Append(label.Append(nil)),
		"snapshot":   snapshot.Data,
		"chunk":      wire.Chunk{Stream: stream, Match: 1, Turn: 300, Size: len(snapshot.Data), Data: snapshot.Data}.Append(nil),
		"checkpoint": sealedEntry(wire.EntryRun, run.Append(nil)).Append(checkpoint),

		"knock":         wire.AppendControl(nil, 0, wire.Unordered, wire.Knock{}),
		"hello":         control(1, wire.Hello{Version: wire.Version1, TurnsRun: 296, Charter: []byte("charter")}),
		"heldframes":    control(2, wire.HeldFrames{Run: run}),
		"heldinputs":    control(3, wire.HeldInputs{Field: bundleOf(1, 301, []byte{1, 5})}),
		"heldcommand":   control(4, wire.HeldCommand{Command: command}),
		"heldall":       control(5, wire.HeldAll{}),
		"follow":        control(3, wire.Follow{Match: 1, From: 296, CanChecksum: true, CanSerialize: true}),
		"profile":       control(6, wire.SetProfile{Seat: 1, Profile: profile}),
		"ready":         control(7, wire.Ready{Match: 1, Ready: true}),
		"request":       control(8, wire.Request{Match: 1, Verb: wire.VerbKick, Seat: 2}),
		"say":           control(9, wire.Say{To: 0b101, Data: []byte("hi")}),
		"command":       control(10, wire.NewCommand{Match: 1, Command: command}),
		"checksums":     control(11, checksums),
		"vouch":         control(12, wire.Vouch{Match: 1, Voucher: snapshot.Voucher()}),
		"result":        control(13, wire.Result{Match: 1, Checksum: sum, Data: []byte("won")}),
		"setlocked":     control(15, wire.SetLocked{Locked: true}),
		"kickspectator": control(16, wire.KickSpectator{ID: 2<<32 + 1}),
		"leave":         control(14, wire.Leave{}),

		"greeting":   control(wire.Unordered, wire.Greeting{Version: wire.Version1, Epoch: epoch, Seats: 0b10, Rebuilding: true}),
		"goodbye":    control(wire.Unordered, wire.Goodbye{Cause: wire.CauseKicked}),
		"room":       control(1, wire.Room{Phase: wire.Running, Turns: 301, Snapshot: 300, Origin: -ms, Charter: []byte("charter")}),
		"seat":       control(2, wire.SeatNews{Seat: 1, Occupied: true, Ready: true, Loaded: true, Role: wire.Host, Name: "ann", Profile: profile}),
		"heard":      control(3, wire.Heard{From: 0, Name: "bob", Data: []byte("hi")}),
		"desync":     control(4, wire.Desync{Tick: 295, Culprits: 0b10, Differs: true}),
		"access":     control(6, wire.Access{Role: wire.Host, Locked: true}),
		"connection": control(7, wire.ConnectionNews{Seat: 1, Connection: wire.Connection{RTT: 40 * ms, Loss: 50, Path: "udp"}}),
		"spectator":  control(8, wire.SpectatorNews{ID: 2<<32 + 1, Present: true, Name: "eve"}),
		"upload":     control(5, wire.Upload{Turn: 300}),

		"recall":        control(6, wire.Recall{From: 300, To: 400}),
		"recalled":      control(15, wire.Recalled{Match: 1, Run: run}),
		"deflatedchunk": deflated.Append(nil),
		"deflatedentry": download.Parcel().Append(nil),
		"hello2":        control(1, wire.Hello{Version: wire.Version2, TurnsRun: 296, Charter: []byte("charter")}),
		"greeting2":     control(wire.Unordered, wire.Greeting{Version: wire.Version2, Epoch: epoch, Seats: 0b10, Rebuilding: true}),

		"standing": wire.Standing{Trip: 150 * ms, Shares: true, Lateness: 140 * ms, Lead: -ms}.Append(label.Append(nil)),

		"evidence":      control(15, evidence),
		"otherevidence": control(6, wire.OtherEvidence{Evidence: evidence}),
	}
}

func documentedVectors(t testing.TB) map[string][]byte {
	doc, err := os.ReadFile("../docs/lockstep-protocol.md")
	require.NoError(t, err)
	documented := map[string][]byte{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|.*\\| `([0-9a-f ]+)` \\|\r?$").FindAllStringSubmatch(string(doc), -1) {
		documented[row[1]], err = hex.DecodeString(strings.ReplaceAll(row[2], " ", ""))
		require.NoError(t, err)
	}
	return documented
}

func TestTheProtocolDocumentsVectorsAreWhatTheCodeWrites(t *testing.T) {
	require.Equal(t, documentedVectors(t), vectors())
}

// The vector comes from zlib, since no two compressors need write the same bytes.
func TestTheDeflatedVectorInflates(t *testing.T) {
	chunk, ok := wire.ParseChunk(documentedVectors(t)["deflatedchunk"])
	require.True(t, ok)
	var download link.Download
	download.Add(chunk)
	snapshot, err := download.Parcel().Open()
	require.NoError(t, err)
	require.Equal(t, wire.Snapshot{Turn: 300, Data: make([]byte, 1000)}, snapshot)
}

// rebuildVectorRoom rebuilds the vectors' room from a checkpoint, and a player who
// holds nothing.
func rebuildVectorRoom(t *testing.T, checkpoint []byte, onFrame func(*lockstep.Frame)) (*lockstep.Sequencer, error) {
	now := time.Unix(1, 0)
	q, err := lockstep.NewSequencer(now, lockstep.SequencerConfig{
		Rules: lockstep.Rules{Seats: 3, InputSize: 2, Buttons: []byte{0xff}},
		Key:   vectorKey, Epoch: lockstep.Epoch{Number: 3}, Checkpoint: checkpoint, OnFrame: onFrame,
	})
	if err != nil {
		return nil, err
	}
	newPuppet(t, q, now, lockstep.Attachment{Seats: lockstep.Seats(0)}).send(wire.HeldAll{})
	for range 16 {
		now = now.Add(100 * ms)
		q.Advance(now)
	}
	require.False(t, q.Status().Rebuilding)
	return q, nil
}

// The checkpoint is in format 1, which every later version must still read.
func TestTheGoldenCheckpointBringsItsMatchBack(t *testing.T) {
	var frames []*lockstep.Frame
	q, err := rebuildVectorRoom(t, documentedVectors(t)["checkpoint"], func(f *lockstep.Frame) { frames = append(frames, f.Clone()) })
	require.NoError(t, err)
	require.Equal(t, []*lockstep.Frame{{
		Tick: 300, Seed: 5, Commands: []lockstep.Command{{0, []byte("go")}},
		Inputs: []lockstep.Input{{Data: []byte{1, 2}, Status: lockstep.Present}, {Data: []byte{0, 9}, Status: lockstep.Forced}, {Data: []byte{0, 0}}},
	}}, frames)
	again, _ := q.Checkpoint(true)
	snapshot := wire.Snapshot{Turn: 300, Data: []byte("snapshot")}
	require.Contains(t, string(again), string(sealedEntry(wire.EntrySnapshot, snapshot.Append(nil)).Append(nil)))
}
