//go:build !js

package webrtc

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"
)

// flightInterval is how soon a flight of the DTLS handshake is first sent again.
const flightInterval = 200 * time.Millisecond

// quiet keeps pion off the program's standard streams.
var quiet = &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled, Writer: io.Discard}

// newAPI sets pion up to carry datagrams and nothing else.
func newAPI(settings webrtc.SettingEngine) *webrtc.API {
	settings.LoggerFactory = quiet
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6})
	settings.SetDTLSRetransmissionInterval(flightInterval)
	settings.SetPrflxAcceptanceMinWait(0)
	// The layer above paces and repairs. SCTP must not also hold datagrams back.
	settings.SetSCTPMinCwnd(maxBuffered)
	settings.SetSCTPRTOMax(300 * time.Millisecond)
	return webrtc.NewAPI(
		webrtc.WithSettingEngine(settings),
		webrtc.WithMediaEngine(&webrtc.MediaEngine{}),
		webrtc.WithInterceptorRegistry(&interceptor.Registry{}),
	)
}

// clientAPI uses only loopback to reach a server there, and never otherwise.
func clientAPI(server []netip.AddrPort) *webrtc.API {
	local := slices.ContainsFunc(server, func(a netip.AddrPort) bool { return a.Addr().IsLoopback() })
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(local)
	settings.SetIPFilter(func(ip net.IP) bool { return ip.IsLoopback() == local })
	return newAPI(settings)
}

// meshAPI uses only the interfaces that the mesh itself reveals.
func meshAPI(own []netip.AddrPort) *webrtc.API {
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetSTUNGatherTimeout(gatherTime)
	settings.SetIPFilter(func(ip net.IP) bool {
		return slices.ContainsFunc(own, func(a netip.AddrPort) bool { return ip.Equal(a.Addr().AsSlice()) })
	})
	return newAPI(settings)
}
