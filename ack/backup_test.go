package ack

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dropAll(PacketNumber, []byte) bool { return true }

func TestUrgentMessagesTakeTheStreamWhileDatagramsAreSilent(t *testing.T) {
	for _, delivery := range []Delivery{Reliable, Ordered, Unreliable, Newest} {
		// If only the acks are lost, every message comes both ways, and must count once.
		for _, lost := range []string{"packets", "acks", "both"} {
			p := newPair(t, "clean", 1, Config{Backup: true})
			up := p.a.feed(delivery, 16, tick)
			p.b.feed(delivery, 16, tick)
			p.Run(3 * time.Second)
			require.Zero(t, p.a.records)
			if lost != "acks" {
				p.a.drop = dropAll
			}
			if lost != "packets" {
				p.b.drop = dropAll
			}
			p.Run(2 * time.Second)
			p.a.drop, p.b.drop = nil, nil
			p.Run(time.Second)
			records := p.a.records
			p.Run(time.Second)

			assert.Equal(t, records, p.a.records, "copies end with the silence")
			assert.Less(t, up.latency.quantile(1), 170*ms, "%v, losing %s", delivery, lost)
			assert.InDelta(t, len(up.sentAt), len(up.latency), 10, "%v, losing %s", delivery, lost)
			slices.Sort(up.order)
			assert.Len(t, slices.Compact(up.order), len(up.latency), "a message arrived twice")
		}
	}
}

func TestCopiesOnTheStreamStopIfItIsSilentToo(t *testing.T) {
	p := newPair(t, "clean", 1, Config{Backup: true})
	up := p.a.feed(Reliable, 16, tick)
	p.Run(3 * time.Second)
	p.a.drop, p.a.noStream = dropAll, true
	p.Run(5 * time.Second)
	assert.InDelta(t, 15, p.a.records, 5)

	p.a.drop = nil
	up.timer.Stop()
	require.True(t, p.RunUntil(2*time.Second, p.a.Idle))
	assert.Len(t, up.latency, len(up.sentAt))
}

func TestOrdinaryLossPutsNextToNothingOnTheStream(t *testing.T) {
	for _, profile := range []string{"loss20", "narrow", "outage", "wander"} {
		p := newPair(t, profile, 1, Config{Backup: true})
		p.a.feed(Reliable, 16, tick)
		p.b.feed(Reliable, 16, tick)
		p.Run(time.Minute)
		assert.Less(t, p.a.records, p.a.packets/100, profile)
	}
}

func TestABackupIsAViolationUnlessItWasAgreed(t *testing.T) {
	record := unhex(t, "09 00 02 12 33")
	require.NoError(t, New(time.Time{}, Config{Backup: true}).ReceiveRecord(time.Time{}, record, discard{}))
	require.ErrorIs(t, New(time.Time{}, Config{}).ReceiveRecord(time.Time{}, record, discard{}), ErrViolation)
}
