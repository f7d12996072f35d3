// Package extension is what our own carriers need from package session beyond
// session.Carrier. Session looks for these interfaces on each carrier and on
// what it opens. The rules for a session.CarrierConn's methods apply to theirs.
package extension

import (
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/udp"
)

// A Tunneler is a session.CarrierConn whose own packets travel inside the
// session's. They roam with the connection, and are authenticated before the
// other end's carrier sees them.
type Tunneler interface {
	// Attach is the first call. The function tunnel sends a packet, or drops one
	// that is too large. It takes the connection's lock and keeps no memory.
	Attach(tunnel func(packet []byte))
	// Tunneled handles what the other end gave to its tunnel.
	Tunneled(packet []byte)
	// Rekey supplies a secret that only the two ends know, and the time after
	// which nothing derived from it may be used. It is called after Attach, and at
	// each renewal; the server's call comes first.
	Rekey(gen auth.Generation, secret auth.Secret, expires time.Time)
}

// A PortSharer is a session.Carrier whose protocol needs a server's UDP port for
// bare datagrams of its own.
type PortSharer interface {
	// SharePort is called once, as the server starts. The function write sends a
	// datagram from the port, and is safe for concurrent use.
	SharePort(addr netip.AddrPort, write func(udp.Packet)) (PortGuest, error)
}

// A PortGuest shares a server's UDP port.
type PortGuest interface {
	// Offer is shown each datagram that is not the session's, and reports whether
	// it took it.
	Offer(packet udp.Packet) bool
	// Close is called when the server has stopped.
	Close()
}

// A MeshCarrier is a session.Carrier that can also join two clients, for those
// such as browsers that have no UDP socket. The mesh's sealed packets travel
// inside. Its two helpers are aliases so that the relay's tests, which cannot
// import this package, can supply one that runs on virtual time.
type MeshCarrier interface {
	// OpenMesh starts to join this client to another.
	OpenMesh(link MeshLink) MeshConn
}

// A MeshConn carries one link of a mesh.
type MeshConn = interface {
	// Send sends a datagram, or drops it.
	Send(datagram []byte)
	// Signal handles what the other end gave to its link's Signal, less any
	// candidates that the server did not believe.
	Signal(data []byte, candidates []netip.AddrPort)
	// Close starts to release everything.
	Close()
}

// A MeshLink is a carrier's way into one link of a mesh. Except for Side, its
// methods take the connection's lock, and do nothing once the link has ended.
type MeshLink = interface {
	// Side returns auth.Client at the end that should go first.
	Side() auth.Side
	// STUNServer returns the host and port at which the server answers STUN.
	STUNServer() string
	// Candidates returns the mesh's own, whose IP addresses are the only ones of
	// the machine that a carrier should reveal.
	Candidates() []netip.AddrPort
	// Signal queues a signal in place of any unread one, and keeps its arguments.
	Signal(data []byte, candidates []netip.AddrPort)
	// Deliver hands over, and overwrites, a datagram that the other end sent.
	Deliver(datagram []byte)
}
