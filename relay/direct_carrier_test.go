package relay_test

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A sideDoor is a mesh carrier on virtual time. It has a socket of its own for
// each link, and knows the other's only from a signal. The connection itself is
// left to the WebSocket.
type sideDoor struct {
	host   *netsim.Host
	socket *netsim.Socket
	told   []netip.AddrPort
}

// These mirror the interfaces in session/internal/extension.
type (
	meshLink = interface {
		Side() auth.Side
		STUNServer() string
		Candidates() []netip.AddrPort
		Signal([]byte, []netip.AddrPort)
		Deliver([]byte)
	}
	meshConn = interface {
		Send([]byte)
		Signal([]byte, []netip.AddrPort)
		Close()
	}
)

func (*sideDoor) Path() session.Path { return "side-door" }

func (*sideDoor) Open(*session.CarrierLink) (session.CarrierConn, error) { return shutDoor{}, nil }

func (d *sideDoor) OpenMesh(link meshLink) meshConn {
	d.socket, _ = d.host.Bind(sideDoorPort, func(dg netsim.Datagram) { link.Deliver(dg.Data) })
	own, stranger := netip.AddrPortFrom(d.host.Addr(), sideDoorPort), netip.MustParseAddrPort("203.0.113.9:53")
	d.host.NewTimer(func() { link.Signal([]byte("knock"), []netip.AddrPort{stranger, own}) }).Reset(200 * time.Millisecond)
	return d
}

const sideDoorPort = 4000

func (d *sideDoor) Close() { d.socket.Close() }

func (d *sideDoor) Signal(data []byte, candidates []netip.AddrPort) {
	if bytes.Equal(data, []byte("knock")) {
		d.told = candidates
	}
}

func (d *sideDoor) Send(datagram []byte) {
	for _, to := range d.told {
		d.socket.Send(to, datagram)
	}
}

type shutDoor struct{}

func (shutDoor) Send([]byte)   {}
func (shutDoor) Overhead() int { return 0 }
func (shutDoor) Signal([]byte) {}
func (shutDoor) Close()        {}

func TestACarrierJoinsPlayersOnlyWhenOneOfThemNeedsIt(t *testing.T) {
	for path, needed := range map[session.Path]bool{"side-door": true, session.Auto: false} {
		w := newWorld(t, 1)
		n := w.relay(relay.Options{Listen: session.ListenOptions{Options: session.Options{Carriers: []session.Carrier{&sideDoor{}}}}})
		join := func(path session.Path) (*player, *sideDoor) {
			door := &sideDoor{host: w.host("player")}
			door.host.SetFaults(netsim.Faults{Drop: func(d netsim.Datagram) bool { return d.To.Port() != sideDoorPort }})
			dial := session.DialOptions{Path: path, Options: session.Options{Carriers: []session.Carrier{door}}}
			return w.playFrom(door.host, n.url(), relay.JoinOptions{Rules: duel, Direct: true, Dial: dial}), door
		}
		a, doorA := join(path)
		b, doorB := join(session.Auto)
		w.playOn(5*time.Second, a, b)
		if !needed {
			assert.Nil(t, doorA.socket)
			continue
		}
		w.awaitDirect(a, b)
		assert.Equal(t, []netip.AddrPort{netip.AddrPortFrom(a.host.Addr(), sideDoorPort)}, doorB.told, "the stranger's address is withheld")

		b.leave()
		_, err := a.host.Bind(sideDoorPort, nil)
		require.NoError(t, err, "the carrier was closed")
	}
}
