package transport

import (
	"context"
	"crypto/rand"
	"net/netip"

	"github.com/xtaci/kcp-go/v5"
)

// kcpTransport is kcp-go in its fastest mode, with AES-128-GCM.
type kcpTransport struct{ fec }

// A fec follows each run of data packets with parity packets. The zero fec sends none.
type fec struct{ data, parity int }

const mostShards = 32

const (
	kcpKeySize  = 16
	kcpInterval = 10   // ms between flushes: the least that it accepts
	kcpResend   = 2    // later acks that prove a loss
	kcpWindow   = 4096 // segments: more than a minute of messages, so that it never closes
)

// socketBuffer is asked for on every peer's UDP server. The kernel may grant less.
const socketBuffer = 4 << 20

func (t kcpTransport) Listen(ctx context.Context, host netip.Addr, handle Handler) (Server, error) {
	key := make([]byte, kcpKeySize)
	rand.Read(key)
	cipher, err := kcp.NewAESGCMCrypt(key)
	if err != nil {
		return nil, err
	}
	listener, err := kcp.ListenWithOptions(netip.AddrPortFrom(host, 0).String(), cipher, t.data, t.parity)
	if err != nil {
		return nil, err
	}
	closeWith(ctx, listener)
	if err := listener.SetReadBuffer(socketBuffer); err != nil {
		return nil, err
	}
	clients := &roster{invite: Invite{portOf(listener.Addr()), key}}
	go func() {
		for {
			s, err := listener.AcceptKCP()
			if err != nil {
				return
			}
			clients.add(t.start(ctx, s, handle))
		}
	}()
	return clients, nil
}

func (t kcpTransport) Dial(ctx context.Context, host netip.Addr, invite Invite, handle Handler) (Conn, error) {
	cipher, err := kcp.NewAESGCMCrypt(invite.Credential)
	if err != nil {
		return nil, err
	}
	s, err := kcp.DialWithOptions(netip.AddrPortFrom(host, invite.Port).String(), cipher, t.data, t.parity)
	if err != nil {
		return nil, err
	}
	return t.start(ctx, s, handle), nil
}

func (t kcpTransport) start(ctx context.Context, s *kcp.UDPSession, handle Handler) Conn {
	const noDelay, noCongestionControl = 1, 1
	s.SetNoDelay(noDelay, kcpInterval, kcpResend, noCongestionControl)
	s.SetWindowSize(kcpWindow, kcpWindow)
	s.SetWriteDelay(false)
	s.SetACKNoDelay(false) // immediate acks cost packets, and make the tail no shorter
	closeWith(ctx, s)
	c := kcpConn{s}
	go c.read(handle)
	return c
}

type kcpConn struct{ s *kcp.UDPSession }

func (c kcpConn) Send(msg []byte) error {
	_, err := c.s.Write(msg)
	return err
}

func (c kcpConn) read(handle Handler) {
	buf := make([]byte, MaxMessage)
	for {
		n, err := c.s.Read(buf) // outside stream mode, a read is a message
		if err != nil {
			return
		}
		handle(c, buf[:n])
	}
}
