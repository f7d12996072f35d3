package mesh

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

var (
	start  = time.Unix(1000, 0)
	server = netip.MustParseAddrPort("198.51.100.1:7777")
)

// A node is a mesh and its Host. It is its own Carrier and NATOpener too.
type node struct {
	*Mesh
	id      ID
	addr    netip.AddrPort
	secrets byte

	sent    []udp.Packet
	opened  []netip.AddrPort
	carried [][]byte
	signals []string
	closed  bool
}

type (
	nodeHost    struct{ *node }
	nodeCarrier struct{ *node }
)

func (nodeHost) Buffer() []byte { return make([]byte, wire.MaxDatagram) }
func (n nodeHost) Send(data []byte, to netip.AddrPort) {
	n.sent = append(n.sent, udp.Packet{Data: data, Remote: to})
}
func (n nodeHost) LocalAddr(netip.Addr) netip.AddrPort { return n.addr }
func (nodeHost) ServerRTT() time.Duration              { return 50 * time.Millisecond }
func (n nodeHost) OpenCarrier(*Link) Carrier           { return nodeCarrier(n) }
func (nodeHost) RequestAdvance()                       {}
func (n nodeHost) OpenNAT(p udp.Packet)                { n.opened = append(n.opened, p.Remote) }

func (n nodeHost) NewSecret() auth.Secret {
	n.secrets++
	return auth.Secret{byte(n.id), n.secrets}
}

func (n nodeCarrier) Send(data []byte) { n.carried = append(n.carried, data) }
func (n nodeCarrier) Signal(data []byte, _ []netip.AddrPort) {
	n.signals = append(n.signals, string(data))
}
func (n nodeCarrier) Close() { n.closed = true }

func newNode(id ID) *node {
	n := &node{id: id, addr: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(id)}), 9)}
	n.Mesh = New(nodeHost{n}, nodeHost{n})
	return n
}

func (n *node) meet(other ID, at ...netip.AddrPort) bool {
	return n.Introduce(start, Introduction{Self: n.id, Other: other, Lifetime: time.Hour, Candidates: at, Carrier: len(at) == 0})
}

func (n *node) advance(now time.Time) { n.Advance(&timing.Agenda{Now: now}, server, nil) }

// deliverTo hands over what n has sent to the other node, and drops the rest.
func (n *node) deliverTo(now time.Time, other *node) (err error) {
	for _, p := range n.sent {
		if h, ok := wire.ParseMeshHeader(p.Data); ok && p.Remote == other.addr {
			err = errors.Join(err, other.Receive(now, h, p.Data, n.addr))
		}
	}
	for _, datagram := range n.carried {
		err = errors.Join(err, other.Link(n.id).ReceiveCarried(now, datagram))
	}
	n.sent = nil
	n.carried = nil
	return err
}

func exchange(t *testing.T, now time.Time, a, b *node) {
	for range 2 {
		a.advance(now)
		b.advance(now)
		require.NoError(t, a.deliverTo(now, b))
		require.NoError(t, b.deliverTo(now, a))
	}
}

func (n *node) heard() (msgs []string) {
	n.TakeMessages().Each(func(from ID, msg []byte) { msgs = append(msgs, fmt.Sprintf("%d: %.5s", from, msg)) })
	return msgs
}

func linked(t *testing.T, a, b *node) {
	a.meet(b.id, b.addr)
	b.meet(a.id, a.addr)
	exchange(t, start, a, b)
	require.True(t, a.Reaches(start, b.id) && b.Reaches(start, a.id))
}

// If this test fails, change the code and not the page.
func TestTheProtocolPagesVector(t *testing.T) {
	page, err := os.ReadFile("../../../docs/protocol.md")
	require.NoError(t, err)
	in := Introduction{Self: 1, Other: 2, Lifetime: time.Minute}
	for i := range in.Secret {
		in.Secret[i] = byte(i)
	}
	n := newNode(1)
	n.Introduce(start, in)
	packet := n.Link(2).seal(start, wire.MeshMessage{Type: wire.MeshData, Data: []byte("hello")})
	row := fmt.Sprintf("| The first direct packet from client 1 to client 2, with the message \"hello\" | `%x` |", packet)
	assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
}

func TestALinkFallsFromUpToDownInSilenceAndReturns(t *testing.T) {
	a, b := newNode(1), newNode(2)
	linked(t, a, b)
	for silence, want := range map[time.Duration]linkState{suspectAfter - 1: linkUp, suspectAfter: linkSuspect, downAfter: linkDown} {
		now := start.Add(silence)
		assert.Equal(t, want, a.Link(2).state(now))
		a.sent = nil
		a.Send(now, []byte("hi"))
		assert.Equal(t, want == linkDown, len(a.sent) == 0)
	}
	now := start.Add(downAfter)
	exchange(t, now, a, b)
	assert.Equal(t, linkUp, a.Link(2).state(now))

	a.advance(start.Add(time.Hour))
	assert.Nil(t, a.Link(2), "its secret has expired")
}

func TestANATIsOpenedBeforeTheFirstPing(t *testing.T) {
	n, far := newNode(1), netip.MustParseAddrPort("203.0.113.2:9")
	n.meet(2, far)
	pinged := func(after time.Duration) bool {
		n.advance(start.Add(after))
		return slices.ContainsFunc(n.sent, func(p udp.Packet) bool { return p.Remote == far })
	}
	assert.False(t, pinged(0))
	assert.False(t, pinged(299*time.Millisecond))
	assert.True(t, pinged(300*time.Millisecond))
	assert.Equal(t, []netip.AddrPort{far}, n.opened)
}

func TestOnlyTheServersAnswerToItsRequestIsBelieved(t *testing.T) {
	n, public := newNode(1), netip.MustParseAddrPort("203.0.113.1:5")
	n.advance(start)
	request, ok := wire.ParseSTUNRequest(n.sent[0].Data)
	require.True(t, ok)
	n.ReceiveSTUN(start, public, wire.STUNAnswer{ID: request.ID, Mapped: public})
	n.ReceiveSTUN(start, server, wire.STUNAnswer{Mapped: public})
	assert.Equal(t, []netip.AddrPort{n.addr}, n.Candidates())
	n.ReceiveSTUN(start, server, wire.STUNAnswer{ID: request.ID, Mapped: public})
	assert.Equal(t, []netip.AddrPort{n.addr, public}, n.Candidates())

	n.addr = netip.MustParseAddrPort("10.1.1.1:9")
	n.advance(start.Add(bindingInterval))
	assert.Equal(t, []netip.AddrPort{n.addr}, n.Candidates(), "a new network voids the public address")
}

func TestOneLinksFloodLeavesRoomForAnothers(t *testing.T) {
	n, loud, quiet := newNode(1), newNode(2), newNode(3)
	linked(t, n, loud)
	linked(t, n, quiet)
	for range 20 {
		loud.Send(start, bytes.Repeat([]byte("x"), 1000))
	}
	assert.ErrorIs(t, loud.deliverTo(start, n), ErrInboxFull)
	quiet.Send(start, []byte("hi"))
	require.NoError(t, quiet.deliverTo(start, n))
	assert.Equal(t, append(slices.Repeat([]string{"2: xxxxx"}, 16), "3: hi"), n.heard())

	n.Forget(quiet.id)
	quiet.Send(start, []byte("hi"))
	assert.ErrorIs(t, quiet.deliverTo(start, n), ErrUnknownSender)
}

func TestAFullMeshStillRenewsItsLinks(t *testing.T) {
	n := newNode(1)
	for other := range ID(MaxLinks) {
		require.True(t, n.meet(other+2, server))
	}
	assert.False(t, n.meet(99, server))
	assert.True(t, n.meet(2, server))
}

func TestACarrierJoinsClientsThatHaveNoAddresses(t *testing.T) {
	a, b := newNode(1), newNode(2)
	a.meet(2)
	b.meet(1)
	a.Link(2).QueueSignal([]byte("old"), nil)
	a.Link(2).QueueSignal([]byte("offer"), nil)
	assert.Equal(t, []Signal{{Other: 2, Data: []byte("offer")}}, a.TakeSignals())
	assert.Empty(t, a.TakeSignals())
	b.Signal(Signal{Other: 1, Data: []byte("offer")})
	b.Signal(Signal{Other: 1, Data: []byte("too many"), Candidates: make([]netip.AddrPort, MaxCandidates+1)})
	assert.Equal(t, []string{"offer"}, b.signals)

	exchange(t, start, a, b)
	a.Send(start, []byte("hi"))
	require.NoError(t, a.deliverTo(start, b))
	assert.Equal(t, []string{"1: hi"}, b.heard())
	a.Close()
	assert.True(t, a.closed)
}
