package ack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A modelEnd is a Conn beside a naive account of what it has sent, and a network
// in which the test decides the fate of every packet and record.
type modelEnd struct {
	*Conn
	t    *rapid.T
	peer *modelEnd

	sent     []Message // a message begins with its index here
	arrived  map[int]bool
	ordered  map[uint8][]int // not yet delivered
	newest   map[uint8]int
	held     []int
	holding  bool
	packets  []modelPacket
	records  [][]byte
	limit    int
	streamUp bool
}

type modelPacket struct {
	pn      PacketNumber
	payload []byte
}

// Deliver checks a message against what the peer sent.
func (e *modelEnd) Deliver(m Message) bool {
	from, i := e.peer, int(binary.BigEndian.Uint16(m.Data))
	want := from.sent[i]
	if want.Channel != m.Channel || want.Delivery != m.Delivery || !bytes.Equal(want.Data, m.Data) {
		e.t.Fatalf("message %d was changed on the way", i)
	}
	if from.arrived[i] {
		e.t.Fatalf("message %d arrived twice", i)
	}
	from.arrived[i] = true
	switch m.Delivery {
	case Ordered:
		if next := from.ordered[m.Channel][0]; next != i {
			e.t.Fatalf("message %d arrived before %d", i, next)
		}
		from.ordered[m.Channel] = from.ordered[m.Channel][1:]
	case Newest:
		if i < from.newest[m.Channel] {
			e.t.Fatalf("message %d arrived after a newer one", i)
		}
		from.newest[m.Channel] = i
	case Reliable, Unreliable:
	}
	if e.holding && m.Delivery.reliable() {
		e.held = append(e.held, len(m.Data))
	}
	return e.holding
}

func (e *modelEnd) send(now time.Time, m Message, size int) error {
	m.Data = bytes.Repeat([]byte{byte(size), byte(len(e.sent) / 4), 7}, size)[:size]
	binary.BigEndian.PutUint16(m.Data, uint16(len(e.sent)))
	err := e.Send(now, m)
	if err == nil {
		if m.Delivery == Ordered {
			e.ordered[m.Channel] = append(e.ordered[m.Channel], len(e.sent))
		}
		e.sent = append(e.sent, m)
	} else if !errors.Is(err, ErrBackPressure) {
		e.t.Fatalf("Send: %v", err)
	}
	return err
}

func (e *modelEnd) pump(now time.Time) {
	space := make([]byte, e.limit)
	for pn, n := e.NextPacket(now, space); n > 0; pn, n = e.NextPacket(now, space) {
		e.packets = append(e.packets, modelPacket{pn, slices.Clone(space[:n])})
	}
	for e.streamUp {
		n := e.NextRecord(now, space)
		if n == 0 {
			break
		}
		e.records = append(e.records, slices.Clone(space[:n]))
	}
	if at := e.Deadline(); !at.IsZero() && !at.After(now) {
		e.t.Fatalf("the deadline has passed")
	}
}

func (e *modelEnd) passPacket(now time.Time, p modelPacket) {
	if err := e.peer.ReceivePacket(now, p.pn, p.payload, e.peer); err != nil {
		e.t.Fatalf("ReceivePacket: %v", err)
	}
}

func (e *modelEnd) passRecords(now time.Time, n int) {
	for _, record := range e.records[:n] {
		if err := e.peer.ReceiveRecord(now, record, e.peer); err != nil {
			e.t.Fatalf("ReceiveRecord: %v", err)
		}
	}
	e.records = e.records[n:]
}

func (e *modelEnd) read() {
	for _, size := range e.held {
		e.Release(size)
	}
	e.held = nil
}

type model struct {
	now    time.Time
	ends   [2]*modelEnd
	limits Limits
}

func newModel(t *rapid.T) *model {
	m := &model{now: time.Unix(0, 0), limits: Limits{
		MaxMessage: 9000, Messages: rapid.SampledFrom([]int{1, 8, 1000}).Draw(t, "credit"),
	}}
	cfg := Config{Backup: true, Local: m.limits, Peer: m.limits, Redundancy: rapid.SampledFrom([]Redundancy{
		{}, {Mode: Fixed}, {Mode: Fixed, Repeats: 4, Echoes: 2},
	}).Draw(t, "redundancy")}
	start := rapid.SampledFrom([]uint64{0, 250, 1<<16 - 9, 1<<32 - 9}).Draw(t, "start")
	for i := range m.ends {
		m.ends[i] = &modelEnd{
			Conn: New(m.now, cfg), t: t, limit: fullPayload, streamUp: true,
			arrived: map[int]bool{}, ordered: map[uint8][]int{}, newest: map[uint8]int{},
		}
		m.ends[i].SetRoute(m.now, Datagrams)
		m.ends[i].startAt(start)
	}
	m.ends[0].peer, m.ends[1].peer = m.ends[1], m.ends[0]
	return m
}

// startAt makes a new Conn look as if n packets and messages had gone each way.
func (c *Conn) startAt(n uint64) {
	if n == 0 {
		return
	}
	f, h := &c.flight, &c.history
	f.first, f.judged, f.ackedEnd, f.idEnd, c.out.nextID = n, n, n, n, n
	h.end, h.confirmed, h.floor, h.landmarks = n, n, n, landmarks{idEnd: n, largest: n - 1}
	c.in.idEnd = n
}

func (m *model) step(t *rapid.T) {
	e := m.ends[rapid.IntRange(0, 1).Draw(t, "end")]
	switch rapid.SampledFrom([]string{
		"send", "send", "send", "pass", "pass", "pass", "wait", "wait", "records", "read", "limit", "route", "break",
	}).Draw(t, "action") {
	case "send":
		m.sendSome(t, e)
	case "pass":
		m.passSome(t, e)
	case "wait":
		m.now = m.now.Add(rapid.SampledFrom([]time.Duration{ms, 4 * ms, tick, 90 * ms, time.Second}).Draw(t, "wait"))
	case "records":
		e.passRecords(m.now, rapid.IntRange(0, len(e.records)).Draw(t, "records"))
	case "read":
		e.read()
		e.holding = rapid.Bool().Draw(t, "holding")
	case "limit":
		e.limit = rapid.IntRange(MinPayload, fullPayload).Draw(t, "limit")
	case "route":
		if r := Route(rapid.IntRange(0, 4).Draw(t, "route")); r <= Hybrid {
			e.SetRoute(m.now, r)
		} else {
			e.PathChanged(m.now)
		}
	case "break":
		for _, e := range m.ends {
			e.records, e.streamUp = nil, rapid.Bool().Draw(t, "streamUp")
			e.StreamBroke(m.now)
		}
	}
	for _, e := range m.ends {
		e.pump(m.now)
	}
}

func (m *model) sendSome(t *rapid.T, e *modelEnd) {
	msg := Message{
		Channel:  rapid.SampledFrom([]uint8{0, 1, 15, 16, 255}).Draw(t, "channel"),
		Delivery: Delivery(rapid.IntRange(0, 3).Draw(t, "delivery")),
	}
	size := rapid.SampledFrom([]int{2, 16, 200, 1024, 1025, 9000}).Draw(t, "size")
	if !msg.Delivery.reliable() {
		size = min(size, MaxUnreliable)
	}
	for range rapid.SampledFrom([]int{1, 1, 3, 1 + 2400/size%150}).Draw(t, "count") {
		_ = e.send(m.now, msg, size)
	}
	if rapid.IntRange(0, 3).Draw(t, "flush") < 3 {
		e.Flush(m.now)
	}
}

func (m *model) passSome(t *rapid.T, e *modelEnd) {
	for n := rapid.IntRange(1, 8).Draw(t, "packets"); n > 0 && len(e.packets) > 0; n-- {
		i := rapid.IntRange(0, len(e.packets)-1).Draw(t, "which")
		fate := rapid.SampledFrom([]string{"arrive", "arrive", "lose", "duplicate"}).Draw(t, "fate")
		if fate != "lose" {
			e.passPacket(m.now, e.packets[i])
		}
		if fate != "duplicate" {
			e.packets = slices.Delete(e.packets, i, i+1)
		}
	}
}

// heal runs a perfect network until done, for at most two minutes.
func (m *model) heal(t *rapid.T, done func() bool) {
	for range 2 * 60 * 50 {
		for _, e := range m.ends {
			e.read()
			e.Flush(m.now)
			e.pump(m.now)
			for _, p := range e.packets {
				e.passPacket(m.now, p)
			}
			e.packets = nil
			e.passRecords(m.now, len(e.records))
		}
		if done() {
			return
		}
		m.now = m.now.Add(20 * ms)
	}
	t.Fatalf("no progress on a perfect network: %+v, %+v", m.ends[0].Stats(), m.ends[1].Stats())
}

func TestDeliveryMatchesTheModelWhateverTheNetworkDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		for range rapid.IntRange(1, 300).Draw(t, "steps") {
			m.step(t)
		}
		for _, e := range m.ends {
			e.SetRoute(m.now, Route(rapid.IntRange(1, 3).Draw(t, "last route")))
			e.streamUp, e.holding = true, false
		}
		// At rest nothing is queued, no timer is set, and no credit has leaked.
		m.heal(t, func() bool {
			return !slices.ContainsFunc(m.ends[:], func(e *modelEnd) bool {
				e.pump(m.now)
				return !e.Idle() || e.Stats().QueuedMessages > 0 || !e.Deadline().IsZero() || len(e.packets)+len(e.records) > 0
			})
		})
		for _, e := range m.ends {
			for i, msg := range e.sent {
				if msg.Delivery.reliable() && !e.arrived[i] {
					t.Fatalf("message %d never arrived", i)
				}
			}
			if s := e.Stats(); s.QueuedBytes != 0 || s.InFlight != 0 || e.in.grant.taken != (cost{}) || len(e.in.missing) != 0 {
				t.Fatalf("something is left over: %+v, credit %+v", s, e.in.grant)
			}
			for _, size := range []int{2, m.limits.MaxMessage, m.limits.MaxMessage} {
				if err := e.send(m.now, Message{}, size); err != nil {
					t.Fatalf("credit for %d bytes did not return: %v", size, err)
				}
			}
		}
	})
}
