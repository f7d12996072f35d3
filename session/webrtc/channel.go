package webrtc

import (
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/pion/webrtc/v4"
)

// maxBuffered is the most bytes that may wait in a data channel. More are
// dropped, which the layer above takes for congestion.
const maxBuffered = 256 << 10

// A channel is a client's end: one peer connection and its only data channel.
type channel struct {
	peer  *webrtc.PeerConnection
	data  *webrtc.DataChannel
	heard atomic.Bool // a datagram has come since this was last cleared
}

func newChannel(api *webrtc.API, config webrtc.Configuration, deliver func(datagram []byte)) (*channel, error) {
	peer, err := api.NewPeerConnection(config)
	if err != nil {
		return nil, err
	}
	// Both ends create the channel, which saves the round trip that announces one.
	data, err := peer.CreateDataChannel("stepwire", &webrtc.DataChannelInit{
		Negotiated: new(true), ID: new(uint16(0)), Ordered: new(false), MaxRetransmits: new(uint16(0)),
	})
	if err != nil {
		peer.Close()
		return nil, err
	}
	ch := &channel{peer: peer, data: data}
	peer.OnDataChannel(func(extra *webrtc.DataChannel) { extra.Close() })
	data.OnMessage(func(msg webrtc.DataChannelMessage) {
		ch.heard.Store(true)
		deliver(msg.Data)
	})
	return ch, nil
}

func (ch *channel) send(datagram []byte) {
	if ch.data.ReadyState() == webrtc.DataChannelStateOpen && ch.data.BufferedAmount() < maxBuffered {
		_ = ch.data.Send(datagram) // a failure is a lost datagram
	}
}

func (ch *channel) close() { ch.peer.Close() }

// describe makes and adopts this end's offer or answer, and returns its text.
func (ch *channel) describe(typ webrtc.SDPType) (string, error) {
	var description webrtc.SessionDescription
	var err error
	if typ == webrtc.SDPTypeOffer {
		description, err = ch.peer.CreateOffer(nil)
	} else {
		description, err = ch.peer.CreateAnswer(nil)
	}
	if err != nil {
		return "", err
	}
	return withoutCandidates(description.SDP), ch.peer.SetLocalDescription(description)
}

// accept takes the other end's offer or answer.
func (ch *channel) accept(typ webrtc.SDPType, sdp string) error {
	return ch.peer.SetRemoteDescription(webrtc.SessionDescription{Type: typ, SDP: withoutCandidates(sdp)})
}

// withoutCandidates keeps addresses out of a description, so that checks go
// only to those that the server has given or vetted.
func withoutCandidates(sdp string) string {
	var kept strings.Builder
	for _, line := range strings.FieldsFunc(sdp, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if !strings.Contains(strings.ToLower(line), "candidate") {
			kept.WriteString(line + "\r\n")
		}
	}
	return kept.String()
}

// aimAt starts checks towards the other end's addresses, which are in order of merit.
func (ch *channel) aimAt(addrs []netip.AddrPort) error {
	for i, addr := range addrs {
		if err := ch.check(i, addr.Addr().WithZone("").String(), addr.Port()); err != nil {
			return err
		}
	}
	return nil
}

func (ch *channel) check(rank int, host string, port uint16) error {
	const hostPriority = 126<<24 | 65535<<8 | 255 // RFC 8445, 5.1.2.1
	line := fmt.Sprintf("candidate:%d 1 udp %d %s %d typ host", rank+1, hostPriority-rank<<8, host, port)
	return ch.peer.AddICECandidate(webrtc.ICECandidateInit{Candidate: line, SDPMLineIndex: new(uint16(0))})
}
