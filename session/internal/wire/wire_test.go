package wire

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

func TestAHeaderReadsBackInEverySize(t *testing.T) {
	for number, size := range map[uint64]int{0: 2, 1<<16 - 1: 2, 1 << 16: 3, 1 << 24: 4, 1 << 32: 8, math.MaxUint64: 8} {
		require.Equal(t, size, WholeSize(number))
		h := Header{Kind: KindTunnel, Phase: 1, ID: 0xfffefdfc, Number: number, NumberSize: size}
		packet := make([]byte, h.Size()+auth.TagSize)
		h.Put(packet)
		parsed, ok := ParseConnHeader(packet)
		assert.True(t, ok)
		assert.Equal(t, h, parsed)

		_, ok = ParseConnHeader(packet[:len(packet)-1])
		assert.False(t, ok, "no room for a tag")
		_, ok = ParseConnHeader(append(packet, make([]byte, MaxDatagram)...))
		assert.False(t, ok, "too long")
	}
}

func TestEachKindOfPacketHasAtMostOneParser(t *testing.T) {
	for kind := range Kind(8) {
		packet := make([]byte, MaxOverhead)
		Header{Kind: kind, NumberSize: 2}.Put(packet)
		_, conn := ParseConnHeader(packet)
		_, direct := ParseMeshHeader(packet)
		assert.Equal(t, [2]bool{kind < 3, kind == 3}, [2]bool{conn, direct}, "kind %d", kind)
	}
}

func TestAProbeIsPaddedWithZerosAndItsReplyIsNot(t *testing.T) {
	buffer := bytes.Repeat([]byte{0xff}, 20)
	n := Probe{Type: ProbeSize, Token: 7, PadTo: 12}.Put(buffer)
	assert.Equal(t, []byte{2, 0, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0}, buffer[:n])

	probe, err := ParseProbe(buffer[:n])
	require.NoError(t, err)
	n = probe.Reply().Put(buffer)
	assert.Equal(t, []byte{3, 0, 0, 0, 0, 0, 0, 0, 7}, buffer[:n])
}

func TestACloseIsCutToItsLimitsOnBothLanes(t *testing.T) {
	long := Close{Reply: true, Code: strings.Repeat("c", 300), Reason: "x" + strings.Repeat("é", 300)}
	want := Close{Reply: true, Code: strings.Repeat("c", 64), Reason: "x" + strings.Repeat("é", 127)}

	typ, body, err := Split(long.Encode())
	require.NoError(t, err)
	require.Equal(t, TypeClose, typ)
	parsed, err := ParseClose(body)
	require.NoError(t, err)
	assert.Equal(t, want, parsed)

	buffer := make([]byte, MinDatagram-MaxOverhead)
	probe, err := ParseProbe(buffer[:Probe{Type: ProbeClose, Close: long}.Put(buffer)])
	require.NoError(t, err)
	assert.Equal(t, want, probe.Close)

	parsed, err = ParseClose([]byte("\x01\xff" + long.Code[:255] + long.Reason))
	require.NoError(t, err)
	assert.Equal(t, want, parsed, "the other end need not have cut it")
}

func TestOnlyABareConfirmationIsNotCounted(t *testing.T) {
	for _, r := range []Record{{Count: 1, Clock: 2, Payload: []byte{}}, {Ping: true, Payload: []byte{}}, {Count: 65535, Payload: []byte("x")}} {
		msg := append(make([]byte, RecordHeader), r.Payload...)
		r.PutHeader(msg)
		parsed, err := ParseRecord(Type(msg[0]), msg[1:])
		require.NoError(t, err)
		assert.Equal(t, r, parsed)
		assert.Equal(t, r.Count != 1, parsed.Counted())
	}
}

func TestAWelcomeMustHaveUsableTermsAndAnOfferedVersion(t *testing.T) {
	good := Terms{MaxMessage: 1, Bytes: 1, Messages: 1, MaxDatagram: MinDatagram}
	_, err := ParseWelcome(Welcome{Version: 1, Terms: good}.Encode()[1:])
	assert.NoError(t, err)
	_, err = ParseWelcome(Welcome{Version: MaxVersion + 1, Terms: good}.Encode()[1:])
	assert.ErrorContains(t, err, "not offered")
	good.MaxDatagram--
	_, err = ParseWelcome(Welcome{Version: 1, Terms: good}.Encode()[1:])
	assert.ErrorContains(t, err, "impossible terms")
}

// Whatever parses must survive being written and read again.
func FuzzBinaryMessages(f *testing.F) {
	for _, seed := range []string{"", "\x00", "\x06\x00", "\x06\x00\x02a", "\x06\x01\x01ab", "\x0112345678", "\x0012345678"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if probe, err := ParseProbe(data); err == nil {
			buffer := make([]byte, MinDatagram)
			again, err := ParseProbe(buffer[:probe.Put(buffer)])
			require.NoError(t, err)
			require.Equal(t, probe, again)
		}
		if msg, ok := ParseMeshMessage(data); ok {
			require.Equal(t, data, msg.Append(nil))
		}
		if record, err := ParseRecord(TypePing, data); err == nil {
			msg := append(make([]byte, RecordHeader), record.Payload...)
			record.PutHeader(msg)
			require.Equal(t, data, msg[1:])
		}
	})
}
