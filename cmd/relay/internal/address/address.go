// Package address reads the addresses in a relay's settings, and chooses the
// one that it tells players.
package address

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// HostPort is a host name or IP address with a port. Either may be zero.
type HostPort struct {
	Host string
	Port uint16
}

// String returns the form that net.Listen and URLs take.
func (a HostPort) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

// Wildcard reports whether a stands for all of the machine's addresses.
func (a HostPort) Wildcard() bool {
	ip, err := netip.ParseAddr(a.Host)
	return a.Host == "" || err == nil && ip.IsUnspecified()
}

// Loopback reports whether only this machine can reach a.
func (a HostPort) Loopback() bool {
	ip, err := netip.ParseAddr(a.Host)
	return a.Host == "localhost" || err == nil && ip.IsLoopback()
}

// Private reports whether a is an IP address that the internet cannot reach.
func (a HostPort) Private() bool {
	ip, err := netip.ParseAddr(a.Host)
	return a.Loopback() || err == nil && private(ip)
}

// carrierNAT is the shared address space of RFC 6598.
var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func private(ip netip.Addr) bool {
	return !ip.IsGlobalUnicast() || ip.IsPrivate() || carrierNAT.Contains(ip)
}

// ParseListen reads [HOST]:PORT, or a port alone. Port 0 asks for a free one.
func ParseListen(s string) (HostPort, error) {
	s = strings.TrimSpace(s)
	if isNumber(s) {
		s = ":" + s
	}
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		return HostPort{}, fmt.Errorf("%q is not HOST:PORT; write it like :7777, 127.0.0.1:7777 or [::1]:7777", s)
	}
	return parse(host, port)
}

// ParsePublic reads HOST[:PORT], an address that players can be sent to.
func ParsePublic(s string) (HostPort, error) {
	s = strings.TrimSpace(s)
	if strings.ContainsAny(s, "/@") {
		return HostPort{}, errors.New("give HOST or HOST:PORT, such as relay.example.com, not a URL")
	}
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(s, "["), "]"), "0"
	}
	a, err := parse(host, port)
	if err == nil && (a.Wildcard() || strings.Contains(a.Host, "%")) {
		return HostPort{}, fmt.Errorf("players cannot connect to %q; give the name or address that they reach this machine at", s)
	}
	return a, err
}

// ParseDomain reads a fully qualified host name, and returns it in ASCII.
func ParseDomain(s string) (string, error) {
	name, err := parseName(strings.TrimSpace(s))
	if err != nil || !strings.Contains(name, ".") {
		return "", fmt.Errorf("%q is not a domain name such as relay.example.com", s)
	}
	return name, nil
}

func parse(host, port string) (HostPort, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return HostPort{}, fmt.Errorf("port %q is not a number from 0 to 65535", port)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	} else if host != "" {
		host, err = parseName(host)
		if err != nil {
			return HostPort{}, err
		}
	}
	return HostPort{Host: host, Port: uint16(number)}, nil
}

var hostNames = idna.New(idna.MapForLookup(), idna.VerifyDNSLength(true))

func parseName(s string) (string, error) {
	name, err := hostNames.ToASCII(strings.TrimSuffix(s, "."))
	if err == nil {
		// Bytes that are not UTF-8 pass the first time, as a name that is invalid.
		name, err = hostNames.ToASCII(name)
	}
	// A name that ends in a number is a mistyped IP address, or a port.
	if last := name[strings.LastIndex(name, ".")+1:]; err != nil || last == "" || isNumber(last) {
		return "", fmt.Errorf("%q is neither a host name nor an IP address", s)
	}
	return name, nil
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// Advertised returns the address to tell players. What public leaves out
// comes from listen, and if that is a wildcard, from the machine's own
// addresses. It asks nobody else, so behind NAT the answer is private.
func Advertised(public, listen HostPort) HostPort {
	public.Port = cmp.Or(public.Port, listen.Port)
	switch {
	case public.Host != "":
	case !listen.Wildcard():
		public.Host = listen.Host
	default:
		public.Host = best(ownAddresses(), listen.Host == "0.0.0.0").String()
	}
	return public
}

func ownAddresses() []netip.Addr {
	var own []netip.Addr
	interfaces, _ := net.Interfaces() // Without any, loopback is advertised, with a warning.
	for _, in := range interfaces {
		if in.Flags&net.FlagRunning == 0 {
			continue
		}
		addrs, _ := in.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				own = append(own, prefix.Addr())
			}
		}
	}
	return own
}

// best prefers IPv4, which every player has, then public addresses, then the
// earliest interface, since bridges and tunnels come after the real one.
func best(own []netip.Addr, only4 bool) netip.Addr {
	choice, top := netip.AddrFrom4([4]byte{127, 0, 0, 1}), 0
	for _, ip := range own {
		if !ip.IsGlobalUnicast() || only4 && !ip.Is4() {
			continue
		}
		rank := 1
		if ip.Is4() {
			rank += 2
		}
		if !private(ip) {
			rank++
		}
		if rank > top {
			choice, top = ip, rank
		}
	}
	return choice
}
