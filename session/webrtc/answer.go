//go:build !js

package webrtc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/stepwire/stepwire/session/webrtc/internal/sctp"
)

// A description is what a server needs of an offer, or says in its answer (RFC 8839 and RFC 8841).
type description struct {
	mid             string // names the only media section
	ufrag, password string // for ICE
	fingerprint     string // of the DTLS certificate
}

func fingerprintOf(certificate []byte) string {
	return "sha-256 " + strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate)), " ", ":")
}

// parseOffer reads no candidates. A server learns its client's address from the checks that arrive,
// so it cannot be aimed at a stranger.
func parseOffer(sdp string) (description, error) {
	var d description
	for _, line := range strings.FieldsFunc(sdp, func(r rune) bool { return r == '\r' || r == '\n' }) {
		switch name, value, _ := strings.Cut(line, ":"); name {
		case "a=mid":
			d.mid = value
		case "a=ice-ufrag":
			d.ufrag = value
		case "a=ice-pwd":
			d.password = value
		case "a=fingerprint":
			if strings.HasPrefix(strings.ToLower(value), "sha-256 ") {
				d.fingerprint = value
			}
		}
	}
	if d.mid == "" || d.ufrag == "" || d.password == "" || d.fingerprint == "" {
		return d, errors.New("webrtc: an offer needs a mid, ICE credentials and a SHA-256 fingerprint")
	}
	return d, nil
}

// answer writes d as the answer of an ICE-lite agent that starts the DTLS handshake.
func (d description) answer() string {
	return strings.Join([]string{
		"v=0",
		"o=- 0 0 IN IP4 0.0.0.0",
		"s=-",
		"t=0 0",
		"a=ice-lite",
		"a=group:BUNDLE " + d.mid,
		"m=application 9 UDP/DTLS/SCTP webrtc-datachannel",
		"c=IN IP4 0.0.0.0",
		"a=mid:" + d.mid,
		"a=ice-ufrag:" + d.ufrag,
		"a=ice-pwd:" + d.password,
		"a=fingerprint:" + d.fingerprint,
		"a=setup:active",
		"a=sctp-port:5000",
		fmt.Sprint("a=max-message-size:", sctp.MaxMessage),
		"",
	}, "\r\n")
}
