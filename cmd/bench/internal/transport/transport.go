// Package transport puts Stepwire and its peers behind one small interface, each with the settings
// that suit it best, so that a benchmark treats them all alike. Start with [Named].
package transport

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/stepwire/stepwire/session"
)

// MaxMessage is the size of the largest message that every transport carries in one packet.
const MaxMessage = 1024

// A Handler is given each message as it arrives. It may be called from several goroutines at once,
// must not block or send, and must not keep msg.
type Handler func(from Conn, msg []byte)

// A Conn is one end of a connection.
type Conn interface {
	// Send starts msg on its way at once. It blocks while the transport pushes back, and does not
	// keep msg. Only one goroutine may send at a time.
	Send(msg []byte) error
}

// A Server is the listening side of a transport.
type Server interface {
	// Invite returns what a client needs in order to dial.
	Invite() Invite
	// Broadcast sends msg to every client that has been heard from, and returns how many took it.
	Broadcast(msg []byte) int
}

// An Invite lets a client reach a server and trust it.
type Invite struct {
	Port       uint16
	Credential []byte // a key, a certificate or a URL, as the transport needs
}

// A Transport makes servers and clients, which last until their context ends.
type Transport interface {
	// Listen serves on a free port of host, which may be the unspecified address.
	Listen(ctx context.Context, host netip.Addr, handle Handler) (Server, error)
	// Dial connects to the server that gave the invite.
	Dial(ctx context.Context, host netip.Addr, invite Invite, handle Handler) (Conn, error)
}

// A Name is how the command line and the results spell a transport.
type Name string

// The peers, and the bare loop. Stepwire's own transports are named after their paths.
const (
	WebSocketBBR   Name = "ws-bbr"
	WebSocketCubic Name = "ws-cubic"
	KCP            Name = "kcp"
	KCPWithFEC     Name = "kcp-fec"
	QUIC           Name = "quic"
	QUICDatagram   Name = "quic-datagram"
	Bare           Name = "bare"
)

// Default is Stepwire as it comes.
const Default Name = "auto"

// Ours lists Stepwire's paths.
var Ours = []Name{Default, "udp", "hybrid", "websocket", "dtls", "webrtc"}

// Peers lists the other transports that deliver every message.
var Peers = []Name{WebSocketBBR, WebSocketCubic, KCP, KCPWithFEC, QUIC}

// Unreliable lists the transports that never repair a loss. They are yardsticks for CPU.
var Unreliable = []Name{QUICDatagram, Bare}

// Weight says how many ordinary clients one of this transport's counts for when cells share a machine.
// It keeps the machine about as busy, and so as punctual, for one transport as for another.
func (n Name) Weight() int {
	if n == KCP || n == KCPWithFEC || n == Name(session.WebRTC) {
		return 2
	}
	return 1
}

// Named returns a transport for messages of exactly size bytes, or an error that lists the names.
func Named(name Name, size int) (Transport, error) {
	if slices.Contains(Ours, name) {
		return stepwire{name}, nil
	}
	switch name {
	case WebSocketBBR:
		return webSocket{congestion: "bbr"}, nil
	case WebSocketCubic:
		return webSocket{congestion: "cubic"}, nil
	case KCP:
		return kcpTransport{}, nil
	case KCPWithFEC:
		return kcpTransport{shards: 2}, nil
	case QUIC:
		return quicTransport{size: size}, nil
	case QUICDatagram:
		return quicTransport{datagrams: true}, nil
	case Bare:
		return bare{}, nil
	}
	return nil, fmt.Errorf("no transport is called %q: choose from %s", name, Join(slices.Concat(Ours, Peers, Unreliable)))
}

// Join lists names for people to read.
func Join(names []Name) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}

// A roster is a Server that broadcasts by sending to each connection in turn.
type roster struct {
	invite Invite

	mu    sync.Mutex
	conns []Conn
}

func (r *roster) Invite() Invite { return r.invite }

func (r *roster) add(c Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, c)
}

func (r *roster) Broadcast(msg []byte) (sent int) {
	r.mu.Lock()
	conns := r.conns
	r.mu.Unlock()
	for _, c := range conns {
		if c.Send(msg) == nil {
			sent++
		}
	}
	return sent
}

// closeWith closes c when ctx ends.
func closeWith(ctx context.Context, c interface{ Close() error }) {
	context.AfterFunc(ctx, func() { c.Close() })
}
