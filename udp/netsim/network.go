package netsim

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"net/netip"
	"slices"
)

// A Network is a set of hosts on a virtual clock. Its callbacks run only from
// Run and RunUntil, never from inside another call.
type Network struct {
	*Clock
	seed    uint64
	seeds   uint64 // how many have been derived from seed
	chance  *rand.Rand
	public  realm
	nats    map[netip.Addr]*NAT
	names   map[string]*Host
	pairs   map[[2]*Host]*Link
	tap     func(Datagram)
	spare   []*packet
	hash    uint64
	scratch []byte
}

// New returns an empty network. The seed decides everything that is random in it.
func New(seed uint64) *Network {
	return &Network{
		Clock:  NewClock(),
		seed:   seed,
		chance: newRand(seed, 0),
		public: newRealm("198.18.0.1"),
		nats:   map[netip.Addr]*NAT{},
		names:  map[string]*Host{},
		pairs:  map[[2]*Host]*Link{},
	}
}

// NewHost adds a host with a perfect link and the given addresses, or a fresh
// IPv4 address if there are none. It panics if the name or an address is taken.
func (n *Network) NewHost(name string, addrs ...netip.Addr) *Host {
	return newHost(n, nil, name, addrs)
}

// Lookup returns the addresses of the host with that name, or the address that
// the name spells. It returns nil for any other name.
func (n *Network) Lookup(name string) []netip.Addr {
	if h := n.names[name]; h != nil {
		return slices.Clone(h.addrs)
	}
	if a, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{a.Unmap()}
	}
	return nil
}

// SetPair gives two hosts a link of their own, which the traffic between them
// crosses in place of each host's link. From a to b is Up. Faults and NATs
// still apply.
func (n *Network) SetPair(a, b *Host, p Profile) {
	d := newDuplex(p, n.nextSeed())
	n.pairs[[2]*Host{a, b}], n.pairs[[2]*Host{b, a}] = d.up, d.down
}

// Tap shows f every datagram that a socket sends, before anything can drop or
// translate it. A nil f removes the tap.
func (n *Network) Tap(f func(Datagram)) { n.tap = f }

// Inject sends a copy of a datagram from the middle of the network, with
// whatever source address it claims. It crosses only the receiver's link.
func (n *Network) Inject(d Datagram) { n.route(nil, n.newPacket(d)) }

// Rand returns a generator for a test's own choices. Drawing from it does not
// change what the links do.
func (n *Network) Rand() *rand.Rand { return n.chance }

// Hash digests the time, addresses and bytes of every packet delivered so far.
// Two runs of deterministic code with one seed have equal hashes. The hash is
// not cryptographic.
func (n *Network) Hash() uint64 { return n.hash }

func (n *Network) record(d Datagram) {
	// Appending an address cannot fail.
	b, _ := d.From.AppendBinary(n.scratch[:0])
	b, _ = d.To.AppendBinary(b)
	n.scratch = binary.BigEndian.AppendUint64(b, uint64(n.now))
	n.hash = mix(n.hash ^ (uint64(crc32.ChecksumIEEE(n.scratch))<<32 | uint64(crc32.ChecksumIEEE(d.Data))))
}

func (n *Network) nextSeed() uint64 {
	n.seeds++
	return mix(n.seed) ^ mix(n.seeds)<<1
}

// A realm is an address space: the public one, or that behind a NAT. A public
// address that belongs to a NAT maps to nil.
type realm struct {
	hosts map[netip.Addr]*Host
	next  netip.Addr
}

func newRealm(first string) realm {
	return realm{hosts: map[netip.Addr]*Host{}, next: netip.MustParseAddr(first)}
}

func (r *realm) fresh() netip.Addr {
	for {
		a := r.next
		r.next = a.Next()
		if _, taken := r.hosts[a]; !taken {
			return a
		}
	}
}

func (r *realm) claim(a netip.Addr, h *Host) {
	if _, taken := r.hosts[a]; taken || !a.IsValid() {
		panic("netsim: address " + a.String() + " is invalid or taken")
	}
	r.hosts[a] = h
}
