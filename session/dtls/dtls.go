// Package dtls supplies the "dtls" path: DTLS 1.2 with ECDHE-PSK and
// ChaCha20-Poly1305, for operators who want a standard record layer. Put a
// [Carrier] in the options of both ends, and dial with session.DTLS.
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

// DefaultHandshakeTimeout is the value of a zero [Carrier].HandshakeTimeout.
const DefaultHandshakeTimeout = 5 * time.Second

// A Carrier carries connections over DTLS. The zero value is ready to use, for
// any number of clients and servers.
type Carrier struct {
	// HandshakeTimeout is how long one handshake may take. Then its state is
	// freed, and the client starts another.
	HandshakeTimeout time.Duration
}

// Path returns session.DTLS.
func (Carrier) Path() session.Path { return session.DTLS }

// Open implements session.Carrier.
func (c Carrier) Open(link *session.CarrierLink) (session.CarrierConn, error) {
	if c.HandshakeTimeout < 0 {
		return nil, fmt.Errorf("dtls: HandshakeTimeout is %v; it must not be negative", c.HandshakeTimeout)
	}
	return newConn(link, cmp.Or(c.HandshakeTimeout, DefaultHandshakeTimeout)), nil
}
