package budget

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

var (
	ann = netip.MustParseAddr("2001:db8::1")
	bob = netip.MustParseAddr("192.0.2.2")
	cat = netip.MustParseAddr("192.0.2.3")
)

func holding(r *Room, kind Kind, addr netip.Addr, bytes int) *Charge {
	c := r.Charge(kind, addr)
	c.Set(bytes)
	return c
}

func TestChargesAddUpByRoomAndByClientAndLeaveNothing(t *testing.T) {
	b := New(100 * mib)
	first, second := b.NewRoom(), b.NewRoom()
	charges := []*Charge{
		holding(first, Match, ann, 10*mib),
		holding(first, Connection, netip.AddrFrom16(bob.As16()), 5*mib),
		holding(second, Connection, netip.MustParseAddr("2001:db8::2"), 20*mib),
	}
	require.Equal(t, []float64{0.35, 0.15, 0.3, 0.05, 0}, []float64{b.Full(), first.Share(), b.ClientShare(ann), b.ClientShare(bob), b.ClientShare(cat)})
	for _, c := range charges {
		c.Close()
		c.Close()
		c.Set(mib)
		require.False(t, c.Request(1) || c.MustGo(true))
	}
	require.Zero(t, b.Used())
	require.Empty(t, b.clients)
}

func TestWhichSnapshotsAreTaken(t *testing.T) {
	b := New(100 * mib)
	request := func(addr netip.Addr, bytes int) bool { return b.NewRoom().Charge(Snapshots, addr).Request(bytes) }
	require.False(t, request(ann, 34*mib), "a room's share")
	require.True(t, request(ann, 30*mib))
	require.False(t, request(ann, 11*mib), "a client's share")
	require.True(t, request(bob, 30*mib))
	require.False(t, request(cat, 2*mib), "all the large ones together")
	require.True(t, request(ann, mib), "a small one does not pay for its neighbours")
	holding(b.NewRoom(), Match, cat, 24*mib)
	require.False(t, request(cat, 1))
	require.EqualValues(t, 85*mib, b.Used())
}

func TestWhatIsShed(t *testing.T) {
	for name, c := range map[string]struct {
		kind             Kind
		bytes            int
		room, client     int // that others hold in its room, and at its address
		elsewhere        int
		alarming, mustGo bool
	}{
		"a large log within its shares":  {kind: Match, bytes: 40 * mib, elsewhere: 55 * mib},
		"a greedy connection":            {kind: Connection, bytes: 13 * mib, alarming: true, mustGo: true},
		"in a greedy room":               {kind: Match, bytes: 2 * mib, room: 59 * mib, alarming: true, mustGo: true},
		"of a greedy client":             {kind: Match, bytes: 2 * mib, client: 59 * mib, alarming: true, mustGo: true},
		"an ordinary neighbour of those": {kind: Connection, bytes: 100 << 10, room: 40 * mib, client: 50 * mib},
		"anything, once all is used":     {kind: Connection, bytes: 100 << 10, elsewhere: 100 * mib, alarming: true, mustGo: true},
	} {
		b := New(100 * mib)
		room := b.NewRoom()
		holding(room, Match, bob, c.room)
		holding(b.NewRoom(), Match, ann, c.client)
		holding(b.NewRoom(), Match, cat, c.elsewhere)
		charge := holding(room, c.kind, ann, c.bytes)
		require.Equal(t, c.alarming, charge.Alarming(), name)
		require.Equal(t, c.mustGo, charge.MustGo(b.Full() > 1), name)
	}
}
