// Package dtls supplies the "dtls" path: DTLS 1.2 with ECDHE-PSK and
// ChaCha20-Poly1305, for operators who want a standard record layer. Put the
// result of [New] in the Carriers of both ends, and dial with session.DTLS.
//
// The pre-shared key comes from the login, and each renewal of the connection's
// keys brings a new handshake. Records travel on the session's own UDP port,
// inside its authenticated packets, so they follow a client that roams and
// nothing from a stranger reaches the DTLS code.
//
// The path runs on real time and goroutines, and so not on package simnet.
package dtls

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/session"
)

const defaultHandshakeTimeout = 5 * time.Second

// Options configure a carrier. The zero value is a good default.
type Options struct {
	// HandshakeTimeout is how long one handshake may take. Then its state is
	// freed, and the client starts another. Zero means 5 s.
	HandshakeTimeout time.Duration
}

// New returns a carrier for any number of clients and servers.
func New(opts Options) session.Carrier { return carrier(opts) }

type carrier Options

func (carrier) Path() session.Path { return session.DTLS }

func (c carrier) Open(link *session.CarrierLink) (session.CarrierConn, error) {
	if c.HandshakeTimeout < 0 {
		return nil, fmt.Errorf("dtls: HandshakeTimeout is %v; it must not be negative", c.HandshakeTimeout)
	}
	return newConn(link, cmp.Or(c.HandshakeTimeout, defaultHandshakeTimeout)), nil
}
