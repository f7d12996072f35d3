package udp

import (
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

// Interfaces come and go, so the list of them is read again after zonesMaxAge,
// or after zonesMinAge if it lacks one that is asked for.
const (
	zonesMinAge = 100 * time.Millisecond
	zonesMaxAge = 10 * time.Second
)

// A zoneTable translates between the numbers by which the kernel knows network
// interfaces and the names that package net puts in a link-local address. Two
// addresses are equal only if their zones are spelled alike. It is safe for
// concurrent use.
type zoneTable struct {
	mu      sync.Mutex
	devices []net.Interface
	read    time.Time
}

var zones zoneTable

// withZone gives a link-local address the name of the interface with that index.
func withZone(a netip.Addr, index uint32) netip.Addr {
	if index == 0 || !a.Is6() || !a.IsLinkLocalUnicast() {
		return a
	}
	if device, ok := zones.find(func(d *net.Interface) bool { return d.Index == int(index) }); ok {
		return a.WithZone(device.Name)
	}
	return a.WithZone(strconv.FormatUint(uint64(index), 10))
}

// zoneIndex returns the interface that an address's zone gives by name or by
// number, or zero.
func zoneIndex(a netip.Addr) uint32 {
	zone := a.Zone()
	if zone == "" {
		return 0
	}
	if device, ok := zones.find(func(d *net.Interface) bool { return d.Name == zone }); ok {
		return uint32(device.Index)
	}
	index, err := strconv.ParseUint(zone, 10, 32)
	if err != nil {
		return 0
	}
	return uint32(index)
}

func (z *zoneTable) find(match func(*net.Interface) bool) (net.Interface, bool) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, maxAge := range [...]time.Duration{zonesMaxAge, zonesMinAge} {
		if time.Since(z.read) > maxAge {
			z.devices, _ = net.Interfaces() // without the list, zones are numbers, as in package net
			z.read = time.Now()
		}
		for i := range z.devices {
			if match(&z.devices[i]) {
				return z.devices[i], true
			}
		}
	}
	return net.Interface{}, false
}
