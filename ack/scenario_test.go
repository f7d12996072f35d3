package ack

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// carries reports whether a payload has an entry on the channel.
func carries(payload []byte, channel uint8) bool {
	in := cursor{rest: payload}
	flags := in.byte()
	if flags&flagAckMask != 0 {
		readAck(&in, flags, 0)
	}
	if flags&flagCredit != 0 {
		_, _ = in.uvarint(), in.uvarint()
	}
	if flags&flagEcho != 0 {
		in.byte()
	}
	var r reader
	var e entry
	for r.start(in.rest, 0, false); r.more() && r.next(&e) == nil; {
		if e.channel == channel {
			return true
		}
	}
	return false
}

func TestOneLostMessageDelaysNoneOfTheNextHundredThousand(t *testing.T) {
	p := newPair(t, "clean", 1, Config{Redundancy: Redundancy{Mode: Fixed}})
	const victim, total, batch = 9, 100_000, 100
	var others, victims int
	var slowest time.Duration
	p.b.deliver = func(m Message) bool {
		if m.Channel == victim {
			victims++
		} else {
			others++
			slowest = max(slowest, p.Elapsed()-time.Duration(binary.BigEndian.Uint64(m.Data)))
		}
		return false
	}
	// The victim fills a packet, so that dropping it drops nothing else.
	p.a.limit = MaxUnreliable + 20
	p.a.drop = func(_ PacketNumber, payload []byte) bool { return carries(payload, victim) }
	p.a.send(Message{Channel: victim, Data: p.a.random(MaxUnreliable)})
	p.a.flush()
	for range total / batch {
		p.Run(20 * ms)
		for range batch {
			p.a.send(Message{Data: binary.BigEndian.AppendUint64(nil, uint64(p.Elapsed()))})
		}
		p.a.flush()
		require.LessOrEqual(t, p.a.Stats().QueuedMessages, 6*batch)
		require.LessOrEqual(t, len(p.b.in.missing), 1)
	}
	p.Run(30 * ms)
	assert.Equal(t, total, others)
	assert.Equal(t, 30*ms, slowest)
	assert.Zero(t, victims)
	assert.Less(t, len(p.a.flight.parts.ring), 4096)

	p.a.drop = nil
	p.Run(2 * time.Second)
	assert.Equal(t, 1, victims)
	assert.True(t, p.a.Idle())
}

func TestAReliableMessageTakesOneTripAfterManyUnreliablePackets(t *testing.T) {
	for _, acked := range []bool{true, false} {
		t.Run(fmt.Sprint("acked=", acked), func(t *testing.T) {
			p := newPair(t, "clean", 1, Config{})
			p.b.drop = func(PacketNumber, []byte) bool { return !acked }
			for p.a.packets < 70_000 {
				p.a.send(Message{Delivery: Unreliable, Data: []byte{1}})
				p.a.flush()
				p.Run(maxTrickle)
			}
			p.b.drop = nil
			got := p.b.collect()
			p.a.send(Message{Data: []byte("reliable")})
			p.a.flush()
			p.Run(30 * ms)
			require.Equal(t, []Message{{Data: []byte("reliable")}}, *got)
			assert.True(t, p.RunUntil(time.Second, p.a.Idle))
		})
	}
}

func TestCountersCrossEveryWireBoundary(t *testing.T) {
	for _, bits := range []int{7, 8, 14, 15, 16, 21, 24, 28, 31, 32, 48, 61} {
		p := newPair(t, "clean", 1, Config{})
		p.a.startAt(1<<bits - 20)
		p.b.startAt(1<<bits - 20)
		up, down := p.a.feed(Reliable, 16, tick), p.b.feed(Reliable, 16, tick)
		p.Run(time.Second)
		for _, f := range []*feed{up, down} {
			assert.GreaterOrEqual(t, len(f.latency), 58, "at 2^%d", bits)
			assert.Equal(t, 30*ms, f.latency.quantile(1), "at 2^%d", bits)
		}
	}
}

func TestAPacketOvertakenByManyMessagesIsReadCorrectly(t *testing.T) {
	p := newPair(t, "clean", 1, Config{Redundancy: Redundancy{Mode: Fixed}})
	var late modelPacket
	p.a.drop = func(pn PacketNumber, payload []byte) bool {
		if pn == 10 {
			late = modelPacket{pn, payload}
		}
		return pn == 10
	}
	up := p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	p.Run(7 * time.Second) // its one-byte id and ack have wrapped
	require.NoError(t, p.b.ReceivePacket(p.Now(), late.pn, late.payload, p.b))
	up.timer.Stop()
	p.Run(time.Second)
	slices.Sort(up.order)
	assert.Len(t, slices.Compact(up.order), len(up.sentAt))
	assert.Len(t, up.latency, len(up.sentAt))
}

func TestBulkFillsANarrowLongLinkAndInputDelayStaysBounded(t *testing.T) {
	const capacity = 1_000_000 / 8
	p := newPair(t, "delay=150ms,rate=1mbit", 1, Config{})
	var received int
	p.b.deliver = func(m Message) bool { received += len(m.Data); return false }
	input := p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	for range 500 {
		p.a.send(Message{Data: p.a.random(10_000)}) // on the input's own channel
	}
	p.Run(10 * time.Second)
	before := received
	p.Run(20 * time.Second)
	assert.Greater(t, (received-before)/20, capacity*3/4)
	assert.Less(t, input.latency.quantile(1), 150*ms+60*ms)
	assert.Less(t, input.latency.quantile(0.5), 150*ms+tick)
}

func TestASlowReaderCausesBackPressureThenCompletion(t *testing.T) {
	for _, route := range []Route{Datagrams, Stream, Hybrid} {
		for _, size := range []int{1000, 50_000} {
			limits := Limits{MaxMessage: 1 << 20, Messages: 2000}
			p := newPair(t, "clean", 1, Config{Local: limits, Peer: limits})
			p.setRoute(route)
			total, data := 10_000_000/size, make([]byte, size)
			var sent, held, read, refusals int
			p.b.deliver = func(Message) bool { held++; return true }
			p.Every(100*ms, func() {
				for ; sent < total; sent++ {
					if err := p.a.Send(p.Now(), Message{Data: data}); err != nil {
						require.ErrorIs(t, err, ErrBackPressure)
						refusals++
						break
					}
				}
				p.a.flush()
				require.LessOrEqual(t, held*size, 2<<20)
				for n := 100_000 / size; n > 0 && held > 0; n, held, read = n-1, held-1, read+1 {
					p.b.Release(size)
				}
				p.b.pump()
			})
			require.True(t, p.RunUntil(12*time.Second, func() bool { return read == total }), "route %d, size %d", route, size)
			assert.Positive(t, refusals)
			assert.Zero(t, p.a.Stats().Resent, "a slow reader must not look like loss")
		}
	}
}

func TestSmallMessagesDoNotWaitForTwoOfTheLargest(t *testing.T) {
	p := newPair(t, "delay=20ms,rate=100mbit,loss=1%", 1, Config{})
	big := p.a.random(defaultMaxMessage)
	var whole int
	var mediumAt time.Duration
	p.b.deliver = func(m Message) bool {
		if len(m.Data) == 5000 {
			mediumAt = p.Elapsed()
		} else if bytes.Equal(m.Data, big) {
			whole++
		}
		return false
	}
	small := p.a.feed(Reliable, 16, tick)
	p.a.send(Message{Data: big})
	p.a.send(Message{Data: big[:len(big)-5000]})
	p.a.send(Message{Data: big[:5000]})
	require.ErrorIs(t, p.a.Send(p.Now(), Message{Data: big}), ErrBackPressure)
	require.ErrorIs(t, p.a.Send(p.Now(), Message{Data: append(big, 0)}), ErrTooLarge)
	require.True(t, p.RunUntil(20*time.Second, func() bool { return p.a.Stats().QueuedBytes < 1000 }))
	p.Run(100 * ms)
	p.a.send(Message{Data: big})
	p.a.send(Message{Data: big})
	require.True(t, p.RunUntil(20*time.Second, func() bool { return whole == 3 }))
	assert.Less(t, mediumAt, 300*ms)
	assert.Less(t, small.latency.quantile(0.99), 20*ms+2*tick)
}

func TestCurrentMessagesComeFirstAfterAnOutage(t *testing.T) {
	for _, noticed := range []bool{false, true} {
		for _, delivery := range []Delivery{Reliable, Unreliable} {
			p := newPair(t, "clean", 1, Config{})
			up := p.a.feed(delivery, 100, tick)
			p.b.feed(delivery, 100, tick)
			p.Run(2 * time.Second)
			p.a.drop = func(PacketNumber, []byte) bool { return true }
			p.b.drop = p.a.drop
			if p.Run(time.Second); noticed {
				p.setRoute(None)
			}
			p.Run(2 * time.Second)
			before := len(up.latency)
			p.a.drop, p.b.drop = nil, nil
			p.setRoute(Datagrams)

			require.True(t, p.RunUntil(200*ms, func() bool { return len(up.latency) > before }))
			assert.LessOrEqual(t, up.latency[before], 30*ms+lateAfter)
			p.Run(time.Second)
			assert.Equal(t, 30*ms, up.latency[len(up.latency)-1])
			if delivery == Reliable {
				assert.InDelta(t, len(up.sentAt), len(up.latency), 2)
			} else {
				assert.LessOrEqual(t, up.latency.quantile(1), 30*ms+defaultTTL)
			}
		}
	}
}

func TestMessagesSurviveAPayloadLimitThatShrinks(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	got, big := p.b.collect(), p.a.random(100_000)
	p.a.send(Message{Data: big})
	p.a.flush()
	p.Run(100 * ms)
	p.a.drop = func(_ PacketNumber, payload []byte) bool { return len(payload) > MinPayload }
	p.Run(time.Second)
	p.a.limit = MinPayload
	require.True(t, p.RunUntil(10*time.Second, p.a.Idle))

	want := []Message{
		{Data: big},
		{Data: big[:MaxUnreliable]},
		{Channel: 200, Delivery: Newest, Data: big[:MaxUnreliable]},
		{Delivery: Unreliable, Data: big[:MaxUnreliable]},
	}
	for _, m := range want[1:] {
		p.a.send(m)
	}
	p.a.flush()
	p.Run(30 * ms)
	assert.Equal(t, want, *got)
}
