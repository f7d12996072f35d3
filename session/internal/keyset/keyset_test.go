package keyset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

var start = time.Unix(1000, 0)

func newSet(side auth.Side, path string) *Set {
	s := New(side, 7, path, wire.KindData, wire.KindProbe)
	s.Install(0, auth.Secret{0}, start.Add(time.Minute))
	return &s
}

// send seals a packet at one end and opens it at the other.
func send(t *testing.T, from, to *Set, kind wire.Kind) (wire.Header, error) {
	buffer := make([]byte, wire.MaxDatagram)
	packet := from.SealNext(start, kind, buffer, copy(buffer[wire.MaxHeader:], "hello"))
	h, ok := wire.ParseConnHeader(packet)
	require.True(t, ok)
	payload, err := to.Open(start, h, packet)
	if err == nil {
		assert.Equal(t, "hello", string(payload))
	}
	return h, err
}

func TestEachKindHasItsOwnNumbersAndEachPathItsOwnKeys(t *testing.T) {
	client, server := newSet(auth.Client, "udp"), newSet(auth.Server, "udp")
	var numbers []uint64
	for _, kind := range []wire.Kind{wire.KindProbe, wire.KindProbe, wire.KindData} {
		h, err := send(t, client, server, kind)
		require.NoError(t, err)
		numbers = append(numbers, h.Number)
	}
	assert.Equal(t, []uint64{0, 1, 0}, numbers)
	assert.False(t, server.Has(wire.KindTunnel))

	_, err := send(t, client, newSet(auth.Server, "dtls"), wire.KindProbe)
	assert.Error(t, err)
}

func TestAPacketOfOneKindMovesAServersOtherKindsToTheNewKey(t *testing.T) {
	client, server := newSet(auth.Client, "udp"), newSet(auth.Server, "udp")
	server.Install(1, auth.Secret{1}, start.Add(2*time.Minute))
	h, err := send(t, server, client, wire.KindData)
	require.NoError(t, err)
	assert.EqualValues(t, 0, h.Phase)

	client.Install(1, auth.Secret{1}, start.Add(2*time.Minute))
	_, err = send(t, client, server, wire.KindProbe)
	require.NoError(t, err)
	h, err = send(t, server, client, wire.KindData)
	require.NoError(t, err)
	assert.EqualValues(t, 1, h.Phase)
}

func TestOnlyALaterGenerationIsNew(t *testing.T) {
	s := newSet(auth.Client, "udp")
	key := s.Newest(start.Add(20 * time.Second))
	assert.Equal(t, 40*time.Second, key.Lifetime())
	for set, want := range map[*Set]bool{s: false, {}: true} {
		isNew, err := set.IsNew(key)
		require.NoError(t, err)
		assert.Equal(t, want, isNew)
	}
	isNew, err := s.IsNew(wire.Key{Generation: 1, LifetimeMS: 1})
	require.NoError(t, err)
	assert.True(t, isNew)
	_, err = s.IsNew(wire.Key{Generation: 1})
	assert.Error(t, err)
}

func TestRenewalIsDueAfterTwoThirdsOfALifetime(t *testing.T) {
	s, a := newSet(auth.Server, "udp"), timing.Agenda{Now: start}
	_, due := s.Renewal(&a, time.Minute)
	assert.False(t, due)
	require.Equal(t, start.Add(40*time.Second), a.Next)

	a = timing.Agenda{Now: a.Next}
	gen, due := s.Renewal(&a, time.Minute)
	assert.True(t, due)
	assert.EqualValues(t, 1, gen)
	assert.Equal(t, start.Add(80*time.Second), a.Next)
}
