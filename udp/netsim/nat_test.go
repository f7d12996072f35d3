package netsim

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNATsMapAndFilterByKind(t *testing.T) {
	for _, kind := range []NATKind{FullCone, PortRestricted, Symmetric} {
		t.Run(kind.String(), func(t *testing.T) {
			n := New(1)
			nat := n.NewNAT(kind, netip.Addr{})
			inside, server := bind(t, nat.NewHost("inside")), bind(t, n.NewHost("server"))
			otherPort := bind(t, server.host)

			require.True(t, inside.reaches(server.addr(), server))
			public := server.last.From
			assert.Equal(t, nat.Addr(), public.Addr())
			assert.True(t, server.reaches(public, inside))
			assert.Equal(t, inside.addr(), inside.last.To)
			assert.False(t, server.reaches(inside.addr(), inside), "private addresses are not routed")
			assert.Equal(t, kind == FullCone, otherPort.reaches(public, inside))

			require.True(t, inside.reaches(otherPort.addr(), otherPort))
			assert.Equal(t, kind != Symmetric, otherPort.last.From == public)
		})
	}
}

func TestNATMappingsExpireOrAreForgotten(t *testing.T) {
	n := New(1)
	nat := n.NewNAT(FullCone, netip.Addr{})
	inside, server := bind(t, nat.NewHost("inside")), bind(t, n.NewHost("server"))
	require.True(t, inside.reaches(server.addr(), server))
	for _, lose := range []func(){nat.Rebind, func() { n.Run(time.Minute) }} {
		old := server.last.From
		lose()
		assert.False(t, server.reaches(old, inside))
		require.True(t, inside.reaches(server.addr(), server))
		assert.NotEqual(t, old, server.last.From)
	}
}

func TestNeighboursMeetOnTheLAN(t *testing.T) {
	n := New(1)
	home, away := n.NewNAT(Symmetric, netip.Addr{}), n.NewNAT(Symmetric, netip.Addr{})
	a, b, stranger := bind(t, home.NewHost("a")), bind(t, home.NewHost("b")), bind(t, away.NewHost("c"))
	a.host.SetProfile(MustProfile("clean"))
	require.True(t, a.reaches(b.addr(), b))
	assert.Equal(t, a.addr(), b.last.From)
	assert.Zero(t, b.at)
	assert.False(t, stranger.reaches(b.addr(), b))
}
