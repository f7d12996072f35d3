package netsim

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A mailbox is a socket that keeps what it receives.
type mailbox struct {
	*Socket
	got  []string
	last Datagram
	at   time.Duration
}

func bind(t testing.TB, h *Host) *mailbox {
	m := &mailbox{}
	var err error
	m.Socket, err = h.Bind(0, func(d Datagram) {
		m.got, m.last, m.at = append(m.got, string(d.Data)), d, h.net.Elapsed()
	})
	require.NoError(t, err)
	return m
}

func (m *mailbox) addr() netip.AddrPort { return netip.AddrPortFrom(m.host.Addr(), m.Port()) }

// reaches sends a datagram and reports whether it arrived at dst.
func (m *mailbox) reaches(to netip.AddrPort, dst *mailbox) bool {
	before := len(dst.got)
	m.Send(to, []byte("hello"))
	m.host.net.Run(time.Second)
	return len(dst.got) > before
}

func TestTimersFireInOrderAndCanBeMoved(t *testing.T) {
	c := NewClock()
	order := ""
	note := func(s string) func() { return func() { order += s } }
	c.AfterFunc(2*ms, note("b"))
	c.AfterFunc(2*ms, note("c"))
	c.AfterFunc(time.Hour, note("a")).ResetAt(c.Now().Add(ms))
	c.AfterFunc(ms, note("x")).Stop()
	c.AfterFunc(ms, note("y")).ResetAt(time.Time{})
	c.Every(10*ms, note("."))

	assert.True(t, c.RunUntil(time.Second, func() bool { return len(order) == 4 }))
	assert.Equal(t, 10*ms, c.Elapsed())
	assert.False(t, c.RunUntil(25*ms, func() bool { return false }))
	assert.Equal(t, 35*ms, c.Elapsed())
	assert.Equal(t, "abc...", order)
}

func TestPacketsCrossBothHostsLinksUnlessPaired(t *testing.T) {
	n := New(1)
	a, b := bind(t, n.NewHost("a")), bind(t, n.NewHost("b"))
	a.host.SetProfile(Profile{Delay: 60 * ms})
	b.host.SetProfile(Profile{Delay: 30 * ms})
	require.True(t, a.reaches(b.addr(), b))
	assert.Equal(t, 90*ms, b.at)
	assert.Equal(t, Traffic{Packets: 1, Bytes: 33, Datagrams: 1}, b.host.Stats().Down)

	n.SetPair(a.host, b.host, Profile{Delay: 10 * ms})
	require.True(t, b.reaches(a.addr(), a))
	assert.Equal(t, time.Second+10*ms, a.at)
}

func TestSocketsServeEveryAddressAndFollowTheHost(t *testing.T) {
	n := New(1)
	ip := netip.MustParseAddr
	server := bind(t, n.NewHost("server", ip("192.0.2.1"), ip("192.0.2.2"), ip("2001:db8::1")))
	client := bind(t, n.NewHost("client"))
	second, v6 := netip.AddrPortFrom(n.Lookup("server")[1], server.Port()), netip.AddrPortFrom(ip("2001:db8::1"), server.Port())

	require.True(t, client.reaches(second, server))
	server.SendFrom(server.last.To.Addr(), server.last.From, nil)
	n.Run(0)
	assert.Equal(t, second, client.last.From)
	assert.False(t, client.reaches(v6, server))

	old := client.addr()
	client.host.SetAddrs(ip("2001:db8::9"), ip("192.0.2.9"))
	client.host.Rebind()
	assert.False(t, server.reaches(old, client))
	require.True(t, client.reaches(v6, server))
	assert.NotEqual(t, old.Port(), server.last.From.Port())
	assert.True(t, server.reaches(server.last.From, client))

	_, err := server.host.Bind(server.Port(), nil)
	assert.ErrorIs(t, err, errPortInUse)
}

func TestFaultsDropOnlyWhatTheyName(t *testing.T) {
	for name, c := range map[string]struct {
		faults   Faults
		up, down bool
	}{
		"up":     {Faults{BlockUDP: Up}, false, true},
		"down":   {Faults{BlockUDP: Down}, true, false},
		"tcp":    {Faults{BlockTCP: Both}, true, true},
		"ipv4":   {Faults{BlockIPv4: true}, false, false},
		"ipv6":   {Faults{BlockIPv6: true}, true, true},
		"large":  {Faults{MaxDatagram: 4}, false, false},
		"small":  {Faults{MaxDatagram: 5}, true, true},
		"filter": {Faults{Drop: func(d Datagram) bool { return d.From.Addr().Less(d.To.Addr()) }}, false, true},
	} {
		n := New(1)
		a, b := bind(t, n.NewHost("a")), bind(t, n.NewHost("b"))
		a.host.SetFaults(c.faults)
		assert.Equal(t, c.up, a.reaches(b.addr(), b), name)
		assert.Equal(t, c.down, b.reaches(a.addr(), a), name)
	}
}

func TestATappedDatagramCanBeInjectedFromElsewhere(t *testing.T) {
	n := New(1)
	a, b := bind(t, n.NewHost("a")), bind(t, n.NewHost("b"))
	third := netip.MustParseAddrPort("203.0.113.1:9")
	n.Tap(func(d Datagram) { n.Inject(Datagram{From: third, To: d.To, Data: d.Data}) })
	a.host.SetFaults(Blackout())
	require.True(t, a.reaches(b.addr(), b))
	assert.Equal(t, third, b.last.From)
}

func TestAFrozenHostCatchesUpAndACrashedOneForgets(t *testing.T) {
	n := New(1)
	a, b := bind(t, n.NewHost("a")), bind(t, n.NewHost("b"))
	var fired []time.Duration
	timer := b.host.NewTimer(func() { fired = append(fired, n.Elapsed()) })
	timer.Reset(ms)
	b.host.Freeze(time.Second)
	a.Send(b.addr(), []byte("1"))
	a.Send(b.addr(), []byte("2"))
	n.Run(2 * time.Second)
	assert.Equal(t, []string{"1", "2"}, b.got)
	assert.Equal(t, time.Second, b.at)

	timer.Reset(ms)
	b.host.Crash()
	assert.False(t, a.reaches(b.addr(), b))
	assert.Equal(t, []time.Duration{time.Second}, fired)
}

func TestOneSeedGivesOneRun(t *testing.T) {
	run := func(seed uint64) uint64 {
		n := New(seed)
		server := bind(t, n.NewHost("server"))
		player := bind(t, n.NewNAT(Symmetric, netip.Addr{}).NewHost("player"))
		player.host.SetProfile(MustProfile("loss20,reorder=5%,duplicate=5%,outage=5%"))
		_, err := server.host.Listen(server.Port(), func(s *Stream) StreamHandler { return StreamHandler{Message: s.Send} })
		require.NoError(t, err)
		stream := player.host.Dial(server.addr(), StreamHandler{})
		n.Every(10*ms, func() {
			msg := make([]byte, 16)
			_, _ = player.host.Rand().Read(msg)
			player.Send(server.addr(), msg)
			stream.Send(msg)
		})
		n.Run(10 * time.Second)
		return n.Hash()
	}
	first := run(1)
	assert.Equal(t, first, run(1))
	assert.NotEqual(t, first, run(2))
}

func BenchmarkDatagram(b *testing.B) {
	n := New(1)
	player, server := bind(b, n.NewHost("player")), n.NewHost("server")
	player.host.SetProfile(MustProfile("loss5"))
	_, err := server.Bind(7, nil)
	require.NoError(b, err)
	to, msg := netip.AddrPortFrom(server.Addr(), 7), make([]byte, 60)
	b.ReportAllocs()
	for b.Loop() {
		player.Send(to, msg)
		n.Run(ms)
	}
}

func TestAHostCanBeFrozenForEver(t *testing.T) {
	n := New(1)
	h := n.NewHost("h")
	n.Run(time.Second)
	h.NewTimer(func() { t.Error("the timer fired") }).Reset(0)
	h.Freeze(math.MaxInt64)
	n.Run(24 * time.Hour)
}
