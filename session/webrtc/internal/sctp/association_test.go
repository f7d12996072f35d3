package sctp

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Both ends' numbers wrap round within a few chunks.
const (
	ourTag, peerTag = math.MaxUint32 - 1, 0x0a0b0c0d
	peerFirst       = math.MaxUint32 - 2
)

// A peer plays the browser, and keeps what the association writes and delivers.
type peer struct {
	*Association
	packets   [][]byte
	delivered []string
}

func newPeer() *peer {
	p := new(peer)
	p.Association = New(ourTag,
		func(packet []byte) { p.packets = append(p.packets, bytes.Clone(packet)) },
		func(msg []byte) { p.delivered = append(p.delivered, string(msg)) })
	return p
}

func (p *peer) say(tag uint32, chunks ...[]byte) {
	p.Receive(append(header{5000, 5000, tag}.append(nil), slices.Concat(chunks...)...))
}

func (p *peer) sayInit() { p.say(0, appendChunk(nil, typeInit, initAck(peerTag, peerFirst)[:16])) }

func connected() *peer {
	p := newPeer()
	p.sayInit()
	p.say(ourTag, appendChunk(nil, typeCookieEcho, nil))
	p.packets = nil
	return p
}

func theirs(n int) tsn { return peerFirst + tsn(n) }
func ours(n int) tsn   { return ourTag + tsn(n) }

func message(n int, text string) []byte { return appendData(nil, theirs(n), []byte(text)) }

func fragment(n int, flags uint8, text string) []byte {
	b := message(n, text)
	b[1] = flagUnordered | flags
	return b
}

// sackWithGap says that the peer has everything up to cumulative, and also highest.
func sackWithGap(cumulative, highest tsn) []byte {
	value := appendSack(nil, cumulative)[chunkHeaderSize:]
	network.PutUint16(value[8:], 1)
	value = network.AppendUint16(value, uint16(highest-cumulative))
	return appendChunk(nil, typeSack, network.AppendUint16(value, uint16(highest-cumulative)))
}

// lastBody returns the chunks of the last packet.
func (p *peer) lastBody() []byte { return p.packets[len(p.packets)-1][headerSize:] }

func TestVectors(t *testing.T) {
	p := newPeer()
	p.sayInit()
	p.say(ourTag, appendChunk(nil, typeCookieEcho, nil))
	p.Send([]byte("a"))
	p.Send([]byte("b"))
	p.say(ourTag, sackWithGap(ours(-1), ours(1)), appendChunk(nil, typeHeartbeat, []byte{0, 1, 0, 5, 9}))
	p.Send([]byte("hello"))
	var got []string
	for _, packet := range slices.Delete(p.packets, 2, 4) {
		got = append(got, hex.EncodeToString(packet))
	}
	assert.Equal(t, []string{
		// INIT ACK
		"138813880a0b0c0d2ce7a668" + "02000028fffffffe00100000fffffffffffffffe80080005c0000000c000000400070008fffffffe",
		// COOKIE ACK
		"138813880a0b0c0d8a230232" + "0b000004",
		// HEARTBEAT ACK
		"138813880a0b0c0d377a82f2" + "050000090001000509000000",
		// SACK, FORWARD TSN, DATA
		"138813880a0b0c0d2dcce526" + "03000010fffffffc0010000000000000" + "c0000008ffffffff" + "0007001500000000000000000000003568656c6c6f000000",
	}, got)
}

func TestNothingPassesBeforeTheHandshakeOrUnderAnotherTag(t *testing.T) {
	p := newPeer()
	p.say(ourTag, appendChunk(nil, typeCookieEcho, nil), message(0, "early"))
	p.Send([]byte("early"))
	assert.Empty(t, p.packets)

	p.sayInit()
	p.sayInit() // the first answer was lost
	require.Len(t, p.packets, 2)
	p.say(ourTag, appendChunk(nil, typeCookieEcho, nil), message(0, "with the cookie"))
	p.say(ourTag+1, message(1, "stray"))
	p.sayInit() // a late copy
	p.say(ourTag, message(1, "next"))
	assert.Equal(t, []string{"with the cookie", "next"}, p.delivered)
}

func TestAPacketFullOfQuestionsGetsOneAnswer(t *testing.T) {
	for question, answer := range map[chunkType]chunkType{typeHeartbeat: typeHeartbeatAck, typeCookieEcho: typeCookieAck} {
		p := connected()
		p.say(ourTag, bytes.Repeat(appendChunk(nil, question, nil), 250), message(0, "a"))
		require.Equal(t, 1, len(p.packets))
		assert.Equal(t, appendChunk(nil, answer, nil), p.lastBody())
		assert.Equal(t, []string{"a"}, p.delivered)

		p.say(ourTag, appendChunk(nil, question, nil))
		assert.Len(t, p.packets, 2, "the next packet is answered too")
	}
}

func TestThePeerIsNeverShownAGap(t *testing.T) {
	p := connected()
	p.say(ourTag, message(0, "a"))
	p.say(ourTag, message(5, "f"))
	p.say(ourTag, message(2, "c"))
	assert.Equal(t, []string{"a", "f", "c"}, p.delivered, "a chunk that was overtaken still counts")
	assert.Empty(t, p.packets)
	require.True(t, p.Owes())
	p.Flush()
	assert.Equal(t, appendSack(nil, theirs(5)), p.lastBody())

	p.say(ourTag, appendForward(nil, theirs(900)))
	p.Flush()
	assert.Equal(t, appendSack(nil, theirs(900)), p.lastBody(), "after an outage the peer gives up on what it sent")
}

func TestAcknowledgementsTravelWithMessagesThatLeaveRoom(t *testing.T) {
	p := connected()
	p.say(ourTag, message(0, "a"))
	p.Send(make([]byte, maxPacket-headerSize-dataHeaderSize-3))
	assert.LessOrEqual(t, len(p.packets[0]), maxPacket)
	assert.True(t, p.Owes())

	p.Send([]byte("b"))
	assert.Equal(t, appendData(appendSack(nil, theirs(0)), ours(1), []byte("b")), p.lastBody())
	p.Flush()
	assert.Len(t, p.packets, 2, "nothing is owed")
}

func TestBulkIsAcknowledgedWithoutWaiting(t *testing.T) {
	p := connected()
	for n := range 9 {
		p.say(ourTag, message(n, string(make([]byte, 1100))))
	}
	assert.Len(t, p.packets, 3)
}

func TestThePeerIsToldToSkipGapsUntilItHas(t *testing.T) {
	p := connected()
	for range 5 {
		p.Send([]byte("a"))
	}
	sack := appendSack(nil, theirs(-1))
	p.say(ourTag, sackWithGap(ours(0), ours(99)))
	assert.False(t, p.Owes(), "that chunk was never sent")
	p.say(ourTag, sackWithGap(ours(0), ours(3)))
	p.Flush()
	assert.Equal(t, slices.Concat(sack, appendForward(nil, ours(3))), p.lastBody())
	p.Send([]byte("b"))
	assert.Equal(t, slices.Concat(sack, appendForward(nil, ours(3)), appendData(nil, ours(5), []byte("b"))), p.lastBody())

	p.say(ourTag, appendSack(nil, ours(4)))
	p.say(ourTag, sackWithGap(ours(0), ours(2))) // overtaken
	p.Send([]byte("c"))
	assert.Equal(t, appendData(sack, ours(6), []byte("c")), p.lastBody())
}

func TestAfterAnOutageAnyPacketIsWithinThePeersReach(t *testing.T) {
	p := connected()
	for n := range 5 * maxAhead {
		p.Send([]byte("a"))
		awaited := ours(-1)
		for c := range chunks(p.lastBody()) {
			if c.typ == typeForward {
				awaited = tsn(network.Uint32(c.value))
			}
		}
		require.LessOrEqual(t, ours(n)-awaited, tsn(maxAhead))
	}
}

func TestFragments(t *testing.T) {
	large := string(make([]byte, MaxMessage/2))
	for name, c := range map[string]struct {
		chunks [][]byte
		want   []string
	}{
		"in order":       {[][]byte{fragment(1, flagBegins, "a"), fragment(2, 0, "b"), fragment(3, flagEnds, "c")}, []string{"abc"}},
		"in any order":   {[][]byte{fragment(3, flagEnds, "c"), fragment(1, flagBegins, "a"), fragment(2, 0, "b")}, []string{"abc"}},
		"one twice":      {[][]byte{fragment(1, flagBegins, "a"), fragment(2, flagEnds, "b"), fragment(2, flagEnds, "b")}, []string{"ab"}},
		"one lost":       {[][]byte{fragment(0, flagBegins, "a"), fragment(2, flagBegins, "c"), fragment(3, flagEnds, "d")}, []string{"cd"}},
		"a stale place":  {[][]byte{fragment(0, flagBegins, "a"), fragment(maxFragments+1, flagEnds, "b")}, nil},
		"the largest":    {[][]byte{fragment(0, flagBegins, large), fragment(1, flagEnds, large)}, []string{large + large}},
		"a byte too big": {[][]byte{fragment(0, flagBegins, large), fragment(1, flagEnds, large+"a")}, nil},
	} {
		p := connected()
		p.say(ourTag, c.chunks...)
		assert.Equal(t, c.want, p.delivered, name)
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(slices.Concat(fragment(0, flagBegins, "a"), fragment(1, flagEnds, "b"), message(2, "c")))
	f.Add(slices.Concat(sackWithGap(ours(-1), ours(0)), appendForward(nil, 7), appendChunk(nil, typeHeartbeat, []byte("a"))))
	f.Add(appendChunk(nil, typeInit, initAck(1, 2)))
	f.Fuzz(func(t *testing.T, body []byte) {
		newPeer().Receive(body)
		p := connected()
		p.Send([]byte("a"))
		p.say(ourTag, body)
		p.Flush()
		assert.False(t, p.skipTo.after(p.sent))
		assert.LessOrEqual(t, len(p.packets), 3, "the message, one answer and one acknowledgement")
		for _, msg := range p.delivered {
			assert.NotEmpty(t, msg)
		}
	})
}
