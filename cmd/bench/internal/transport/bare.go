package transport

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"golang.org/x/crypto/chacha20poly1305"
)

// bare is the least that an encrypted UDP server can do: one standard-library call and one
// ChaCha20-Poly1305 operation for each message, with no acks, timers or replay filter. A packet is
// its nonce and the sealed message. It shares no code with Stepwire, so it cannot hide a cost there.
type bare struct{}

const (
	nonceSize     = chacha20poly1305.NonceSize
	maxBarePacket = nonceSize + MaxMessage + chacha20poly1305.Overhead
)

func (bare) Listen(ctx context.Context, host netip.Addr, handle Handler) (Server, error) {
	key := make([]byte, chacha20poly1305.KeySize)
	rand.Read(key)
	s, err := openBareSocket(ctx, host, key)
	if err != nil {
		return nil, err
	}
	clients := &roster{invite: Invite{portOf(s.udp.LocalAddr()), key}}
	known := map[netip.AddrPort]*bareConn{}
	go s.read(func(from netip.AddrPort, msg []byte) {
		c := known[from]
		if c == nil {
			c = s.connect(from)
			known[from] = c
			clients.add(c)
		}
		handle(c, msg)
	})
	return clients, nil
}

func (bare) Dial(ctx context.Context, host netip.Addr, invite Invite, handle Handler) (Conn, error) {
	local := netip.IPv4Unspecified()
	if host.IsLoopback() {
		local = host
	}
	s, err := openBareSocket(ctx, local, invite.Credential)
	if err != nil {
		return nil, err
	}
	c := s.connect(netip.AddrPortFrom(host, invite.Port))
	go s.read(func(_ netip.AddrPort, msg []byte) { handle(c, msg) })
	return c, nil
}

type bareSocket struct {
	udp  *net.UDPConn
	aead cipher.AEAD
}

func openBareSocket(ctx context.Context, host netip.Addr, key []byte) (*bareSocket, error) {
	aead, err := chacha20poly1305.New(key)
	if err != nil {
		return nil, err
	}
	udp, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(host, 0)))
	if err != nil {
		return nil, err
	}
	closeWith(ctx, udp)
	return &bareSocket{udp, aead}, udp.SetReadBuffer(socketBuffer)
}

func (s *bareSocket) read(handle func(from netip.AddrPort, msg []byte)) {
	buf := make([]byte, maxBarePacket)
	for {
		n, from, err := s.udp.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if n < nonceSize {
			continue
		}
		sealed := buf[nonceSize:n]
		if msg, err := s.aead.Open(sealed[:0], buf[:nonceSize], sealed, nil); err == nil {
			handle(from, msg)
		}
	}
}

func (s *bareSocket) connect(remote netip.AddrPort) *bareConn {
	c := &bareConn{socket: s, remote: remote}
	rand.Read(c.packet[:nonceSize]) // all senders share a key, so each counts from its own start
	return c
}

type bareConn struct {
	socket *bareSocket
	remote netip.AddrPort
	packet [maxBarePacket]byte
}

func (c *bareConn) Send(msg []byte) error {
	nonce := c.packet[:nonceSize]
	binary.LittleEndian.PutUint64(nonce, binary.LittleEndian.Uint64(nonce)+1)
	_, err := c.socket.udp.WriteToUDPAddrPort(c.socket.aead.Seal(nonce, nonce, msg, nil), c.remote)
	return err
}
