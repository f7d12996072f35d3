package session_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A node is a client with a mesh.
type node struct {
	*session.Mesh
	*pair
	id session.MeshID
}

func (w *world) newNode(id session.MeshID, host *netsim.Host, profile string) *node {
	host.SetProfile(netsim.MustProfile(profile))
	n := &node{pair: w.connect(host, session.DialOptions{Timeout: time.Minute}), id: id}
	var err error
	n.Mesh, err = n.client.Mesh()
	require.NoError(w.t, err)
	w.Run(3 * time.Second)
	return n
}

func (n *node) meet(other session.MeshID, gen auth.Generation, life time.Duration, at ...netip.AddrPort) {
	require.NoError(n.t, n.Introduce(session.MeshIntroduction{
		Self: n.id, Other: other, Secret: auth.Secret{byte(gen)}, Generation: gen, Lifetime: life, Candidates: at,
	}))
}

func introduce(a, b *node, gen auth.Generation, life time.Duration) {
	a.meet(b.id, gen, life, b.Candidates()...)
	b.meet(a.id, gen, life, a.Candidates()...)
}

func (n *node) heard() (msgs []string) {
	n.Poll(func(from session.MeshID, msg []byte) { msgs = append(msgs, fmt.Sprintf("%d: %s", from, msg)) })
	return msgs
}

// talk reports whether messages pass both ways.
func talk(a, b *node) bool {
	for range 10 {
		a.Send([]byte("hi"))
		b.Send([]byte("hi"))
	}
	a.Run(200 * time.Millisecond)
	atA, atB := a.heard(), b.heard()
	return len(atA) > 0 && len(atB) > 0
}

func linkedNodes(t *testing.T, life time.Duration) (w *world, a, b *node) {
	w = newWorld(t, 1, session.ListenOptions{})
	a, b = w.newNode(1, w.NewHost("a"), "clean"), w.newNode(2, w.NewHost("b"), "clean")
	introduce(a, b, 0, life)
	w.Run(200 * time.Millisecond)
	require.True(t, a.Reaches(b.id) && b.Reaches(a.id))
	return w, a, b
}

func TestMeshesPunchThroughEveryPairOfNATsThatAllowsIt(t *testing.T) {
	const none = netsim.NATKind(255)
	kinds := []netsim.NATKind{none, netsim.FullCone, netsim.PortRestricted, netsim.Symmetric}
	filters := func(k netsim.NATKind) bool { return k == netsim.PortRestricted || k == netsim.Symmetric }
	for seed := range uint64(5 * 16) {
		kindA, kindB := kinds[seed%4], kinds[seed/4%4]
		w := newWorld(t, seed, session.ListenOptions{})
		behind := func(kind netsim.NATKind, name string) *netsim.Host {
			if kind == none {
				return w.NewHost(name)
			}
			return w.NewNAT(kind, netip.Addr{}).NewHost(name)
		}
		a, b := w.newNode(1, behind(kindA, "a"), "loss5"), w.newNode(2, behind(kindB, "b"), "loss5")
		a.meet(b.id, 0, time.Hour, b.Candidates()...)
		w.Run(time.Duration(w.Rand().Int64N(int64(time.Second))))
		b.meet(a.id, 0, time.Hour, a.Candidates()...)
		w.Run(3 * time.Second)

		hopeless := kindA == netsim.Symmetric && filters(kindB) || kindB == netsim.Symmetric && filters(kindA)
		require.Equal(t, !hopeless, talk(a, b), "%v and %v, seed %d", kindA, kindB, seed)
		require.Equal(t, !hopeless, a.Reaches(b.id))
	}
}

func TestMeshesBehindOneNATMeetOnTheLAN(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	nat := w.NewNAT(netsim.Symmetric, netip.Addr{})
	a, b := w.newNode(1, nat.NewHost("a"), "clean"), w.newNode(2, nat.NewHost("b"), "clean")
	require.Len(t, a.Candidates(), 2)
	assert.Equal(t, []netip.Addr{a.host.Addr(), nat.Addr()}, []netip.Addr{a.Candidates()[0].Addr(), a.Candidates()[1].Addr()})
	introduce(a, b, 0, time.Hour)
	w.Run(time.Millisecond)
	a.Send([]byte("next door"))
	w.Run(time.Millisecond)
	assert.Equal(t, []string{"1: next door"}, b.heard())
}

func TestMeshesMeetOverIPv6WhereIPv4IsHopeless(t *testing.T) {
	ip := netip.MustParseAddr
	w := newWorld(t, 1, session.ListenOptions{}, ip("192.0.2.1"), ip("2001:db8::1"))
	a := w.newNode(1, w.NewHost("a", ip("192.0.2.2"), ip("2001:db8::2")), "clean")
	b := w.newNode(2, w.NewHost("b", ip("2001:db8::3")), "clean")
	introduce(a, b, 0, time.Hour)
	w.Run(time.Second)
	assert.True(t, talk(a, b))
}

func TestAFalseCandidateGetsOnlyAFewSmallProbes(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	a, stranger := w.newNode(1, w.NewHost("a"), "clean"), w.NewHost("stranger")
	// Echoing a probe must not pass for an answer.
	var echo *netsim.Socket
	echo, err := stranger.Bind(7, func(d netsim.Datagram) { echo.Send(d.From, d.Data) })
	require.NoError(t, err)
	target := netip.AddrPortFrom(stranger.Addr(), 7)
	w.Every(tick, func() { a.Send(make([]byte, 1000)) })

	a.meet(2, 0, time.Hour, target)
	w.Run(time.Minute)
	assert.Equal(t, netsim.Traffic{Packets: 12, Datagrams: 12, Bytes: 12 * 60}, stranger.Stats().Down)

	w.Every(tick, func() { a.meet(2, 0, time.Hour, target) })
	w.Run(time.Minute)
	assert.LessOrEqual(t, stranger.Stats().Down.Packets, uint64(12+240+60*20))
}

func TestAMeshNeverProbesGroupsOrBroadcasts(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	a := w.newNode(1, w.NewHost("a"), "clean")
	w.Tap(func(d netsim.Datagram) { assert.NotEqual(t, uint16(9), d.To.Port()) })
	at := netip.MustParseAddrPort
	a.meet(2, 0, time.Hour, at("255.255.255.255:9"), at("224.0.0.1:9"), at("0.0.0.0:9"), at("[ff02::1]:9"))
	w.Run(time.Second)
}

func TestAMeshLinkLastsAsLongAsItsSecretIsRenewed(t *testing.T) {
	w, a, b := linkedNodes(t, 3*time.Second)
	for gen := auth.Generation(1); gen < 5; gen++ {
		w.Run(1800 * time.Millisecond)
		introduce(a, b, gen, 3*time.Second)
		require.True(t, talk(a, b))
	}
	w.Run(time.Second)
	introduce(a, b, 4, time.Hour)
	w.Run(2 * time.Second)
	assert.False(t, talk(a, b), "repeating a secret does not lengthen its life")
}

func TestForgedAndReplayedMeshPacketsAreIgnored(t *testing.T) {
	w, a, b := linkedNodes(t, time.Hour)
	w.Tap(func(d netsim.Datagram) {
		forged := netsim.Datagram{From: d.From, To: d.To, Data: bytes.Clone(d.Data)}
		forged.Data[len(d.Data)-1]++
		w.Inject(forged)
		w.Inject(d)
	})
	a.Send([]byte("once"))
	w.Run(time.Second)
	assert.Equal(t, []string{"1: once"}, b.heard())

	b.Forget(a.id)
	a.Send([]byte("never"))
	w.Run(time.Second)
	assert.Empty(t, b.heard())
}

func TestAMeshLinkFollowsANewPortAndOutlastsAnOutage(t *testing.T) {
	w, a, b := linkedNodes(t, time.Hour)
	before := a.Candidates()
	a.host.Rebind()
	w.Run(1200 * time.Millisecond)
	assert.True(t, talk(a, b))
	w.Run(2 * time.Second)
	assert.NotEqual(t, before, a.Candidates())

	b.host.SetFaults(netsim.Blackout())
	w.Run(4 * time.Second)
	assert.False(t, a.Reaches(b.id))
	b.host.SetFaults(netsim.Faults{})
	w.Run(2 * time.Second)
	assert.True(t, talk(a, b))
}

func TestAnUnreadMeshKeepsLittle(t *testing.T) {
	w, a, b := linkedNodes(t, time.Hour)
	for range 100 {
		a.Send(make([]byte, session.MaxUnreliable))
	}
	w.Run(time.Second)
	assert.Len(t, b.heard(), 15)
	assert.True(t, talk(a, b))

	_, err := a.server.Mesh()
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestAServerAnswersOnlyPlainSTUNRequests(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	var answers [][]byte
	socket, err := w.NewHost("asker", netip.MustParseAddr("192.0.2.1")).Bind(32853, func(d netsim.Datagram) {
		answers = append(answers, bytes.Clone(d.Data))
	})
	require.NoError(t, err)
	const id = "\x21\x12\xa4\x42transaction!"
	for _, request := range []string{
		"\x00\x01\x00\x08" + id + "\x80\x22\x00\x01x\x00\x00\x00", // SOFTWARE, which may be ignored
		"\x00\x01\x00\x08" + id + "\x00\x06\x00\x04user",
		"\x00\x01\x00\x04" + id + "\x80\x22\x00\x09",
		"\x01\x01\x00\x00" + id,
	} {
		socket.Send(w.listener.Addr(), []byte(request))
	}
	w.Run(time.Second)
	assert.Equal(t, [][]byte{[]byte("\x01\x01\x00\x0c" + id + "\x00\x20\x00\x08\x00\x01\xa1\x47\xe1\x12\xa6\x43")}, answers)
}
