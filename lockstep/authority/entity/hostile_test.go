package entity

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
)

// encodedThing is X 1, Health 2, Name "a".
var (
	encodedThing = []byte{0, 1, 1, 2, 1, 'a'}
	thingLayout  = layout{2, varies, varies}
)

func diffOf(number, tick int, records ...record) []byte {
	msg := appendUint(appendUint(wire.Diff.Begin(nil), number), tick)
	for _, rec := range records {
		msg = rec.appendTo(msg, thingLayout)
	}
	return msg
}

func whole(id ID) record {
	return record{kind: wholeRecord, id: id, template: crab, data: encodedThing}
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
			require.ErrorIs(t, c.Receive(wire.Diffs, msg), lockstep.ErrProtocol)
			assert.Empty(t, c.events)
			assert.Empty(t, c.cells)
			require.NoError(t, c.Receive(wire.Diffs, valid))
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
		change := record{kind: changeRecord, id: id, parts: c.coder.all, data: encodedThing}
		require.NoError(t, c.Receive(wire.Diffs, diffOf(2+i, 100+i, change)))
		require.NoError(t, c.Receive(wire.Motions, thingLayout.appendParts(appendID([]byte{byte(wire.Motion), 100}, id), encodedThing, motionPart)))
	}
	assert.Zero(t, c.Len())
	assert.Len(t, c.cells, 1)
	assert.EqualValues(t, 2*4096, c.Stats().Ignored)
}

func TestNoDiffRevivesADestroyedEntity(t *testing.T) {
	c := newHost(t).join(ViewerConfig[thing]{})
	old, young := makeID(0, 1), makeID(0, 2)
	hide := record{kind: removalRecord, id: old, reason: Hidden}
	for i, rec := range []record{whole(old), {kind: removalRecord, id: old}, whole(old), hide, whole(old), whole(young), hide, whole(old)} {
		require.NoError(t, c.Receive(wire.Diffs, diffOf(i, i, rec)))
	}
	assert.Equal(t, []string{"spawned 0.1", "destroyed 0.1", "spawned 0.2"}, c.events)
}

func TestHostKeepsABoundedNumberOfRequests(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	send := func(number Request) error {
		return c.viewer.Receive(wire.Diffs, request{number: number}.message(nil))
	}
	require.ErrorIs(t, send(1<<40), lockstep.ErrProtocol)
	for number := Request(maxRequests); number > 0; number-- {
		require.NoError(t, send(number))
	}
	require.ErrorIs(t, send(maxRequests+1), lockstep.ErrProtocol)
	assert.Empty(t, c.viewer.desk.early)
	assert.Len(t, c.viewer.desk.verdicts, maxRequests)
}

func TestReceiptForDiffsNeverSentIsRefused(t *testing.T) {
	c := newHost(t).join(ViewerConfig[thing]{})
	assert.ErrorIs(t, c.viewer.Receive(wire.Motions, receipt{below: 1}.message(nil)), lockstep.ErrProtocol)
}

func TestMalformedTimingChangesNothing(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{})
	h.run(1)
	for name, timing := range map[string][]byte{
		"before tick 0":       {10 << pauseBits},
		"pause before tick 0": {2<<pauseBits | restPause, 8},
		"pause of no length":  {restPause, 0},
		"unknown pause":       {3, 1},
	} {
		msg := append(append([]byte{byte(wire.MarkedMotion), 9, 0, 1}, timing...), 0, 7)
		assert.ErrorIs(t, c.Receive(wire.Motions, msg), lockstep.ErrProtocol, name)
		assert.Zero(t, c.Get(id).X)
	}
}

func FuzzReplica(f *testing.F) {
	id := makeID(0, 1)
	f.Add([]byte{}, []byte{0x84, 9, 0, 1, 6, 2, 0, 3})
	f.Add(diffOf(1, 5, whole(makeID(3, 1)), record{kind: removalRecord, id: id}), []byte{6, 9, 0, 1, 0, 3})
	f.Add(diffOf(2, 5, record{kind: changeRecord, id: id, parts: 5, data: encodedThing}), []byte{6, 9})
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
			if err := c.Receive(wire.Diffs+uint8(i), msg); err != nil {
				require.ErrorIs(t, err, lockstep.ErrProtocol)
				require.Equal(t, before, c.contents())
			}
		}
		require.Len(t, c.contents(), c.Len())
		require.LessOrEqual(t, len(c.cells), c.coder.schema.MaxEntities)
	})
}

func FuzzViewer(f *testing.F) {
	f.Add(request{number: 1, kind: spawnRequest, template: crab, data: encodedThing}.message(nil), []byte{5, 1, 3})
	f.Add(request{number: 2, data: []byte("jump")}.message(nil), []byte{5, 0, 0})
	f.Add([]byte{0x81, 1}, []byte{5, 1, 3})
	f.Fuzz(func(t *testing.T, request, receipt []byte) {
		h := newHost(t)
		c := h.join(ViewerConfig[thing]{Spawn: allowSpawns, Action: func([]byte) error { return nil }})
		h.deliver(c, h.hold(c))
		for i, msg := range [][]byte{request, receipt} {
			if err := c.viewer.Receive(wire.Diffs+uint8(i), msg); err != nil {
				require.ErrorIs(t, err, lockstep.ErrProtocol)
			}
		}
		h.run(1)
		require.Equal(t, h.Len(), c.Len())
	})
}
