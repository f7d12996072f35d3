package link

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
	"github.com/stepwire/stepwire/udp/netsim"
)

// Open makes the link's devices and starts carrying packets.
func Open(cfg Config) (Link, error) {
	if cfg.Shaper != TUN {
		err := CheckNetem(cfg.Profile)
		if err == nil {
			err = probeNetem()
		}
		if err == nil {
			return openNetem(cfg)
		}
		if cfg.Shaper == Netem {
			return nil, err
		}
	}
	return openPump(cfg)
}

// An end is the server's or the clients' side of a link.
type end struct {
	name          string
	pid           int
	sends         netsim.Direction
	local, remote func(line int) netip.Addr
}

func (cfg Config) ends() [2]end {
	return [2]end{
		{"client", cfg.ClientPID, netsim.Up, clientAddr, ServerAddr},
		{"server", cfg.ServerPID, netsim.Down, ServerAddr, clientAddr},
	}
}

func deviceName(line int) string { return fmt.Sprintf("line%d", line) }

// setUp enters the end's namespace, calls create for each line, and gives the line's device its
// address and route.
func (e end) setUp(lines int, create func(line int) error) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", e.pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return worker.OnOwnThread(func() error {
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter the %s's namespace: %w", e.name, err)
		}
		// Strict reverse paths keep a client that tries every local address, as ICE does, on its line.
		if err := errors.Join(silenceIPv6(), enable("ipv4/conf/all/rp_filter"), enable("ipv4/conf/default/rp_filter")); err != nil {
			return err
		}
		for line := range lines {
			if err := create(line); err != nil {
				return err
			}
			if err := e.address(line); err != nil {
				return fmt.Errorf("set up the %s's %s: %w", e.name, deviceName(line), err)
			}
		}
		return nil
	})
}

func (e end) address(line int) error {
	device, err := raise(deviceName(line))
	if err != nil {
		return err
	}
	return netlink.AddrAdd(device, &netlink.Addr{IPNet: hostNet(e.local(line)), Peer: hostNet(e.remote(line))})
}

// raise brings a device up. It never uses ARP, which a lossy line would hold up.
func raise(name string) (netlink.Link, error) {
	device, err := netlink.LinkByName(name)
	if err != nil {
		return nil, err
	}
	return device, errors.Join(netlink.LinkSetARPOff(device), netlink.LinkSetUp(device))
}

func hostNet(addr netip.Addr) *net.IPNet { return netlink.NewIPNet(addr.AsSlice()) }

// enable turns on a setting of the calling thread's network namespace.
func enable(name string) error {
	if err := os.WriteFile("/proc/sys/net/"+name, []byte("1"), 0); err != nil {
		return fmt.Errorf("%w: in a container, start it with --privileged", err)
	}
	return nil
}

// silenceIPv6 keeps router solicitations out of the counts.
func silenceIPv6() error {
	if err := enable("ipv6/conf/default/disable_ipv6"); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Loopback brings up the loopback device of the caller's namespace, as a link that impairs nothing.
// It cannot tell directions apart, and counts every packet as Up, without its bytes.
func Loopback() (Link, error) {
	if _, err := raise("lo"); err != nil {
		return nil, fmt.Errorf("bring up the loopback device: %w", err)
	}
	return &loopback{}, nil
}

type loopback struct{ taken Traffic }

func (*loopback) Impair() error { return nil }

func (l *loopback) Take() (Stats, error) {
	device, err := netlink.LinkByName("lo")
	if err != nil {
		return Stats{}, err
	}
	total := Traffic{Packets: device.Attrs().Statistics.RxPackets}
	s := Stats{Up: total.minus(l.taken)}
	l.taken = total
	return s, nil
}
