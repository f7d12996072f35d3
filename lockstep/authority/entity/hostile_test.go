package entity

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/authority"
)

// encodedThing is X 1, Health 2, Name "a".
var (
	encodedThing = []byte{0, 1, 1, 2, 1, 'a'}
	thingLayout  = layout{2, varies, varies}
)

func diffOf(number, tick int, records ...record) []byte {
	msg := appendUint(appendUint(nil, number), tick)
	for _, rec := range records {
		msg = rec.appendTo(msg, thingLayout)
	}
	return msg
}

func whole(id ID) record {
	return record{kind: wholeRecord, id: id, template: crab, data: encodedThing}
}

func TestWireFormatIsAsDocumented(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{1, 2, "a"})
	h.tick = 9
	birth := h.hold(c)
	assert.Equal(t, []byte{0, 9, 0, 0, 1, 1, 0, 1, 1, 2, 1, 'a', 6}, birth[0].Data)
	h.deliver(c, birth)
	assert.Equal(t, []byte{1, 13}, c.up.Messages[0].Data)
	h.run(1)
	h.Edit(id).X = 3
	assert.Equal(t, []byte{11, 0, 1, 0, 3}, h.hold(c)[0].Data)
	h.Edit(id).Health = 4
	assert.Equal(t, []byte{1, 12, 2, 0, 1, 0b10, 1, 4}, h.hold(c)[0].Data)
	h.Remove(id)
	assert.Equal(t, []byte{2, 13, 3, 0, 1, 0}, h.hold(c)[0].Data)
}

func TestMalformedDiffChangesNothing(t *testing.T) {
	good := whole(makeID(0, 1))
	valid := diffOf(0, 0, good, whole(makeID(1, 1)))
	for name, msg := range map[string][]byte{
		"empty":            nil,
		"cut short":        valid[:len(valid)-1],
		"unknown kind":     append(diffOf(0, 0, good), 99),
		"far future":       diffOf(diffWindow, 0, good),
		"index too high":   diffOf(0, 0, good, whole(makeID(4096, 1))),
		"generation zero":  diffOf(0, 0, good, whole(makeID(1, 0))),
		"provisional id":   diffOf(0, 0, good, whole(provisionalBit|1)),
		"unknown template": diffOf(0, 0, good, record{id: makeID(1, 1), template: 77, data: encodedThing}),
		"unknown part":     append(diffOf(0, 0, good), byte(changeRecord), 0, 1, 0b1000, 0),
		"bad component":    diffOf(0, 0, good, record{id: makeID(1, 1), template: crab, data: []byte{0, 1, 2, 7, 7, 0}}),
	} {
		t.Run(name, func(t *testing.T) {
			c := newHost(t).join(ViewerConfig[thing]{})
			require.ErrorIs(t, c.Receive(ReliableChannel, msg), authority.ErrMalformed)
			assert.Empty(t, c.events)
			assert.Empty(t, c.cells)
			require.NoError(t, c.Receive(ReliableChannel, valid))
			assert.Equal(t, 2, c.Len())
		})
	}
}

func TestUpdatesForUnknownOrDeadEntitiesAreDroppedWithoutMemory(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	dead := h.spawn(shared{})
	h.run(1)
	h.Remove(dead)
	h.run(1)

	for i := range 4096 {
		id := makeID(uint32(i), 1)
		change := record{kind: changeRecord, id: id, parts: c.all, data: encodedThing}
		require.NoError(t, c.Receive(ReliableChannel, diffOf(2+i, 100+i, change)))
		require.NoError(t, c.Receive(UnreliableChannel, thingLayout.appendParts(appendID([]byte{100}, id), encodedThing, motionPart)))
	}
	assert.Zero(t, c.Len())
	assert.Len(t, c.cells, 1)
	assert.EqualValues(t, 2*4096, c.Stats().Ignored)
}

func TestHostKeepsABoundedNumberOfRequests(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	send := func(number Request) error {
		return c.viewer.Receive(ReliableChannel, request{number: number}.appendTo(nil))
	}
	require.ErrorIs(t, send(1<<40), authority.ErrMalformed)
	for number := Request(MaxRequests); number > 0; number-- {
		require.NoError(t, send(number))
	}
	require.ErrorIs(t, send(MaxRequests+1), authority.ErrMalformed)
	assert.Empty(t, c.viewer.desk.early)
	assert.Len(t, c.viewer.desk.verdicts, MaxRequests)
}

func TestReceiptForDiffsNeverSentIsRefused(t *testing.T) {
	c := newHost(t).join(ViewerConfig[thing]{})
	assert.ErrorIs(t, c.viewer.Receive(UnreliableChannel, receipt{below: 1}.appendTo(nil)), authority.ErrMalformed)
}

func FuzzReplica(f *testing.F) {
	id := makeID(0, 1)
	f.Add(diffOf(1, 5, whole(makeID(3, 1)), record{kind: removalRecord, id: id}), []byte{9, 0, 1, 0, 3})
	f.Add(diffOf(2, 5, record{kind: changeRecord, id: id, parts: 5, data: encodedThing}), []byte{9})
	f.Add(diffOf(1, 5, record{kind: confirmationRecord, id: id, template: crab, request: 1, data: encodedThing}, record{kind: refusalRecord, request: 1}), []byte{})
	f.Fuzz(func(t *testing.T, diff, motion []byte) {
		h := newHost(t)
		c := h.join(ViewerConfig[thing]{})
		h.spawn(shared{})
		h.run(1)
		_, err := c.Spawn(crab, thing{})
		require.NoError(t, err)
		for i, msg := range [][]byte{diff, motion} {
			before := c.contents()
			if err := c.Receive(ReliableChannel+uint8(i), msg); err != nil {
				require.ErrorIs(t, err, authority.ErrMalformed)
				require.Equal(t, before, c.contents())
			}
		}
		require.Len(t, c.contents(), c.Len())
		require.LessOrEqual(t, len(c.cells), c.MaxEntities)
	})
}

func FuzzViewer(f *testing.F) {
	f.Add(request{number: 1, kind: spawnRequest, template: crab, data: encodedThing}.appendTo(nil), []byte{1, 3})
	f.Add(request{number: 2, data: []byte("jump")}.appendTo(nil), []byte{0, 0})
	f.Fuzz(func(t *testing.T, request, receipt []byte) {
		h := newHost(t)
		c := h.join(ViewerConfig[thing]{Spawn: allowSpawns, Action: func([]byte) error { return nil }})
		h.deliver(c, h.hold(c))
		for i, msg := range [][]byte{request, receipt} {
			if err := c.viewer.Receive(ReliableChannel+uint8(i), msg); err != nil {
				require.ErrorIs(t, err, authority.ErrMalformed)
			}
		}
		h.run(1)
		require.Equal(t, h.Len(), c.Len())
	})
}
