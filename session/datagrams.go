package session

import (
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

// stunPerSecond caps a server's answers, since nothing proves a request's
// source. It is two for each mesh of a server at its default limit.
const stunPerSecond = 20_000

// Receive handles datagrams, whose memory it overwrites but does not keep. Each
// group answers once, after all of them.
func (e *Endpoint) Receive(now time.Time, packets []udp.Packet) { e.shards[0].receive(now, packets) }

func (s *shard) receive(now time.Time, packets []udp.Packet) {
	defer s.worked(now)
	e, b := s.e, s.beginBatch()
	defer b.finish(now)
	e.counters.in.add(packets)
	for _, packet := range packets {
		if h, ok := wire.ParseConnHeader(packet.Data); ok {
			e.receiveForConn(b, now, h, packet)
		} else {
			e.receiveOther(b, now, packet)
		}
	}
}

// write sends datagrams at once.
func (s *shard) write(packets []udp.Packet) {
	s.e.counters.out.add(packets)
	s.driver.WriteDatagrams(packets)
}

func (e *Endpoint) receiveForConn(b *batch, now time.Time, h wire.Header, packet udp.Packet) {
	p := b.shard.lookup(h.ID)
	if p == nil {
		e.counters.drop(dropUnknown)
		return
	}
	b.visit(now, p.group, func(now time.Time) {
		p.receivePacket(now, h, packet.Data, route.Address{Remote: packet.Remote, Local: packet.Local})
	})
}

// receiveOther finds a use for a datagram that is no connection's, or counts it as dropped.
func (e *Endpoint) receiveOther(b *batch, now time.Time, packet udp.Packet) {
	var taken bool
	if e.side == auth.Client {
		taken = e.offerToMesh(b, now, packet)
	} else if !wire.IsPacket(packet.Data) {
		taken = e.offerToGuests(packet) || e.answerSTUN(b, now, packet)
	}
	if taken {
		return
	}
	if len(packet.Data) > wire.MaxDatagram {
		e.counters.drop(dropOversized)
	} else {
		e.counters.drop(dropMalformed)
	}
}

// answerSTUN reports whether the datagram was a plain binding request.
func (e *Endpoint) answerSTUN(b *batch, now time.Time, packet udp.Packet) bool {
	request, ok := wire.ParseSTUNRequest(packet.Data)
	if !ok {
		return false
	}
	if !e.stunAnswers.AllowN(now, 1) {
		e.counters.drop(dropLimited)
		return true
	}
	answer := wire.STUNAnswer{ID: request.ID, Mapped: packet.Remote}
	b.send(answer.Append(b.buffer()[:0]), route.Address{Remote: packet.Remote, Local: packet.Local})
	return true
}

// offerToMesh reports whether the client has a mesh, and the datagram was for that.
func (e *Endpoint) offerToMesh(b *batch, now time.Time, packet udp.Packet) bool {
	m := e.mesh.Load()
	if m == nil {
		return false
	}
	group := m.conn.p.group
	if answer, ok := wire.ParseSTUNAnswer(packet.Data); ok {
		b.visit(now, group, func(now time.Time) { m.core.ReceiveSTUN(now, packet.Remote, answer) })
		return true
	}
	h, ok := wire.ParseMeshHeader(packet.Data)
	if !ok {
		return false
	}
	b.visit(now, group, func(now time.Time) {
		if err := m.core.Receive(now, h, packet.Data, packet.Remote); err != nil {
			e.counters.drop(reasonFor(err))
		}
	})
	return true
}
