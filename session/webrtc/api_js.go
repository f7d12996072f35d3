package webrtc

import (
	"errors"
	"net/netip"

	"github.com/pion/webrtc/v4"
)

// clientAPI is the browser's own WebRTC.
func clientAPI([]netip.AddrPort) *webrtc.API { return webrtc.NewAPI() }

// meshAPI is the same: a browser decides for itself which addresses to reveal.
func meshAPI([]netip.AddrPort) *webrtc.API { return webrtc.NewAPI() }

// A browser has no port to serve on.
type port struct{ public []netip.AddrPort }

func (*port) answer(string, func([]byte)) (datagramChannel, string, error) {
	return nil, "", errors.ErrUnsupported
}
