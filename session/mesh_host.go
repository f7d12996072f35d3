package session

import (
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/mesh"
	"github.com/stepwire/stepwire/session/internal/route"
)

// A meshHost is a client's Peer in its role towards package mesh.
type meshHost Peer

func (h *meshHost) Buffer() []byte { return h.group.batch.buffer() }

func (h *meshHost) Send(datagram []byte, to netip.AddrPort) {
	h.group.batch.send(datagram, route.Address{Remote: to})
}

func (h *meshHost) LocalAddr(remote netip.Addr) netip.AddrPort { return h.e.driver.LocalAddr(remote) }
func (h *meshHost) ServerRTT() time.Duration                   { return (*Peer)(h).Stats().RTT }
func (h *meshHost) NewSecret() auth.Secret                     { return h.e.newSecret() }
func (h *meshHost) RequestAdvance()                            { (*Peer)(h).requestTimers() }

func (h *meshHost) OpenCarrier(l *mesh.Link) mesh.Carrier {
	m := h.e.mesh.Load()
	_, carrier := m.carrier()
	if carrier == nil {
		return nil
	}
	return carrier.OpenMesh(&meshCarrierLink{m: m, link: l})
}

// A meshCarrierLink is a carrier's way into one link of a mesh. It takes the
// connection's lock, of which package mesh knows nothing.
type meshCarrierLink struct {
	m    *Mesh
	link *mesh.Link
}

func (k *meshCarrierLink) Side() auth.Side { return k.link.Side() }

func (k *meshCarrierLink) STUNServer() (server string) {
	p := k.m.conn.p
	k.m.conn.view(func() {
		server = p.dialer.url.Host
		if remote := p.addresses.Current(); remote.IsValid() {
			server = remote.String()
		} else if host, _, err := net.SplitHostPort(server); err == nil && p.dialer.udpPort != 0 {
			server = net.JoinHostPort(host, strconv.Itoa(int(p.dialer.udpPort)))
		}
	})
	return server
}

func (k *meshCarrierLink) Candidates() []netip.AddrPort { return k.m.Candidates() }

func (k *meshCarrierLink) Signal(data []byte, candidates []netip.AddrPort) {
	k.m.conn.view(func() { k.link.QueueSignal(data, candidates) })
}

func (k *meshCarrierLink) Deliver(datagram []byte) {
	p := k.m.conn.p
	p.group.Do(func(now time.Time) {
		if err := k.link.ReceiveCarried(now, datagram); err != nil {
			p.e.counters.drop(reasonFor(err))
		}
	})
}
