// Package transport puts Stepwire and its peers behind one small interface, each with the settings
// that suit it best, so that a benchmark treats them all alike. Start with [Named].
package transport

import (
	"context"
	"net/netip"
	"sync"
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

// A BulkConn can also send a message of any size, at the same time as Send and on a channel of its own.
// The server's end of a Stepwire connection is one.
type BulkConn interface {
	SendBulk(msg []byte) error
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
