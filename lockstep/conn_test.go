package lockstep_test

import (
	"bytes"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
	"github.com/stepwire/stepwire/udp/netsim"
)

// likeAck repeats a lost message for three ticks, and then resends it until it
// gets through.
var likeAck = netmodel.Model{Repeats: []time.Duration{tick60, tick60, tick60, 120 * ms}}

// A conn is one connection between a participant and a Sequencer.
type conn struct {
	up, down lane
	member   *lockstep.Member
}

// A tamperer may change or replace a message, or drop it by returning nil.
type tamperer func(channel uint8, msg []byte) []byte

// A lane is one direction of a conn, with a tap for tests.
type lane struct {
	*netmodel.Lane
	tamper        tamperer
	full          bool // it refuses all
	chunksRefused bool

	// The ordered control messages. Each injected one shifts the numbers of the
	// sender's later ones.
	stream        uint32
	number, shift int64

	dirty                   bool
	flushes, bytes, largest int
}

func (w *world) newLane(profile netsim.Profile, dir netsim.Direction, deliver func(uint8, []byte)) lane {
	return lane{Lane: netmodel.NewLane(likeAck, w.Clock, netsim.NewLink(profile, dir, w.seed), deliver)}
}

func (l *lane) Send(channel uint8, msg []byte) error { return l.pass(l.Lane.Send, channel, msg) }

func (l *lane) SendUnreliable(channel uint8, msg []byte) error {
	l.largest = max(l.largest, len(msg))
	return l.pass(l.Lane.SendUnreliable, channel, msg)
}

func (l *lane) pass(send func(uint8, []byte) error, channel uint8, msg []byte) error {
	if l.full || l.chunksRefused && channel == wire.ChannelSnapshots {
		return lockstep.ErrBacklog
	}
	l.dirty = true
	l.bytes += len(msg)
	msg = bytes.Clone(msg)
	if e, ok := ordered(channel, msg); ok {
		if e.Stream != l.stream {
			l.stream, l.shift = e.Stream, 0
		}
		l.number = e.Number + l.shift
		msg = wire.AppendControl(nil, l.stream, l.number, e)
	}
	if l.tamper != nil {
		msg = l.tamper(channel, msg)
	}
	if msg == nil {
		return nil
	}
	return send(channel, msg)
}

func (l *lane) Flush() {
	if l.dirty {
		l.flushes++
	}
	l.dirty = false
	l.Lane.Flush()
}

// skip leaves out a number in the sender's stream, and returns it.
func (l *lane) skip() int64 {
	l.shift++
	l.number++
	return l.number
}

// inject puts m into the sender's stream, as a modified program would.
func (l *lane) inject(m wire.Message) {
	_ = l.Lane.Send(wire.ChannelControl, wire.AppendControl(nil, l.stream, l.skip(), m)) // a Lane takes all
}

// ordered parses msg if it is a numbered control message.
func ordered(channel uint8, msg []byte) (wire.Envelope, bool) {
	e, ok := wire.ParseEnvelope(msg)
	return e, ok && channel == wire.ChannelControl && e.Number != wire.Unordered
}

// rewrite replaces each ordered message of one kind.
func rewrite(kind wire.Kind, change func(body *codec.Reader) wire.Message) tamperer {
	return func(channel uint8, msg []byte) []byte {
		e, ok := ordered(channel, msg)
		if !ok || e.Type != kind {
			return msg
		}
		body := codec.NewReader(e.Body)
		return wire.AppendControl(nil, e.Stream, e.Number, change(&body))
	}
}

// records splits a run of the room's records.
func (w *world) records(run wire.Run) (records []wire.Sealed) {
	scratch := wire.NewRecord(&w.layout)
	require.True(w.t, run.Each(&scratch, &w.layout, func(_ wire.Turn, sealed wire.Sealed) bool {
		records = append(records, slices.Clone(sealed))
		return true
	}))
	return records
}

// rewriteHeld changes the records that a Session reports for a rebuild.
func (w *world) rewriteHeld(change func(first wire.Turn, records []wire.Sealed) []wire.Sealed) tamperer {
	return rewrite(wire.KindHeldFrames, func(body *codec.Reader) wire.Message {
		run := wire.ParseRun(body)
		run.Records = slices.Concat(change(run.First, w.records(run))...)
		return wire.HeldFrames{Run: run}
	})
}

// A puppet is a member with no Session and no delay, whose messages a test writes.
type puppet struct {
	transcript // of what it is sent

	q      *lockstep.Sequencer
	now    time.Time
	member *lockstep.Member
	stream uint32
	sent   int64
}

// newPuppet attaches a member and says hello.
func newPuppet(t require.TestingT, q *lockstep.Sequencer, now time.Time, a lockstep.Attachment) *puppet {
	p := &puppet{q: q, now: now}
	var err error
	p.member, err = q.Attach(now, &p.transcript, a)
	require.NoError(t, err)
	q.Advance(now)
	greeting, _ := wire.ParseEnvelope(p.transcript[wire.ChannelControl][0])
	p.stream = greeting.Stream
	p.send(wire.Hello{Version: wire.Version})
	return p
}

func (p *puppet) send(m wire.Message) {
	p.sent++
	p.q.Receive(p.now, p.member, wire.ChannelControl, wire.AppendControl(nil, p.stream, p.sent, m))
	p.q.Advance(p.now)
}
