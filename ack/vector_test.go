package ack

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A script plays the exchange that docs/reliability.md tells, and notes the bytes.
type script struct {
	t       *testing.T
	now     time.Time
	vectors map[string][]byte
	got     []string
}

func (s *script) Deliver(m Message) bool {
	s.got = append(s.got, string(m.Data[:min(len(m.Data), 10)]))
	return false
}

func (s *script) send(c *Conn, messages ...Message) {
	for _, m := range messages {
		require.NoError(s.t, c.Send(s.now, m))
	}
	c.Flush(s.now)
}

// packet notes from's next packet, and loses it if to is nil.
func (s *script) packet(name string, from, to *Conn) {
	space := make([]byte, MinPayload)
	pn, n := from.NextPacket(s.now, space)
	s.vectors[name] = space[:n]
	if to != nil {
		require.NoError(s.t, to.ReceivePacket(s.now, pn, space[:n], s))
	}
}

func (s *script) record(name string, from, to *Conn) {
	space := make([]byte, MinPayload)
	s.vectors[name] = space[:from.NextRecord(s.now, space)]
	require.NoError(s.t, to.ReceiveRecord(s.now, s.vectors[name], s))
}

func (s *script) wait(d time.Duration) { s.now = s.now.Add(d) }

func (s *script) play() {
	limits := Limits{Messages: 32}
	a := New(s.now, Config{Peer: limits, Redundancy: Redundancy{Mode: Fixed, Repeats: 1, Echoes: 1}})
	b := New(s.now, Config{Local: limits, Redundancy: Redundancy{Mode: Fixed}})
	a.SetRoute(s.now, Datagrams)
	b.SetRoute(s.now, Datagrams)

	s.send(a, Message{Channel: 1, Data: []byte("hi")})
	s.packet("first", a, b)
	s.wait(ms)
	s.send(a, Message{Channel: 1, Data: []byte("yo")}, Message{Channel: 2, Delivery: Unreliable, Data: []byte("x")})
	s.packet("repeat", a, nil)
	s.wait(3 * ms)
	s.packet("echo", a, b)
	s.wait(5 * ms)
	s.send(b, Message{Channel: 20, Delivery: Newest, Data: []byte("n")}, Message{Channel: 3, Delivery: Ordered, Data: []byte("o")})
	s.packet("ack", b, a)
	s.send(a, Message{Data: []byte("tick 0001")}, Message{Data: []byte("tick 0002")}, Message{Data: []byte("tick 0013")})
	s.packet("coded", a, b)
	s.wait(maxAckDelay)
	s.packet("credit", b, a)

	a.SetRoute(s.now, Stream)
	s.send(a, Message{Channel: 4, Data: slices.Repeat([]byte{'z'}, 395)}, Message{Channel: 1, Data: []byte("abc")})
	s.record("start", a, b)
	s.record("finish", a, b)
	s.wait(receiptDelay)
	s.record("receipt", b, a)
	s.playBackup()
}

func (s *script) playBackup() {
	cfg := Config{Backup: true, Redundancy: Redundancy{Mode: Fixed}}
	a, b := New(s.now, cfg), New(s.now, cfg)
	a.SetRoute(s.now, Datagrams)
	s.send(a, Message{Channel: 1, Data: []byte("1")})
	s.packet("heard", a, b)
	s.wait(maxAckDelay)
	s.packet("answer", b, a)
	s.send(a, Message{Channel: 1, Data: []byte("2")})
	s.packet("silent", a, nil)
	s.wait(100 * ms)
	s.send(a, Message{Channel: 2, Delivery: Unreliable, Data: []byte("3")})
	s.packet("again", a, nil)
	s.record("backup", a, b)
}

func TestTheDocumentsVectorsAreWhatTheCodeWritesAndReads(t *testing.T) {
	doc, err := os.ReadFile("../docs/reliability.md")
	require.NoError(t, err)
	documented := map[string][]byte{}
	for _, row := range regexp.MustCompile("(?m)^\\| (\\w+) \\| `([0-9a-f ]+)`( and 390 of `7a`)? \\|").FindAllStringSubmatch(string(doc), -1) {
		if documented[row[1]] = unhex(t, row[2]); row[3] != "" {
			documented[row[1]] = append(documented[row[1]], slices.Repeat([]byte{0x7a}, 390)...)
		}
	}
	s := script{t: t, now: time.Unix(0, 0), vectors: map[string][]byte{}}
	s.play()
	assert.Equal(t, documented, s.vectors)
	assert.Equal(t, []string{"hi", "x", "yo", "o", "n", "tick 0001", "tick 0002", "tick 0013", "zzzzzzzzzz", "abc", "1", "3", "2"}, s.got)
}
