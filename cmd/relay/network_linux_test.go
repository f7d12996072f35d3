package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/cmd/relay/internal/check"
)

// cloud is a machine whose own address is 10.0.0.2, a provider's router that
// maps 203.0.113.7 to it, and a player outside.
func cloud(t *testing.T) (machine, router, player cmdtest.Host) {
	t.Helper()
	machine, router, player = cmdtest.NewHost(t), cmdtest.NewHost(t), cmdtest.NewHost(t)
	router.IP(
		"link add inside type veth peer name eth0 netns "+machine.PID, "addr add 10.0.0.1/24 dev inside", "link set inside up",
		"link add outside type veth peer name eth0 netns "+player.PID, "addr add 203.0.113.7/24 dev outside", "link set outside up")
	router.Start(cmdtest.Tool(t, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")).Succeed()
	router.NFT(`table ip provider {
		chain in { type nat hook prerouting priority dstnat; ip daddr 203.0.113.7 dnat to 10.0.0.2; }
		chain out { type nat hook postrouting priority srcnat; ip saddr 10.0.0.2 snat to 203.0.113.7; }
		chain firewall { type filter hook forward priority filter; }
	}`)
	machine.IP("addr add 10.0.0.2/24 dev eth0", "link set eth0 up", "route add default via 10.0.0.1")
	player.IP("addr add 203.0.113.20/24 dev eth0", "link set eth0 up")
	cmdtest.Await(t, "the link", func() bool {
		return strings.Contains(machine.IP("link show eth0"), "state UP")
	})
	return machine, router, player
}

func TestBehindNATOnlyAPublicAddressMakesAnInviteThatWorks(t *testing.T) {
	t.Parallel()
	machine, _, player := cloud(t)
	bare := listening(machine.Start(relayCommand(t, "serve")))
	assert.Equal(t, "10.0.0.2:7777", bare.invite.Host)
	assert.Equal(t, "http://127.0.0.1:7778", bare.admin)
	assert.Contains(t, bare.Stderr(), "names a private address")
	report := checked(player.Start(checkCommandLine(t, bare.url())))
	assert.Equal(t, check.TCP, report.Failed)
	assert.Contains(t, report.Advice, "needs --public")

	public := listening(machine.Start(relayCommand(t, "serve", "--listen", ":7000", "--public", "203.0.113.7")))
	assert.Equal(t, "203.0.113.7:7000", public.invite.Host)
	assert.NotEqual(t, bare.admin, public.admin, "a second relay moves its admin port aside")
	assert.NotContains(t, public.Stderr(), "names a private address")
	assert.True(t, checked(player.Start(checkCommandLine(t, public.url()))).OK)
}

func TestCheckNamesTheFirewallRuleInTheWay(t *testing.T) {
	t.Parallel()
	machine, router, player := cloud(t)
	s := listening(machine.Start(relayCommand(t, "serve", "--public", "203.0.113.7")))
	checkThrough := func(rule string, flags ...string) check.Report {
		router.NFT("flush chain provider firewall", "add rule provider firewall "+rule)
		return checked(player.Start(checkCommandLine(t, s.url(), flags...)))
	}

	report := checkThrough("tcp dport 7777 drop", "--timeout", "300ms")
	assert.Equal(t, check.TCP, report.Failed)
	assert.Contains(t, report.Advice, "dropping TCP port 7777")

	report = checkThrough("udp dport 7777 drop", "--timeout", "4s")
	assert.Equal(t, check.UDP, report.Failed)
	assert.Contains(t, report.Advice, "Open UDP port 7777")
	assert.Contains(t, report.Advice, "the relay's own port instead")

	report = checkThrough("udp dport 7777 numgen random mod 4 0 drop", "--pings", "200")
	require.True(t, report.OK)
	assert.InDelta(t, 0.25, report.Loss, 0.18, "the loss is the network's, with nothing repaired")
}
