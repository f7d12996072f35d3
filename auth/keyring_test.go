package auth

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var keysIssued = time.Unix(1000, 0)

func keyrings() (client, server *Keyring) {
	client, server = NewKeyring(Client, "udp"), NewKeyring(Server, "udp")
	client.Install(0, Secret{1}, keysIssued.Add(time.Minute))
	server.Install(0, Secret{1}, keysIssued.Add(time.Minute))
	return client, server
}

func sealed(k *Keyring, phase Phase, number uint64) []byte {
	return k.Seal(phase, number, []byte("headbody"), 4)
}

func TestAPacketOpensOnce(t *testing.T) {
	client, server := keyrings()
	packet := sealed(client, 0, 7)
	assert.NotContains(t, string(packet), "body")

	payload, err := server.Open(keysIssued, 0, 7, bytes.Clone(packet), 4)
	require.NoError(t, err)
	assert.Equal(t, "body", string(payload))

	_, err = server.Open(keysIssued, 0, 7, packet, 4)
	assert.ErrorIs(t, err, ErrReplayed)
}

func TestADamagedPacketChangesNothing(t *testing.T) {
	client, server := keyrings()
	packet := sealed(client, 0, 7)
	for i := range packet {
		flipped := bytes.Clone(packet)
		flipped[i] ^= 1
		_, err := server.Open(keysIssued, 0, 7, flipped, 4)
		require.ErrorIs(t, err, ErrForged)
		_, err = server.Open(keysIssued, 0, 7, bytes.Clone(packet[:i]), 4)
		require.ErrorIs(t, err, ErrForged)
	}
	_, err := server.Open(keysIssued, 0, 1<<40, bytes.Clone(packet), 4)
	require.ErrorIs(t, err, ErrForged)

	_, err = server.Open(keysIssued, 0, 7, packet, 4)
	assert.NoError(t, err, "a forged high number must not move the replay window")
}

func TestKeysDifferByDirectionAndLabel(t *testing.T) {
	client, _ := keyrings()
	_, err := client.Open(keysIssued, 0, 1, sealed(client, 0, 1), 4)
	assert.ErrorIs(t, err, ErrForged, "a reflected packet")

	other := NewKeyring(Server, "dtls")
	other.Install(0, Secret{1}, keysIssued.Add(time.Minute))
	_, err = other.Open(keysIssued, 0, 1, sealed(client, 0, 1), 4)
	assert.ErrorIs(t, err, ErrForged, "another path's packet")
}

func TestAKeyDiesOnTime(t *testing.T) {
	client, server := keyrings()
	end := keysIssued.Add(time.Minute)
	_, live := client.Phase(end)
	assert.False(t, live)
	_, err := server.Open(end, 0, 1, sealed(client, 0, 1), 4)
	assert.ErrorIs(t, err, ErrNoLiveKey)
	_, err = server.Open(keysIssued, 1, 1, sealed(client, 0, 1), 4)
	assert.ErrorIs(t, err, ErrNoLiveKey, "a phase that was never issued")

	server.Install(0, Secret{1}, end.Add(time.Hour))
	_, live = server.Phase(end)
	assert.False(t, live, "installing a generation again must not revive it")
}

func TestTheServerFollowsTheClientToANewKey(t *testing.T) {
	client, server := keyrings()
	phase := func(k *Keyring) Phase {
		p, live := k.Phase(keysIssued)
		require.True(t, live)
		return p
	}
	inFlight := sealed(client, 0, 1)
	server.Install(1, Secret{2}, keysIssued.Add(2*time.Minute))
	assert.Equal(t, Phase(0), phase(server))

	client.Install(1, Secret{2}, keysIssued.Add(2*time.Minute))
	_, err := server.Open(keysIssued, 1, 2, sealed(client, phase(client), 2), 4)
	require.NoError(t, err)
	assert.Equal(t, Phase(1), phase(server))

	_, err = server.Open(keysIssued, 0, 1, inFlight, 4)
	assert.NoError(t, err, "the old key overlaps the new")
	assert.Equal(t, Phase(1), phase(server))
}

func TestReplayFilterAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var filter replayFilter
		seen := map[uint64]bool{}
		highest := rapid.SampledFrom([]uint64{0, 1 << 32, math.MaxUint64 - 1<<22}).Draw(t, "start")
		filter.accept(highest)
		seen[highest] = true
		steps := rapid.OneOf(rapid.Int64Range(-70, 70), rapid.Int64Range(-4200, -4000), rapid.Int64Range(4000, 9000))
		for _, step := range rapid.SliceOfN(steps, 1, 300).Draw(t, "steps") {
			if step < 0 && uint64(-step) > highest {
				continue
			}
			number := highest + uint64(step)
			want := !seen[number] && step >= -replayWindow
			require.Equal(t, want, filter.fresh(number), "number %d, highest %d", number, highest)
			if want {
				filter.accept(number)
				seen[number], highest = true, max(highest, number)
			}
		}
	})
}

func TestASecretStaysOutOfLogs(t *testing.T) {
	secret := Secret{0xfb, 0xff}
	text, err := secret.MarshalText()
	require.NoError(t, err)
	var back Secret
	require.NoError(t, back.UnmarshalText(text))
	assert.True(t, back.Equal(secret))
	assert.Error(t, back.UnmarshalText(text[4:]))

	var log bytes.Buffer
	slog.New(slog.NewJSONHandler(&log, nil)).Info(fmt.Sprint(secret), "secret", secret)
	assert.NotContains(t, log.String(), string(text))
	assert.NotContains(t, log.String(), "251")
}

func BenchmarkSealAndOpen(b *testing.B) {
	client, server := keyrings()
	packet := make([]byte, 48, 48+TagSize)
	b.ReportAllocs()
	for number := uint64(0); b.Loop(); number++ {
		if _, err := server.Open(keysIssued, 0, number, client.Seal(0, number, packet, 7), 7); err != nil {
			b.Fatal(err)
		}
	}
}
