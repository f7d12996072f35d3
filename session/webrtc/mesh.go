package webrtc

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/extension"
)

const (
	// Two clients need longer than a client and its server: each gathers, and their
	// signals make a detour. Some pairs of NATs never let them through, so the
	// tries become rare.
	minMeshTimeout = 6 * time.Second
	maxMeshTimeout = 2 * time.Minute
	meshOfferGap   = 2 * time.Second

	gatherTime = time.Second // after this, an end goes ahead with the candidates that it has
	gatherPoll = 10 * time.Millisecond
	maxNames   = 2
)

// mdnsName matches the random name under which a browser hides a private address,
// and a port. No other name is passed on or looked up.
var mdnsName = regexp.MustCompile(`^[0-9a-f-]{36}\.local:[0-9]{1,5}$`)

// A meshConn carries a link between two clients.
type meshConn struct {
	*conn
	link extension.MeshLink
}

func (*carrier) OpenMesh(link extension.MeshLink) extension.MeshConn {
	c := meshConn{newConn(link.Deliver), link}
	if link.Side() == auth.Client {
		c.start(func() { c.dial(minMeshTimeout, maxMeshTimeout, c.offer) })
	} else {
		c.start(func() { c.serve(meshOfferGap, c.answer) })
	}
	return c
}

// Signal believes only the addresses that the server has vetted.
func (c meshConn) Signal(data []byte, candidates []netip.AddrPort) {
	var s signal
	if json.Unmarshal(data, &s) == nil && len(s.Names) <= maxNames {
		s.Addrs = slices.Clone(candidates)
		s.Names = slices.DeleteFunc(s.Names, func(name string) bool { return !mdnsName.MatchString(name) })
		enqueue(c.signals, s)
	}
}

func (c meshConn) newChannel() (*channel, error) {
	servers := []webrtc.ICEServer{{URLs: []string{"stun:" + c.link.STUNServer()}}}
	return c.replaceChannel(meshAPI(c.link.Candidates()), webrtc.Configuration{ICEServers: servers})
}

func (c meshConn) offer(attempt int, timeout time.Duration) (*channel, error) {
	ch, err := c.newChannel()
	if err == nil {
		err = c.sendDescription(ch, webrtc.SDPTypeOffer, attempt)
	}
	answered := false
	c.await(timeout, func(answer signal) {
		if err != nil || answered || answer.Attempt != attempt {
			return
		}
		answered = true
		err = ch.accept(webrtc.SDPTypeAnswer, answer.SDP)
		if err == nil {
			err = ch.checkCandidates(answer)
		}
	})
	return ch, err
}

func (c meshConn) answer(offer signal) error {
	ch, err := c.newChannel()
	if err != nil {
		return err
	}
	if err := ch.accept(webrtc.SDPTypeOffer, offer.SDP); err != nil {
		return err
	}
	if err := c.sendDescription(ch, webrtc.SDPTypeAnswer, offer.Attempt); err != nil {
		return err
	}
	return ch.checkCandidates(offer)
}

// sendDescription describes this end to the other, candidates and all, in one signal.
func (c meshConn) sendDescription(ch *channel, typ webrtc.SDPType, attempt int) error {
	sdp, err := ch.describe(typ)
	if err != nil {
		return err
	}
	s := signal{Attempt: attempt, SDP: sdp}
	for range gatherTime / gatherPoll {
		if ch.peer.ICEGatheringState() != webrtc.ICEGatheringStateComplete {
			c.sleep(gatherPoll)
		}
	}
	var addrs []netip.AddrPort
	if description := ch.peer.LocalDescription(); description != nil {
		addrs, s.Names = candidatesIn(description.SDP)
	}
	data, err := json.Marshal(s)
	c.link.Signal(data, addrs)
	return err
}

// candidatesIn returns a description's UDP candidates (RFC 8839, 5.1). Those from
// STUN come first, so that they are not the ones to be cut from a long list.
func candidatesIn(sdp string) (addrs []netip.AddrPort, names []string) {
	for line := range strings.Lines(sdp) {
		f := strings.Fields(line)
		if len(f) < 8 || !strings.HasPrefix(f[0], "a=candidate:") || f[1] != "1" || !strings.EqualFold(f[2], "udp") {
			continue
		}
		host, name := f[4], f[4]+":"+f[5]
		if strings.Contains(host, ":") {
			name = "[" + host + "]:" + f[5]
		}
		if mdnsName.MatchString(name) && len(names) < maxNames {
			names = append(names, name)
		}
		addr, err := netip.ParseAddrPort(name)
		if err != nil || slices.Contains(addrs, addr) {
			continue
		}
		if f[7] == "srflx" {
			addrs = slices.Insert(addrs, 0, addr)
		} else {
			addrs = append(addrs, addr)
		}
	}
	return addrs, names
}

// checkCandidates starts checks towards another client. Only a browser looks names up.
func (ch *channel) checkCandidates(s signal) error {
	for i, name := range s.Names {
		host, digits, _ := strings.Cut(name, ":")
		if port, err := strconv.ParseUint(digits, 10, 16); err == nil {
			_ = ch.check(len(s.Addrs)+i, host, uint16(port)) // the addresses may yet work
		}
	}
	return ch.aimAt(s.Addrs)
}
