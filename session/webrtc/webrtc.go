// Package webrtc supplies the "webrtc" path: an unordered data channel without
// retransmits, which is the nearest that a browser comes to UDP. Put a [Carrier]
// in the options of both ends. A browser's auto path then uses it, and a native
// client may ask for session.WebRTC.
//
// The server is an ICE-lite agent on the session's own UDP port, and the two
// ends signal over the control channel, so no STUN or TURN server is involved.
// Until the channel opens, and whenever it fails, messages use the WebSocket.
//
// The carrier also joins the clients of a session.Mesh, which gives a browser its
// direct paths. The server's own port is then their STUN server.
//
// The path runs on real time and goroutines, and so not on package simnet.
package webrtc

import (
	"errors"
	"net/netip"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
)

// A Carrier carries connections over WebRTC. The zero value is ready to use, for
// any number of clients or for one server.
type Carrier struct {
	// Public lists a server's UDP addresses, as clients reach them. They are
	// offered to a browser whose URL names the server, since a page cannot look a
	// name up. By default they are the machine's own, which is wrong behind a NAT.
	// Port 0 means the port that the server listens on.
	Public []netip.AddrPort

	port *port // nil on a client
}

// Path returns session.WebRTC.
func (*Carrier) Path() session.Path { return session.WebRTC }

// Open implements session.Carrier.
func (c *Carrier) Open(link *session.CarrierLink) (session.CarrierConn, error) {
	conn := pathConn{newConn(link.Deliver), link}
	switch {
	case link.Side() == auth.Client:
		conn.start(func() { conn.dial(minPatience, maxPatience, conn.offer) })
	case c.port != nil:
		conn.start(func() { conn.serve(offerGap, func(offer signal) error { return conn.answer(c.port, offer) }) })
	default:
		return nil, errors.New("webrtc: the server's port is not shared")
	}
	return conn, nil
}
