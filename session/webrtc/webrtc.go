// Package webrtc supplies the "webrtc" path: an unordered data channel without
// retransmits, which is the nearest that a browser comes to UDP. Put the result
// of [New] in the Carriers of both ends. A browser's auto path then uses it, and
// a native client may ask for session.WebRTC.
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
	"slices"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/internal/extension"
)

// Options configure a carrier. The zero value is a good default.
type Options struct {
	// Public lists a server's UDP addresses, as clients reach them. They are
	// offered to a browser whose URL names the server, since a page cannot look a
	// name up. By default they are the machine's own, which is wrong behind a NAT.
	// Port 0 means the port that the server listens on.
	Public []netip.AddrPort
}

// New returns a carrier for any number of clients, or for one server.
func New(opts Options) session.Carrier { return &carrier{public: slices.Clone(opts.Public)} }

type carrier struct {
	public []netip.AddrPort
	port   *port // nil on a client
}

var _ extension.MeshCarrier = (*carrier)(nil)

func (*carrier) Path() session.Path { return session.WebRTC }

func (c *carrier) Open(link *session.CarrierLink) (session.CarrierConn, error) {
	conn := pathConn{newConn(link.Deliver), link}
	switch {
	case link.Side() == auth.Client:
		conn.start(func() { conn.dial(minTimeout, maxTimeout, conn.offer) })
	case c.port != nil:
		conn.start(func() { conn.serve(offerGap, func(offer signal) error { return conn.answer(c.port, offer) }) })
	default:
		return nil, errors.New("webrtc: the server's port is not shared")
	}
	return conn, nil
}
