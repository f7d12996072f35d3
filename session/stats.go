package session

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/mesh"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/udp"
)

// Stats are the figures of one connection.
type Stats struct {
	// RTT, Jitter, LossIn, LossOut, BytesSent, QueuedBytes and more.
	ack.Stats
	// Path is the one in use: never [Auto], and [NoPath] during an outage.
	Path Path
	// Silence is the time since the other end was last heard. An idle connection
	// hears it four times a second by datagram, or once a second by WebSocket.
	Silence time.Duration
	// Resumes counts the control channels that replaced a lost one.
	Resumes int
	// MaxDatagram is the size of the largest datagram now.
	MaxDatagram int
	// Shed counts unreliable messages dropped because a [Conn] was not read.
	Shed uint64
	// TCPCongestion is the congestion control with which this end sends on the
	// WebSocket. Anything but "bbr" is slow under loss. It is empty except on Linux.
	TCPCongestion string
}

// Stats returns the connection's figures.
func (p *Peer) Stats() Stats {
	s := Stats{Path: p.path, Resumes: p.control.resumes, MaxDatagram: p.sizer.Size(), TCPCongestion: p.e.tcpCongestion()}
	if p.ack == nil {
		return s
	}
	s.Stats = p.ack.Stats()
	s.Silence = p.group.now.Sub(p.heard)
	if s.RTT == 0 { // no message has been sent on this route, but pings have
		s.RTT = p.prober.RTT()
		if p.prober.Health() != route.Healthy && p.control.state == controlOpen {
			s.RTT = p.control.lane.RTT()
		}
	}
	if in, ok := p.group.sink.(*inbox); ok {
		s.Shed = in.shed
	}
	return s
}

// Throughput returns Stats().AvailableRate, and the total size of all the messages that have
// been accepted for sending. From the two, one part of a program can work out how much of
// the link the other parts leave to it.
func (p *Peer) Throughput() (available int, accepted uint64) {
	if p.ack == nil {
		return 0, 0
	}
	return p.ack.Stats().AvailableRate, p.accepted
}

// ListenerStats are the figures of a server since it started.
type ListenerStats struct {
	// Conns counts the present connections by the path that they use.
	Conns map[Path]int
	// Logins and Resumes count those that succeeded.
	Logins, Resumes uint64
	// Refusals counts the others. Codes past the first 64 count as [ErrRefused].
	Refusals map[Code]uint64
	// Datagrams and their payload bytes, dropped ones included.
	PacketsIn, PacketsOut, BytesIn, BytesOut uint64
	Drops                                    Drops
	// SocketErrors counts reads and writes that failed; serving went on.
	SocketErrors uint64
	// Buffers are the UDP socket's, as the system granted them.
	Buffers udp.Buffers
	// TCPCongestion is as in [Stats].
	TCPCongestion string
}

// Drops counts the datagrams that were ignored, by reason.
type Drops struct {
	Malformed uint64 // empty, cut short or not ours
	Oversized uint64
	Unknown   uint64 // for no connection
	Forged    uint64
	Replayed  uint64 // duplicates made by the network count here too
	Expired   uint64 // sealed with a key that is not live
	Limited   uint64 // over the connection's rate limit
}

// Stats returns the server's figures. It visits every connection, so it must
// not be called from a handler.
func (l *Listener) Stats() ListenerStats {
	c := &l.e.counters
	s := ListenerStats{
		Conns: map[Path]int{}, Logins: c.logins.Load(), Resumes: c.resumes.Load(), TCPCongestion: l.e.tcpCongestion(),
		PacketsIn: c.in.packets.Load(), PacketsOut: c.out.packets.Load(), BytesIn: c.in.bytes.Load(), BytesOut: c.out.bytes.Load(),
		Drops: Drops{
			Malformed: c.drops[dropMalformed].Load(), Oversized: c.drops[dropOversized].Load(),
			Unknown: c.drops[dropUnknown].Load(), Forged: c.drops[dropForged].Load(),
			Replayed: c.drops[dropReplayed].Load(), Expired: c.drops[dropExpired].Load(),
			Limited: c.drops[dropLimited].Load(),
		},
	}
	l.e.everyPeer(func(p *Peer) { s.Conns[p.path]++ })
	if d, ok := l.e.driver.(*sockets); ok {
		for _, shard := range d.shards {
			socket := shard.socket.Load()
			errs := socket.Stats()
			s.SocketErrors += errs.ReadErrors + errs.WriteErrors
			s.Buffers = socket.Buffers()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Refusals = maps.Clone(c.refusals)
	return s
}

type dropReason uint8

const (
	dropMalformed dropReason = iota
	dropOversized
	dropUnknown
	dropForged
	dropReplayed
	dropExpired
	dropLimited
	dropReasons
)

// reasonFor classifies an error from opening a packet, or from a mesh.
func reasonFor(err error) dropReason {
	switch {
	case errors.Is(err, auth.ErrReplayed):
		return dropReplayed
	case errors.Is(err, auth.ErrNoLiveKey):
		return dropExpired
	case errors.Is(err, mesh.ErrUnknownSender):
		return dropUnknown
	case errors.Is(err, mesh.ErrInboxFull):
		return dropLimited
	}
	return dropForged
}

const maxRefusalCodes = 64

// counters are an endpoint's. They are safe for concurrent use.
type counters struct {
	in, out         traffic
	logins, resumes atomic.Uint64
	drops           [dropReasons]atomic.Uint64

	mu       sync.Mutex
	refusals map[Code]uint64
}

// traffic counts the datagrams of one direction.
type traffic struct{ packets, bytes atomic.Uint64 }

func (t *traffic) add(packets []udp.Packet) {
	var bytes int
	for i := range packets {
		bytes += len(packets[i].Data)
	}
	t.packets.Add(uint64(len(packets)))
	t.bytes.Add(uint64(bytes))
}

func (c *counters) drop(reason dropReason) { c.drops[reason].Add(1) }

func (c *counters) refused(code Code) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusals == nil {
		c.refusals = map[Code]uint64{}
	}
	if c.refusals[code] == 0 && len(c.refusals) >= maxRefusalCodes {
		code = ErrRefused
	}
	c.refusals[code]++
}
