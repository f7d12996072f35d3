package session

import (
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// A Path is a way for messages to travel. All but [UDP] use the WebSocket
// whenever their datagrams do not get through.
type Path string

// The paths. The empty path means [Auto].
const (
	// Auto starts on the WebSocket, and uses UDP while UDP works.
	Auto Path = "auto"
	// UDP sends every message by UDP, or holds it.
	UDP Path = "udp"
	// WebSocket sends every message over the control channel.
	WebSocket Path = "websocket"
	// Hybrid sends unreliable messages by UDP, and reliable ones by WebSocket.
	Hybrid Path = "hybrid"
	// DTLS is UDP inside DTLS 1.2. Both ends need the carrier from session/dtls.
	DTLS Path = "dtls"
	// WebRTC is a data channel. Both ends need the carrier from session/webrtc.
	WebRTC Path = "webrtc"
	// NoPath cannot be asked for. It is reported while nothing gets through.
	NoPath Path = "none"
)

// UnmarshalText reads the name of one of the paths above, as in a flag.
func (p *Path) UnmarshalText(text []byte) error {
	switch path := Path(text); path {
	case "", Auto, UDP, WebSocket, Hybrid, DTLS, WebRTC:
		*p = path
		return nil
	}
	return fmt.Errorf("unknown path %q: use auto, udp, websocket, hybrid, dtls or webrtc", text)
}

// needsCarrier reports whether the path is other than the four built in.
func (p Path) needsCarrier() bool {
	return p != Auto && p != UDP && p != WebSocket && p != Hybrid
}

func (p Path) policy() route.Policy {
	switch p {
	case UDP:
		return route.DatagramsOnly
	case WebSocket:
		return route.WebSocketOnly
	case Hybrid:
		return route.Hybrid
	}
	return route.PreferDatagrams
}

// inUse returns the path to report for a connection that asked for p, and on
// which that route works.
func (p Path) inUse(working ack.Route) Path {
	switch {
	case working == ack.Hybrid:
		return Hybrid
	case working == ack.Stream:
		return WebSocket
	case working != ack.Datagrams:
		return NoPath
	case p.needsCarrier():
		return p
	}
	return UDP
}

// features returns the optional parts of the protocol that this version has for the path.
func (p Path) features() []string {
	if p == UDP || p == WebSocket {
		return nil // these keep to one lane
	}
	return []string{wire.FeatureBackup}
}

// agree returns those of the features that the other end has named too.
func (p Path) agree(theirs []string) []string {
	return slices.DeleteFunc(p.features(), func(f string) bool { return !slices.Contains(theirs, f) })
}
