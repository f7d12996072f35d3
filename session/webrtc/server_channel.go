//go:build !js

package webrtc

import (
	"context"
	"crypto/x509"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/pion/dtls/v3"
	dtlsnet "github.com/pion/dtls/v3/pkg/net"
	"github.com/pion/ice/v4"

	"github.com/stepwire/stepwire/session/webrtc/internal/sctp"
)

const (
	// ackDelay is how long SCTP's acknowledgements wait for a datagram to travel with.
	ackDelay = 50 * time.Millisecond
	// maxRecord is more than any peer puts in a DTLS record, which must fit in a datagram.
	maxRecord = 2048
)

// A serverChannel is a server's end of a data channel: pion's ICE and DTLS, under our own SCTP.
type serverChannel struct {
	cancel context.CancelFunc

	mu          sync.Mutex
	association *sctp.Association // nil unless DTLS is up
	ackTimer    *time.Timer       // runs while the association owes something
}

// answer starts a channel for an offer, and returns it with the answer's text.
func (p *port) answer(sdp string, deliver func(datagram []byte)) (datagramChannel, string, error) {
	offer, err := parseOffer(sdp)
	if err != nil {
		return nil, "", err
	}
	agent, err := ice.NewAgentWithOptions(
		ice.WithICELite(true),
		ice.WithUDPMux(p.mux),
		ice.WithCandidateTypes([]ice.CandidateType{ice.CandidateTypeHost}),
		ice.WithNetworkTypes([]ice.NetworkType{ice.NetworkTypeUDP4, ice.NetworkTypeUDP6}),
		ice.WithMulticastDNSMode(ice.MulticastDNSModeDisabled),
		ice.WithPrflxAcceptanceMinWait(0),
		ice.WithLoggerFactory(quiet),
	)
	if err != nil {
		return nil, "", err
	}
	own := description{mid: offer.mid, fingerprint: fingerprintOf(p.certificate.Certificate[0])}
	own.ufrag, own.password, err = agent.GetLocalUserCredentials()
	if err == nil {
		err = errors.Join(agent.OnCandidate(func(ice.Candidate) {}), agent.GatherCandidates())
	}
	if err != nil {
		agent.Close()
		return nil, "", err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ch := &serverChannel{cancel: cancel}
	go func() {
		defer agent.Close()
		// Every failure has one remedy, the client's next offer, so errors end here.
		if conn, err := p.connect(ctx, agent, offer); err == nil {
			ch.carry(ctx, conn, deliver)
		}
	}()
	return ch, own.answer(), nil
}

// connect waits for the client's checks, and then shakes hands with it.
func (p *port) connect(ctx context.Context, agent *ice.Agent, offer description) (*dtls.Conn, error) {
	path, err := agent.Accept(ctx, offer.ufrag, offer.password)
	if err != nil {
		return nil, err
	}
	conn, err := dtls.ClientWithOptions(dtlsnet.PacketConnFromConn(path), path.RemoteAddr(),
		dtls.WithCertificates(p.certificate),
		dtls.WithInsecureSkipVerify(true), // the offer's fingerprint stands in for an authority
		dtls.WithVerifyPeerCertificate(func(chain [][]byte, _ [][]*x509.Certificate) error {
			if len(chain) == 0 || !strings.EqualFold(fingerprintOf(chain[0]), offer.fingerprint) {
				return errors.New("webrtc: the certificate is not the one that was offered")
			}
			return nil
		}),
		dtls.WithSRTPProtectionProfiles(dtls.SRTP_AEAD_AES_128_GCM, dtls.SRTP_AES128_CM_HMAC_SHA1_80), // unused, but peers insist
		dtls.WithFlightInterval(flightInterval),
		dtls.WithLoggerFactory(quiet),
	)
	if err != nil {
		return nil, err
	}
	if err := conn.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// carry returns when either end closes the channel.
func (ch *serverChannel) carry(ctx context.Context, conn *dtls.Conn, deliver func(datagram []byte)) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	write := func(packet []byte) { _, _ = conn.Write(packet) } // a failure is a lost packet
	ch.setAssociation(sctp.New(1+rand.Uint32N(math.MaxUint32), write, deliver))
	defer ch.setAssociation(nil)

	record := make([]byte, maxRecord)
	for {
		n, err := conn.Read(record)
		if err != nil {
			return
		}
		ch.use(func(a *sctp.Association) { a.Receive(record[:n]) })
	}
}

func (ch *serverChannel) setAssociation(a *sctp.Association) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.association = a
}

// use calls f with the association, if there is one, and then sets the timer to suit it.
func (ch *serverChannel) use(f func(*sctp.Association)) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.association == nil {
		return
	}
	owed := ch.association.Owes()
	f(ch.association)
	switch owes := ch.association.Owes(); {
	case owes == owed:
		return
	case !owes:
		ch.ackTimer.Stop()
	case ch.ackTimer == nil:
		ch.ackTimer = time.AfterFunc(ackDelay, func() { ch.use((*sctp.Association).Flush) })
	default:
		ch.ackTimer.Reset(ackDelay)
	}
}

func (ch *serverChannel) send(datagram []byte) {
	ch.use(func(a *sctp.Association) { a.Send(datagram) })
}

func (ch *serverChannel) close() { ch.cancel() }
