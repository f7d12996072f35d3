package dtls

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	pion "github.com/pion/dtls/v3"
	"github.com/pion/dtls/v3/pkg/crypto/elliptic"
	"github.com/pion/logging"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/virtual"
	"github.com/stepwire/stepwire/udp"
)

const (
	// flightInterval is short and never backs off: the game is already running on
	// the WebSocket, and a flight is one small datagram.
	flightInterval = 200 * time.Millisecond
	// handshakeMTU keeps a flight within the smallest datagram that a path takes.
	handshakeMTU = 480
	replayWindow = 1024
	maxRecord    = 1500
)

// A label goes before the records in each tunnelled packet, and names their
// association.
type label struct {
	generation byte // of the pre-shared key
	number     byte // counts the client's handshakes
}

const labelSize = 2

// An association is one handshake and the records under its keys. It ends when
// its pre-shared key does.
type association struct {
	label   label
	packets *virtual.Conn
	dtls    *pion.Conn // set by run, before the association is promoted
	cancel  context.CancelFunc
}

func newAssociation(c *conn, l label, k key) *association {
	ctx, cancel := context.WithDeadline(c.ctx, k.expires)
	a := &association{label: l, cancel: cancel}
	a.packets = virtual.NewConn(netip.AddrPort{}, func(p udp.Packet) {
		// Both ends know when a key dies, so not even an alert is sent afterwards.
		if ctx.Err() == nil {
			c.tunnel(append([]byte{l.generation, l.number}, p.Data...))
		}
	}, queueLength)
	go func() {
		defer c.forget(a)
		defer cancel()
		a.run(ctx, c, k.secret)
	}()
	return a
}

func (a *association) stop() {
	if a != nil {
		a.cancel()
	}
}

// run returns when the association is of no more use. It has no error to report:
// the session sees unanswered probes, and says that it is using the WebSocket.
func (a *association) run(ctx context.Context, c *conn, secret auth.Secret) {
	opened, err := open(c.side, a.packets, secret)
	if err != nil {
		return
	}
	a.dtls = opened
	defer a.dtls.Close()
	deadline, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if a.dtls.HandshakeContext(deadline) != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { a.dtls.Close() })()

	// A client that has finished knows that the server has. The server knows
	// only once a record arrives, since its last flight may be lost.
	if c.side == auth.Client {
		c.promote(a)
	}
	buf := make([]byte, maxRecord)
	for ctx.Err() == nil {
		n, err := a.dtls.Read(buf)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			c.promote(a)
			c.link.Deliver(buf[:n])
		}
	}
}

func open(side auth.Side, packets net.PacketConn, secret auth.Secret) (*pion.Conn, error) {
	shared := []pion.Option{
		pion.WithPSK(func([]byte) ([]byte, error) { return secret[:], nil }),
		pion.WithPSKIdentityHint([]byte("stepwire")),
		pion.WithCipherSuites(pion.TLS_ECDHE_PSK_WITH_CHACHA20_POLY1305_SHA256),
		pion.WithEllipticCurves(elliptic.X25519, elliptic.P256),
		pion.WithExtendedMasterSecret(pion.RequireExtendedMasterSecret),
		pion.WithFlightInterval(flightInterval),
		pion.WithDisableRetransmitBackoff(true),
		pion.WithMTU(handshakeMTU),
		pion.WithReplayProtectionWindow(replayWindow),
		pion.WithLoggerFactory(&logging.DefaultLoggerFactory{Writer: io.Discard}),
	}
	var client []pion.ClientOption
	// The session has authenticated each packet and limits what goes to an
	// unproven address, so a cookie exchange would only add a round trip.
	server := []pion.ServerOption{pion.WithInsecureSkipVerifyHello(true)}
	for _, option := range shared {
		client = append(client, option)
		server = append(server, option)
	}
	if side == auth.Client {
		return pion.ClientWithOptions(packets, &net.UDPAddr{}, client...)
	}
	return pion.ServerWithOptions(packets, &net.UDPAddr{}, server...)
}
