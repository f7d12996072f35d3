package lockstep

import (
	"bytes"
	"encoding/hex"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal"
)

var (
	vectorRules = Rules{Seats: 3, InputSize: 2, Buttons: []byte{0xff}}.WithDefaults()
	vectorKey   = []byte("key")
)

// vectors returns one of each kind of message, as the code writes it.
func vectors() map[string][]byte {
	rules, epoch, sealer := vectorRules, Epoch{2, 7}, newSealer(vectorKey)
	c := &charter{
		Setup:  Setup{Match: 1, Rules: rules, Seed: 5, Seats: Seats(0, 1), Choices: [][]byte{[]byte("a")}},
		frozen: true, eras: []era{{Epoch{1, 7}, 0, 0}, {epoch, 200, 203}},
	}
	r := record{
		present: Seats(0, 1), forced: Seats(1), size: 2, inputs: []byte{1, 2, 0, 9, 0, 0},
		commands: []command{{0, 4, []byte("go")}},
	}
	log := internal.NewInputLog(2, 8)
	log.Reset(300)
	for i, input := range [][]byte{{1, 0}, {1, 0}, {1, 5}} {
		log.Put(300+int64(i), input)
	}
	l, s := label{1, 2}, stream{id: 0x0a0b0c0d}
	inputs, _ := internal.AppendBundle(append(l.encode(nil), 1), log, 300, maxBundleBytes)

	all := map[string][]byte{
		"rules":    rules.encode(nil),
		"charter":  sealer.sealCharter(c),
		"greeting": greeting{epoch, Seats(1), Player, true}.encode(s.header(0, kindGreeting)),
		"follow":   follow{from: 296, checksums: true, serializes: true}.encode(append(s.header(3, kindFollow), 1)),
		"frames":   sealer.sealRecord(internal.AppendInt(l.encode(nil), 300), c, epoch, 300, &r),
		"inputs":   ping{1000, 1, 296}.encode(inputs),
		"pong":     pong{1000, 5 * time.Second, 2 * ms, -ms, 303}.encode(l.encode(nil)),
	}
	sealed := sealer.sealRecord(nil, c, epoch, 300, &r)
	maps.Copy(all, sessionVectors(c, sealed, r))
	maps.Copy(all, sequencerVectors(c, sealed))
	return all
}

// A tap names the messages that are sent on it, in order.
type tap struct {
	names []string
	sent  map[string][]byte
}

func (t *tap) Send(_ uint8, msg []byte) error {
	t.sent[t.names[0]], t.names = bytes.Clone(msg), t.names[1:]
	return nil
}

func (t *tap) SendUnreliable(channel uint8, msg []byte) error { return t.Send(channel, msg) }
func (t *tap) Flush()                                         {}
func (t *tap) Poll(func(uint8, []byte)) error                 { return nil }

func newTap(names string) *tap { return &tap{strings.Fields(names), map[string][]byte{}} }

func sessionVectors(c *charter, sealed []byte, r record) map[string][]byte {
	t := newTap("knock hello heldframes heldinputs heldcommand heldall profile ready request say command checksums vouch chunk result leave")
	s, _ := NewSession(t, nil, Config{Result: func() []byte { return []byte("won") }})
	s.now = knockInterval
	s.knock()

	m := newMatch(&c.Setup, 0)
	s.match, s.charter, s.room = m, c, roomView{phase: Running, charter: []byte("charter")}
	_ = s.SetGame(idleGame{})
	m.known.restart(300)
	m.known.confirm(300, sealed, &r)
	m.known.learn(1, 301, []byte{1, 5})
	m.sim.confirmed, m.orders[0].count, m.orders[1].queue = 296, 5, []command{{1, 0, []byte("go")}}
	s.greeted(0x0a0b0c0d, greeting{Epoch{2, 7}, Seats(1), Host, true})

	s.welcomed, s.status.Checksum, m.following = true, 0x0102030405060708, true
	s.profiles[1] = profile{[]byte("a"), map[string]string{"k": "v"}}
	s.tellWishes()
	s.tellRequest(verbKick, 2)
	_ = s.Say(Seats(0, 2), []byte("hi"))
	s.sendCommands(m)
	s.queueChecksum(m, 295, s.status.Checksum)
	s.sendChecksums(m)
	m.sim.save(m.sim.confirmed)
	s.takeSnapshot(m, &r)
	m.upload, m.known.end = upload{snapshot: m.taken, match: 1}, 300
	s.report(m)
	s.Leave()
	t.sent["snapshot"] = m.taken.data
	return t.sent
}

func sequencerVectors(c *charter, sealed []byte) map[string][]byte {
	t := newTap("room seat heard desync upload goodbye")
	q, _ := NewSequencer(time.Time{}, SequencerConfig{Rules: c.Rules, Key: vectorKey})
	m, _ := q.Attach(time.Time{}, t, Attachment{Seats: Seats(1), Role: Host, Name: "ann"})
	q.setCharter(c)
	q.log, q.snapshots.latest = frameLog{start: 300}, snapshot{300, []byte("snapshot")}
	q.log.append(sealed)
	t.sent["checkpoint"], _ = q.Checkpoint(true)

	m.stream.id, m.welcomed, m.ready, m.following, m.serializes = 0x0a0b0c0d, true, true, true, true
	q.phase, q.timing.origin, q.sealedCharter, q.seatsChanged = Running, -ms, []byte("charter"), Seats(1)
	q.seats[1].profile = profile{[]byte("a"), map[string]string{"k": "v"}}
	q.announce()
	say := internal.NewReader([]byte("\x00\x02hi"))
	q.receiveSay(&Member{attachment: Attachment{Seats: Seats(0), Name: "bob"}}, &say)
	m.stream.post(kindDesync, verdict{295, Seats(1), true, false}.encode(nil))
	q.snapshots.round = 300
	q.askForUpload()
	q.drop(m, ErrKicked)
	return t.sent
}

// The checkpoint is in format 1, which every later version must still read.
func TestTheGoldenCheckpointBringsItsMatchBack(t *testing.T) {
	checkpoint, err := hex.DecodeString(documentedVectors(t)["checkpoint"])
	require.NoError(t, err)
	var frames []*Frame
	q, err := NewSequencer(time.Time{}, SequencerConfig{
		Rules: vectorRules, Key: vectorKey, Epoch: Epoch{Number: 3}, Checkpoint: checkpoint,
		OnFrame: func(f *Frame) { frames = append(frames, f.Clone()) },
	})
	require.NoError(t, err)
	q.recoverMatch(q.rebuild)
	require.Equal(t, []*Frame{{
		Tick: 300, Seed: 5, Commands: []Command{{0, []byte("go")}},
		Inputs: []Input{{Data: []byte{1, 2}, Status: Present}, {Data: []byte{0, 9}, Status: Forced}, {Data: []byte{0, 0}}},
	}}, frames)
	require.Equal(t, snapshot{300, []byte("snapshot")}, q.snapshots.latest)
}

func documentedVectors(t *testing.T) map[string]string {
	doc, err := os.ReadFile("../docs/lockstep-protocol.md")
	require.NoError(t, err)
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|.*\\| `([0-9a-f ]+)` \\|\r?$").FindAllStringSubmatch(string(doc), -1) {
		documented[row[1]] = strings.ReplaceAll(row[2], " ", "")
	}
	return documented
}

func TestTheProtocolDocumentsVectorsAreWhatTheCodeWrites(t *testing.T) {
	written := map[string]string{}
	for name, data := range vectors() {
		written[name] = hex.EncodeToString(data)
	}
	require.Equal(t, written, documentedVectors(t))
}
