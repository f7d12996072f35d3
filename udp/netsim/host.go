package netsim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

var errPortInUse = errors.New("port in use")

const (
	firstEphemeral = 32768
	ephemeralPorts = 1<<16 - firstEphemeral
)

// A Host is a machine on a Network, with one link. A packet crosses its
// sender's link Up and then its receiver's link Down, so a test usually gives
// each player a profile and leaves the server's link perfect.
type Host struct {
	net     *Network
	nat     *NAT // nil on the public network
	name    string
	addrs   []netip.Addr
	link    duplex
	faults  Faults
	stats   Stats
	entropy *rand.ChaCha8
	process *process
	clock   hostClock

	ports     int // how many ephemeral ports have been tried
	sockets   map[uint16]*Socket
	listeners map[uint16]*Listener
	streams   map[flow]*Stream
}

func newHost(n *Network, nat *NAT, name string, addrs []netip.Addr) *Host {
	if n.names[name] != nil {
		panic("netsim: there is already a host named " + strconv.Quote(name))
	}
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], n.nextSeed())
	h := &Host{net: n, nat: nat, name: name, link: newDuplex(Profile{}, n.nextSeed()), entropy: rand.NewChaCha8(key)}
	h.boot()
	h.SetAddrs(addrs...)
	n.names[name] = h
	return h
}

func (h *Host) boot() {
	h.process = &process{clock: &h.clock}
	h.sockets, h.listeners, h.streams = map[uint16]*Socket{}, map[uint16]*Listener{}, map[flow]*Stream{}
}

// Network returns the network that the host is on.
func (h *Host) Network() *Network { return h.net }

// Name returns the name under which [Network.Lookup] finds the host.
func (h *Host) Name() string { return h.name }

// Addr returns the host's first address.
func (h *Host) Addr() netip.Addr { return h.addrs[0] }

// SetAddrs moves the host to other addresses, or to a fresh IPv4 address if
// none is given. Sockets stay bound. Streams on an address that is gone hang,
// as real ones do. It panics if another host has one of the addresses.
func (h *Host) SetAddrs(addrs ...netip.Addr) {
	r := &h.net.public
	if h.nat != nil {
		r = &h.nat.private
	}
	if len(addrs) == 0 {
		addrs = []netip.Addr{r.fresh()}
	}
	for _, a := range h.addrs {
		delete(r.hosts, a)
	}
	h.addrs = nil
	for _, a := range addrs {
		r.claim(a.Unmap(), h)
		h.addrs = append(h.addrs, a.Unmap())
	}
}

// SetProfile changes the host's link. Packets that are on it keep their fate.
func (h *Host) SetProfile(p Profile) { h.link.setProfile(p) }

// SetFaults replaces the host's faults. They act where the link meets the host.
func (h *Host) SetFaults(f Faults) { h.faults = f }

// Stats returns what the host has sent and received.
func (h *Host) Stats() Stats { return h.stats }

// Rand returns the host's seeded stand-in for crypto/rand.Reader.
func (h *Host) Rand() io.Reader { return h.entropy }

// NewTimer returns a stopped timer that belongs to the host's software: it
// goes by the host's clock, waits during a Freeze and never fires after a Crash.
func (h *Host) NewTimer(f func()) *Timer {
	t := h.net.NewTimer(f)
	t.owner = h.process
	return t
}

// Freeze suspends the host for d. Its timers and the packets that reach it
// wait, and then all come at once.
func (h *Host) Freeze(d time.Duration) {
	h.process.thaw = max(h.process.thaw, h.net.now+min(d, forever))
}

// Crash discards the host's sockets, listeners, streams and timers without
// telling anyone. The host can be used again at once.
func (h *Host) Crash() {
	for _, s := range h.streams {
		s.discard()
	}
	h.process.dead = true
	h.boot()
}

func (h *Host) owns(a netip.Addr) bool { return slices.Contains(h.addrs, a) }

// neighbour returns the host at an address that is reached without crossing
// h's link: h itself, or another behind the same NAT.
func (h *Host) neighbour(a netip.Addr) *Host {
	switch {
	case h.owns(a):
		return h
	case h.nat != nil:
		return h.nat.private.hosts[a]
	}
	return nil
}

// source returns the host's first address of the same family as to, if any.
func (h *Host) source(to netip.Addr) netip.Addr {
	for _, a := range h.addrs {
		if a.Is4() == to.Unmap().Is4() {
			return a
		}
	}
	return netip.Addr{}
}

// pickPort checks that a port is free, or finds a free one in place of 0.
func (h *Host) pickPort(port uint16, taken func(uint16) bool) (uint16, error) {
	if port != 0 {
		if taken(port) {
			return 0, fmt.Errorf("%s:%d: %w", h.name, port, errPortInUse)
		}
		return port, nil
	}
	for range ephemeralPorts {
		h.ports++
		port = uint16(firstEphemeral + h.ports%ephemeralPorts)
		if !taken(port) {
			return port, nil
		}
	}
	return 0, fmt.Errorf("%s: every ephemeral %w", h.name, errPortInUse)
}
