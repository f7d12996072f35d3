package entity

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	maxRefusal = 256 // bytes of the text of a refusal
	maxTick    = codec.MaxIndex
	maxCount   = math.MaxInt64
	// diffWindow is how far a diff's number may be past the oldest one still missing.
	diffWindow = 1024
)

var errShape = errors.New("a field is cut short, left over or out of range; do both sides use the same schema?")

// A stamp is a publication's tick plus one, which leaves zero for "never". One publication
// says one thing about a slot, so of two records the one with the higher stamp is right.
type stamp uint64

func (s stamp) tick() lockstep.Tick { return lockstep.Tick(s - 1) }

type recordKind int

const (
	wholeRecord        recordKind = iota // an entity exists, and this is all of it
	confirmationRecord                   // the same, of an entity that the client asked for
	changeRecord                         // some parts of an entity that the client is known to have
	removalRecord                        // an entity is gone
	consentRecord                        // a request succeeded, and there is no entity to show for it
	refusalRecord                        // a request failed
	caughtUpRecord                       // with the diffs up to this one, catch-up is complete
)

// A record is one item of a diff. Each kind uses only some of the fields.
type record struct {
	kind     recordKind
	id       ID
	template Template
	request  Request
	reason   Reason
	parts    partSet
	timing   timing // of a motion item
	data     []byte // encoded parts, or the text of a refusal
}

func appendUint[N ~int | ~uint16 | ~uint32 | ~uint64](dst []byte, n N) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

func readUint(r *codec.Reader, limit uint64) uint64 {
	n := r.Uvarint()
	if n > limit {
		r.Fail()
		return 0
	}
	return n
}

func appendID(dst []byte, id ID) []byte {
	return appendUint(appendUint(dst, id.index()), id.generation())
}

// appendTo appends the record. Its data, if any, is a whole encoding from which parts are picked.
func (rec *record) appendTo(dst []byte, l layout) []byte {
	dst = appendUint(dst, rec.kind)
	switch rec.kind {
	case confirmationRecord:
		dst = appendUint(dst, rec.request)
		fallthrough
	case wholeRecord:
		dst = append(appendUint(appendID(dst, rec.id), rec.template), rec.data...)
	case changeRecord:
		dst = l.appendParts(appendUint(appendID(dst, rec.id), rec.parts), rec.data, rec.parts)
	case removalRecord:
		dst = append(appendID(dst, rec.id), byte(rec.reason))
	case consentRecord:
		dst = append(appendID(appendUint(dst, rec.request), rec.id), byte(rec.reason))
	case refusalRecord:
		dst = codec.AppendBytes(appendUint(dst, rec.request), rec.data)
	case caughtUpRecord:
	}
	return dst
}

func (c *coder[E]) readID(r *codec.Reader) ID {
	return makeID(uint32(readUint(r, uint64(c.schema.MaxEntities-1))), uint32(readUint(r, maxGeneration)))
}

func (c *coder[E]) readRecord(r *codec.Reader) (rec record) {
	rec.kind = recordKind(readUint(r, uint64(caughtUpRecord)))
	switch rec.kind {
	case confirmationRecord:
		rec.request = Request(readUint(r, maxCount))
		fallthrough
	case wholeRecord:
		rec.id, rec.template = c.readID(r), Template(readUint(r, math.MaxUint16))
		rec.parts, rec.data = c.all, c.layout.readParts(r, c.all)
	case changeRecord:
		rec.id, rec.parts = c.readID(r), partSet(readUint(r, uint64(c.all)))
		rec.data = c.layout.readParts(r, rec.parts)
	case removalRecord:
		rec.id, rec.reason = c.readID(r), Reason(readUint(r, uint64(Hidden)))
	case consentRecord:
		rec.request = Request(readUint(r, maxCount))
		rec.id = c.readID(r)
		rec.reason = Reason(readUint(r, uint64(Hidden)))
	case refusalRecord:
		rec.request, rec.data = Request(readUint(r, maxCount)), r.Bytes(maxRefusal)
	case caughtUpRecord:
	}
	if rec.kind <= removalRecord && rec.id.generation() == 0 {
		r.Fail()
	}
	return rec
}

type requestKind int

const (
	actionRequest requestKind = iota
	spawnRequest
)

// A request is an action, or a provisional entity's template and encoding.
type request struct {
	number   Request
	kind     requestKind
	template Template
	data     []byte
}

// message builds the request's message in buffer's memory.
func (q request) message(buffer []byte) []byte {
	dst := appendUint(appendUint(wire.Request.Begin(buffer), q.number), q.kind)
	if q.kind == spawnRequest {
		dst = appendUint(dst, q.template)
	}
	return append(dst, q.data...)
}

func readRequest(r codec.Reader) (q request, ok bool) {
	q.number, q.kind = Request(readUint(&r, maxCount)), requestKind(readUint(&r, uint64(spawnRequest)))
	if q.kind == spawnRequest {
		q.template = Template(readUint(&r, math.MaxUint16))
	}
	q.data = r.Unread()
	return q, r.Err() == nil && len(q.data) <= maxRequestSize
}

// A receipt is the client's running total of the diffs that it has applied.
type receipt struct {
	below uint64 // every diff with a lower number
	bytes uint64 // in the messages of all diffs, those beyond a gap included
}

// message builds the receipt's message in buffer's memory.
func (t receipt) message(buffer []byte) []byte {
	return appendUint(appendUint(wire.Receipt.Begin(buffer), t.below), t.bytes)
}
