package link

import (
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"

	"github.com/stepwire/stepwire/udp/netsim"
)

// netemLink makes this namespace a router with a veth to each end of each line. Packets are counted
// as they come in and shaped as they go out, so no sender feels netem as a queue of its own.
type netemLink struct {
	profile  netsim.Profile
	from     map[int]netsim.Direction // by device index: which way the packets that come in are going
	up, down Traffic                  // totals at the last Take
}

const (
	ethernetHeader = 14
	netemLimit     = 100_000 // packets in flight on a line
	// With a rate set, netem's jitter keeps packets in order. This one, in bytes a second, delays none.
	netemRate = 4e9
)

// Without ARP a device sends to its own hardware address, so all share one.
var sharedMAC = net.HardwareAddr{0x02, 0, 0, 0, 0, 1}

// probeNetem tries netem on this namespace's loopback device, which carries nothing.
func probeNetem() error {
	lo, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.QdiscReplace(netem(lo.Attrs().Index, netsim.Profile{}))
	}
	if err != nil {
		return fmt.Errorf("this kernel has no netem (%w): try sudo modprobe sch_netem, or use --shaper auto", err)
	}
	return nil
}

func openNetem(cfg Config) (Link, error) {
	if err := errors.Join(silenceIPv6(), enable("ipv4/ip_forward")); err != nil {
		return nil, err
	}
	l := &netemLink{profile: cfg.Profile, from: map[int]netsim.Direction{}}
	for _, e := range cfg.ends() {
		for line := range cfg.Lines {
			if err := l.connect(e, line); err != nil {
				return nil, fmt.Errorf("make a veth to the %s: %w", e.name, err)
			}
		}
		if err := e.setUp(cfg.Lines, segmentAtSender); err != nil {
			return nil, err
		}
	}
	return l, l.apply(gentle(cfg.Profile))
}

func (l *netemLink) connect(e end, line int) error {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.HardwareAddr = fmt.Sprintf("%s%d", e.name, line), sharedMAC
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = deviceName(line), sharedMAC, netlink.NsPid(e.pid)
	if err := netlink.LinkAdd(veth); err != nil {
		return err
	}
	device, err := raise(veth.Name)
	if err != nil {
		return err
	}
	index := device.Attrs().Index
	l.from[index] = e.sends
	return netlink.RouteAdd(&netlink.Route{LinkIndex: index, Dst: hostNet(e.local(line)), Scope: netlink.SCOPE_LINK})
}

// segmentAtSender stops offloading, under which netem would take a train of packets for one.
func segmentAtSender(line int) error {
	device, err := netlink.LinkByName(deviceName(line))
	if err != nil {
		return err
	}
	return netlink.LinkSetGSOMaxSegs(device, 1)
}

func netem(device int, p netsim.Profile) netlink.Qdisc {
	return netlink.NewNetem(
		netlink.QdiscAttrs{LinkIndex: device, Parent: netlink.HANDLE_ROOT, Handle: netlink.MakeHandle(1, 0)},
		netlink.NetemQdiscAttrs{
			Latency:   uint32(p.Delay.Microseconds()),
			Jitter:    uint32(p.Jitter.Microseconds()),
			Loss:      float32(100 * p.Loss),
			Duplicate: float32(100 * p.Duplicate),
			Limit:     netemLimit,
			Rate64:    netemRate,
		})
}

func (l *netemLink) apply(p netsim.Profile) error {
	for device := range l.from {
		if err := netlink.QdiscReplace(netem(device, p)); err != nil {
			return fmt.Errorf("apply %s with netem: %w", p, err)
		}
	}
	return nil
}

func (l *netemLink) Impair() error { return l.apply(l.profile) }

func (l *netemLink) Take() (Stats, error) {
	devices, err := netlink.LinkList()
	if err != nil {
		return Stats{}, err
	}
	var total Stats
	for _, device := range devices {
		if direction, ours := l.from[device.Attrs().Index]; ours {
			counters, traffic := device.Attrs().Statistics, total.traffic(direction)
			traffic.Packets += counters.RxPackets
			traffic.Bytes += counters.RxBytes - ethernetHeader*counters.RxPackets
		}
	}
	s := Stats{Shaper: Netem, Up: total.Up.minus(l.up), Down: total.Down.minus(l.down)}
	l.up, l.down = total.Up, total.Down
	return s, nil
}

func (s *Stats) traffic(direction netsim.Direction) *Traffic {
	if direction == netsim.Up {
		return &s.Up
	}
	return &s.Down
}
