package entity

import (
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// wantsMarks is the wish in a replica's offer for motion that comes with its timing.
const wantsMarks wire.Wishes = 1

// A timing places an entity's motion on the host's clock.
type timing struct {
	since stamp // the publication from which the motion has been this
	pause pause // the last before that, if the client may not know of it
}

// A pause says that an entity's earlier motion held until a stamp. The zero value is none.
type pause struct {
	until    stamp
	teleport bool // it ended in a jump on the next tick, and not by moving off
}

// The ways in which a timing names its pause, in the low bits of its first field.
const (
	noPause = iota
	restPause
	teleportPause

	pauseBits = 2
)

// appendTo appends the timing as ticks before now, which are few.
func (t timing) appendTo(dst []byte, now stamp) []byte {
	age := (now - t.since) << pauseBits
	switch {
	case t.pause.until == 0:
		return appendUint(dst, age)
	case t.pause.teleport:
		age |= teleportPause
	default:
		age |= restPause
	}
	return appendUint(appendUint(dst, age), t.since-t.pause.until)
}

func readTiming(r *codec.Reader, now stamp) (t timing) {
	head := readUint(r, uint64(now)<<pauseBits-1)
	t.since = now - stamp(head>>pauseBits)
	how := head & (1<<pauseBits - 1)
	if how == noPause {
		return t
	}
	before := stamp(readUint(r, uint64(t.since-1)))
	if before == 0 || how > teleportPause {
		r.Fail()
	}
	t.pause = pause{until: t.since - before, teleport: how == teleportPause}
	return t
}

// readMotion reads one item of a batch of the given kind, as the change that it is.
func (c *coder[E]) readMotion(r *codec.Reader, kind wire.Kind, now stamp) record {
	rec := record{kind: changeRecord, id: c.readID(r), parts: motionPart, timing: timing{since: now}}
	if kind == wire.MarkedMotion {
		rec.timing = readTiming(r, now)
	}
	rec.data = c.layout.readParts(r, motionPart)
	return rec
}
