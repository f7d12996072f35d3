package ack

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNothingLeavesBeforeFlush(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	got, data := p.b.collect(), []byte("as sent")
	p.a.send(Message{Data: data})
	p.a.send(Message{Delivery: Unreliable})
	clear(data)
	p.a.pump()
	assert.Zero(t, p.a.packets)
	assert.False(t, p.a.Idle())
	p.a.flush()
	assert.Equal(t, 1, p.a.packets)
	p.Run(time.Second)
	assert.Equal(t, []Message{{Data: []byte("as sent")}, {Delivery: Unreliable, Data: []byte{}}}, *got)
	assert.True(t, p.a.Idle())
	assert.Equal(t, p.Now().Add(-time.Second+60*ms+maxAckDelay), p.a.LastAck())
	assert.Zero(t, p.a.Deadline())
}

func TestAStuckOrderedChannelDelaysNoOther(t *testing.T) {
	limits := Limits{Messages: 40}
	p := newPair(t, "clean", 1, Config{Local: limits, Peer: limits, Redundancy: Redundancy{Mode: Fixed}})
	got := p.b.collect()
	p.a.drop = func(_ PacketNumber, payload []byte) bool { return len(payload) > 1000 }
	p.a.send(Message{Channel: 1, Delivery: Ordered, Data: make([]byte, 1000)})
	p.a.flush()
	sent := 1
	for p.a.Send(p.Now(), Message{Channel: 1, Delivery: Ordered, Data: []byte{byte(sent)}}) == nil {
		sent++
	}
	p.a.flush()
	for i := range 100 {
		p.a.send(Message{Channel: 2, Delivery: Delivery(i % 2), Data: []byte{byte(i)}})
		p.a.flush()
		p.Run(30 * ms)
		require.Len(t, *got, i+1)
		p.Run(100 * ms)
	}
	p.a.drop, *got = nil, nil
	p.Run(time.Second)
	require.Len(t, *got, sent)
	for i, m := range *got {
		assert.Equal(t, byte(i), m.Data[0])
	}
}

func TestNewestReplacesOnlyItsOwnChannelsMessage(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	got := p.b.collect()
	p.setRoute(None)
	want := []Message{
		{Channel: 1, Delivery: Newest, Data: []byte("other")},
		{Channel: 2, Delivery: Newest, Data: []byte("the last")},
		{Channel: 2, Delivery: Unreliable, Data: []byte("plain")},
	}
	p.a.send(want[0])
	p.a.send(want[2])
	for range 2 * maxLooseMessages {
		p.a.send(Message{Channel: 2, Delivery: Newest, Data: []byte("old")})
		p.a.flush()
	}
	p.a.send(want[1])
	p.setRoute(Datagrams)
	p.Run(time.Second)
	assert.Equal(t, want, *got)
}

func TestUnreliableMessagesExpireUnsent(t *testing.T) {
	for _, route := range []Route{Datagrams, Stream, Hybrid} {
		p := newPair(t, "clean", 1, Config{})
		got := p.b.collect()
		p.setRoute(None)
		for i, ttl := range []time.Duration{never, 100 * ms, time.Second, 499 * ms, 0} {
			p.a.send(Message{Delivery: Unreliable, TTL: ttl, Data: []byte{byte(i)}})
		}
		p.a.flush()
		p.Run(500 * ms)
		p.setRoute(route)
		p.Run(time.Second)
		assert.Equal(t, []Message{{Delivery: Unreliable, Data: []byte{0}}, {Delivery: Unreliable, Data: []byte{2}}}, *got)
		assert.EqualValues(t, 3, p.a.Stats().Expired)
	}
}

func TestAFullUnreliableQueueShedsItsOldest(t *testing.T) {
	c, m := New(time.Time{}, Config{}), Message{Delivery: Unreliable, Data: make([]byte, MaxUnreliable)}
	for range maxLooseBytes / MaxUnreliable {
		require.NoError(t, c.Send(time.Time{}, m))
	}
	require.ErrorIs(t, c.Send(time.Time{}, m), ErrBackPressure, "unflushed ones are kept")
	c.Flush(time.Time{})
	require.NoError(t, c.Send(time.Time{}, m))
	assert.EqualValues(t, 1, c.Stats().Expired)
	assert.Equal(t, maxLooseBytes, c.Stats().QueuedBytes)
}

func TestSendNamesWhatIsWrong(t *testing.T) {
	c := New(time.Time{}, Config{Peer: Limits{MaxMessage: 2000}})
	err := c.Send(time.Time{}, Message{Data: make([]byte, 2001)})
	require.ErrorIs(t, err, ErrTooLarge)
	require.ErrorContains(t, err, "2001 bytes, and the limit is 2000")
	require.ErrorIs(t, c.Send(time.Time{}, Message{Delivery: Newest, Data: make([]byte, 1025)}), ErrTooLarge)
	require.ErrorContains(t, c.Send(time.Time{}, Message{Delivery: 9}), "unknown delivery 9")
	assert.True(t, c.Idle())
}

func TestAStreamCarriesNoCopiesAndFewReceipts(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	p.setRoute(Stream)
	up := p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	p.Run(10 * time.Second)
	assert.Zero(t, p.a.packets)
	assert.Less(t, p.a.wireBytes, len(up.sentAt)*(16+7))
	assert.InDelta(t, 60*ms, p.a.Stats().RTT, float64(ms))
	assert.Less(t, p.a.Stats().QueuedMessages, 12)
}

func TestABlockedStreamDoesNotMakeTheCallerSpin(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	now := p.Now()
	require.NoError(t, p.b.ReceiveRecord(now, []byte{recordNumbered, 0}, discard{}))
	now = p.b.Deadline()
	require.False(t, now.IsZero())
	p.b.NextPacket(now, nil)
	assert.Zero(t, p.b.Deadline())
	assert.Positive(t, p.b.NextRecord(now, make([]byte, MinPayload)), "the receipt is still owed")
}

func TestDeliverMaySend(t *testing.T) {
	p := newPair(t, "loss20", 1, Config{})
	got := p.a.collect()
	p.b.deliver = func(m Message) bool {
		p.b.send(m)
		p.b.Flush(p.Now())
		return false
	}
	var want []Message
	for i := range 200 {
		want = append(want, Message{Delivery: Ordered, Data: p.a.random(i * 20)})
		p.a.send(want[i])
	}
	p.a.flush()
	p.Run(time.Minute)
	assert.Equal(t, want, *got)
}

func TestValidateNamesRedundancyThatWouldBeIgnored(t *testing.T) {
	for want, r := range map[string]Redundancy{
		"Mode is 3": {Mode: 3}, "ignores Repeats": {Echoes: 1}, "Repeats is 16": {Mode: Fixed, Repeats: 16}, "Echoes is -1": {Mode: Capped, Echoes: -1},
	} {
		assert.ErrorContains(t, r.Validate(), want)
	}
	assert.NoError(t, Redundancy{}.Validate())
	assert.NoError(t, Redundancy{Mode: Fixed, Repeats: 15, Echoes: 3}.Validate())
}

func TestAMessageMarkedAsBulkGetsNoCopiesButStillArrives(t *testing.T) {
	line := []byte("a line of chat")
	sendings := func(bulk bool) (count int) {
		p := newPair(t, "clean", 1, Config{})
		p.a.feed(Unreliable, 16, tick)
		arrived := 0
		p.b.deliver = func(m Message) bool {
			if bytes.Equal(m.Data, line) {
				arrived++
			}
			return false
		}
		p.a.drop = func(_ PacketNumber, payload []byte) bool {
			if !bytes.Contains(payload, line) {
				return false
			}
			count++
			return count == 1
		}
		p.a.send(Message{Channel: 1, Bulk: bulk, Data: line})
		p.a.flush()
		p.Run(2 * time.Second)
		require.Equal(t, 1, arrived)
		return count
	}
	assert.Greater(t, sendings(false), 2)
	assert.Equal(t, 2, sendings(true), "once, and again because that was lost")
}
