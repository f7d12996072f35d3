package ack

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func unhex(tb testing.TB, s string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(s), ""))
	require.NoError(tb, err)
	return b
}

type holder struct{}

func (holder) Deliver(Message) bool { return true }

var badPayloads = map[string]string{
	"":                           "malformed packet header",
	"01":                         "malformed packet header",
	"09 00 00":                   "malformed packet header",
	"40 00":                      "malformed packet header",
	"40 06":                      "malformed packet header",
	"08 00 00 00":                "packet never sent",
	"80 01 00":                   "credit returned for messages never sent",
	"00 00 05 61":                "malformed entry",
	"00 90 61":                   "malformed entry", // the next id, after none
	"00 30 00":                   "malformed entry", // coded against nothing
	"00 d0 40":                   "malformed entry", // a reserved bit
	"00 d0 12 02 00 61":          "malformed entry", // an unreliable fragment without an id
	"00 d0 1c 00 02 02 61":       "ends beyond its message",
	"00 d0 1c 00 02 00":          "fragment is empty",
	"00 d0 1e 00 8108 00 61":     "a message of 1025 bytes",
	"00 d0 1c 00 b960 00 61":     "a message of 12345 bytes",
	"00 40 00 00 a0 a0":          "credit exceeded",
	"00 c0 0d 00 05 00 d0 01 05": "one place in an ordered channel",

	"00 c0 1c 00 03 00 01 61 d0 1c 00 04 01 62":  "fragments of one message disagree",
	"00 c0 1c 00 a01f 00 01 61 d0 10 a01f 00 62": "credit exceeded",
}

var tightLimits = Limits{MaxMessage: 5000, Bytes: 6000, Messages: 2}

func TestBadPacketsAreProtocolErrorsThatNameTheCause(t *testing.T) {
	for payload, cause := range badPayloads {
		err := New(time.Time{}, Config{Local: tightLimits}).ReceivePacket(time.Time{}, 5, unhex(t, payload), holder{})
		require.ErrorIs(t, err, ErrViolation, payload)
		assert.ErrorContains(t, err, cause, payload)
	}
}

func TestBadRecordsAreProtocolErrors(t *testing.T) {
	for _, record := range []string{"", "08", "01", "00 10", "02 00 01 00", "04 00 01", "01 00 d0 04 00"} {
		err := New(time.Time{}, Config{}).ReceiveRecord(time.Time{}, unhex(t, record), discard{})
		assert.ErrorIs(t, err, ErrViolation, record)
	}
}

func TestAPeerCannotMakeGapsWithoutEnd(t *testing.T) {
	id := func(n uint64) []byte { return binary.AppendUvarint(unhex(t, "00 d0 0c"), n) }
	for accepted, payload := range map[uint64]func(n uint64) []byte{
		0:           func(uint64) []byte { return id(maxOpen) },
		maxOpen - 1: func(n uint64) []byte { return id(2*n + 1) },
		maxOpen:     func(n uint64) []byte { return append(binary.AppendUvarint(unhex(t, "00 d0 1c"), n), 2, 0, 'x') },
	} {
		c := New(time.Time{}, Config{})
		for n := range accepted {
			require.NoError(t, c.ReceivePacket(time.Time{}, PacketNumber(2*n), payload(n), discard{}))
		}
		err := c.ReceivePacket(time.Time{}, PacketNumber(2*accepted), payload(accepted), discard{})
		require.ErrorContains(t, err, "too many messages are missing")
		assert.LessOrEqual(t, c.history.gaps.len(), maxGaps)
	}
}

func TestScatteredFragmentsTakeNoMoreMemoryThanTheFirst(t *testing.T) {
	const size = 1 << 16
	c, got := New(time.Time{}, Config{}), new(script)
	head, payload := unhex(t, "00 d0 1c 00 808004"), make([]byte, 0, 16)
	var pn PacketNumber
	half := func() { // the even bytes from the last down, and next time the odd ones
		for at := size - 2 + int(pn)/(size/2); at >= 0; at -= 2 {
			payload = append(binary.AppendUvarint(append(payload[:0], head...), uint64(at)), '0'+byte(at%10))
			if err := c.ReceivePacket(time.Time{}, pn, payload, got); err != nil {
				t.Fatal(err)
			}
			pn++
		}
	}
	half()
	require.Empty(t, got.got)
	assert.Len(t, c.in.missing[0].have, size/64)
	half()
	assert.Equal(t, []string{"0123456789"}, got.got)
}

func TestAnHonestSenderMayLoseAllButTheLastOpenMessage(t *testing.T) {
	p := newPair(t, "clean", 1, Config{Redundancy: Redundancy{Mode: Fixed}})
	got := p.b.collect()
	p.a.drop = func(PacketNumber, []byte) bool { return p.a.out.nextID < maxOpen }
	for i := range 2 * maxOpen {
		p.a.send(Message{Channel: uint8(i % 64)})
	}
	p.a.flush()
	require.True(t, p.RunUntil(time.Minute, func() bool { return len(p.b.in.missing) > maxOpen*3/4 }))
	require.True(t, p.RunUntil(time.Minute, p.a.Idle))
	assert.Len(t, *got, 2*maxOpen)
}

func TestAPeerThatNeverAcksCannotMakeUsGrow(t *testing.T) {
	now := time.Unix(0, 0)
	c := New(now, Config{Peer: Limits{Messages: 1 << 30}})
	c.SetRoute(now, Datagrams)
	var refusals int
	for n := range 3 * defaultMessages {
		now = now.Add(maxTrickle)
		require.NoError(t, c.ReceivePacket(now, PacketNumber(n), []byte{flagPrompt}, discard{}))
		if c.Send(now, Message{}) != nil {
			refusals++
		}
		c.Flush(now)
		drain(t, c, now)
	}
	assert.Equal(t, 2*defaultMessages, refusals)
	assert.LessOrEqual(t, c.flight.sendings.len(), maxTracked)
	assert.LessOrEqual(t, c.flight.parts.len()+c.out.resends.len(), 64*maxTracked)
}

// busyConn returns a Conn with messages of every kind in flight on both lanes.
func busyConn(t *testing.T, now time.Time) *Conn {
	c := New(now, Config{Local: tightLimits, Backup: true})
	for _, route := range []Route{Stream, Datagrams} {
		c.SetRoute(now, route)
		for i, size := range []int{0, 20, 30, 900, 3000, 4000} {
			require.NoError(t, c.Send(now, Message{Delivery: Delivery(i % 4), Data: make([]byte, size)}))
			c.Flush(now)
			drain(t, c, now)
		}
	}
	return c
}

// drain discards c's output, which must end, and leave a deadline in the future.
func drain(t *testing.T, c *Conn, now time.Time) {
	var space [MinPayload]byte
	for range 1000 {
		if _, n := c.NextPacket(now, space[:]); n+c.NextRecord(now, space[:]) == 0 {
			require.True(t, c.Deadline().IsZero() || c.Deadline().After(now))
			return
		}
	}
	t.Fatal("the output does not end")
}

// fuzzInput gives receive a series of inputs. Each follows a byte for its length
// and one that moves time and the packet number.
func fuzzInput(f *testing.F, receive func(c *Conn, now time.Time, pn PacketNumber, input []byte) error) {
	seeds := []string{"0a 03 10 20 81 02", "10 0002 ff 00 50 00 61", "03 00 02 00 00 50 00 61", "05 00 01 00 d0 0d 00 00"}
	for payload := range badPayloads {
		seeds = append(seeds, payload)
	}
	for _, seed := range seeds {
		b := unhex(f, seed)
		f.Add(append([]byte{byte(len(b)), 0x19}, b...))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		now, pn := time.Unix(0, 0), PacketNumber(8)
		c := busyConn(t, now)
		for in := (cursor{rest: script}); len(in.rest) > 2; {
			size, step := int(in.byte()), in.byte()
			now, pn = now.Add(ms<<(step>>4)/4), max(pn+PacketNumber(step&15), 6)-6
			if err := receive(c, now, pn, in.take(min(size, len(in.rest)))); err != nil {
				require.ErrorIs(t, err, ErrViolation)
				return
			}
			drain(t, c, now)
			s := c.Stats()
			require.True(t, s.InFlight >= 0 && s.QueuedBytes >= 0 && s.BulkRate > 0 && s.QueueDelay >= 0, "%+v", s)
			require.True(t, c.in.grant.taken.within(tightLimits.cost()))
		}
	})
}

func FuzzReceivePacket(f *testing.F) {
	fuzzInput(f, func(c *Conn, now time.Time, pn PacketNumber, input []byte) error {
		return c.ReceivePacket(now, pn, input, discard{})
	})
}

func FuzzReceiveRecord(f *testing.F) {
	fuzzInput(f, func(c *Conn, now time.Time, pn PacketNumber, input []byte) error {
		c.SetRoute(now, Route(pn%4))
		return c.ReceiveRecord(now, input, holder{})
	})
}
