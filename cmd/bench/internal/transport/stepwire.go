package transport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/dtls"
	"github.com/stepwire/stepwire/session/webrtc"
)

// stepwire is package session on one of its paths. The server's connections share a group.
type stepwire struct {
	path       Name
	redundancy ack.Redundancy
	forPages   bool
}

// ForPages returns Stepwire on one of its paths, with a server that a page can reach.
func ForPages(path Name) Transport { return stepwire{path: path, forPages: true} }

// AdmitPages lets in a page that was served on loopback. It turns TLS off, since a page cannot pin a certificate.
func AdmitPages(opts *session.ListenOptions) {
	opts.Plain = true
	opts.Origins = []string{"127.0.0.1:*"}
}

const (
	channel     = 10 // the first that is an application's own
	bulkChannel = channel + 1
)

// options returns what both ends need for the path that n names: the defaults, and its carrier.
func (n Name) options() session.Options {
	switch session.Path(n) {
	case session.DTLS:
		return session.Options{Carriers: []session.Carrier{dtls.New(dtls.Options{})}}
	case session.WebRTC:
		return session.Options{Carriers: []session.Carrier{webrtc.New(webrtc.Options{})}}
	default:
		return session.Options{}
	}
}

// ListenOptions serves the path that n names. It lifts the limit on logins, since all clients may come from one address.
func (n Name) ListenOptions() session.ListenOptions {
	return session.ListenOptions{Options: n.options(), LoginsPerMinute: math.MaxInt32}
}

// DialOptions asks for the path that n names.
func (n Name) DialOptions() session.DialOptions {
	return session.DialOptions{Options: n.options(), Path: session.Path(n), Timeout: patience}
}

const (
	patience = time.Minute
	retry    = time.Millisecond
)

// AwaitPath waits until inUse reports the path that n names, which for Default is UDP. A connection
// starts on its WebSocket, and must not be measured there under another name.
func (n Name) AwaitPath(inUse func() session.Path) error {
	want := session.Path(n)
	if n == Default {
		want = session.UDP
	}
	for began := time.Now(); inUse() != want; time.Sleep(10 * retry) {
		if time.Since(began) > patience {
			return fmt.Errorf("the connection is still on %s after %v, not %s", inUse(), patience, want)
		}
	}
	return nil
}

// InviteTo makes an invite from the URL of a listener or a relay.
func InviteTo(u session.URL) Invite {
	return Invite{netip.MustParseAddrPort(u.Host).Port(), []byte(u.String())}
}

// URL returns the URL that InviteTo was given, with host as its host.
func (i Invite) URL(host netip.Addr) (string, error) {
	u, err := session.ParseURL(string(i.Credential))
	u.Host = netip.AddrPortFrom(host, i.Port).String()
	return u.String(), err
}

func (t stepwire) Listen(ctx context.Context, host netip.Addr, handle Handler) (Server, error) {
	s := &groupServer{handle: handle, conns: map[*session.Peer]Conn{}}
	opts := t.path.ListenOptions()
	opts.Redundancy = t.redundancy
	if t.forPages {
		AdmitPages(&opts)
	}
	opts.Login = func(context.Context, *session.Request) (session.Admission, error) {
		s.ready.Wait()
		return session.Admission{Group: s.group, Join: s.join}, nil
	}
	s.ready.Add(1)
	defer s.ready.Done()
	listener, err := session.Listen(netip.AddrPortFrom(host, 0).String(), opts)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, listener.Abort)
	s.invite, s.group = InviteTo(listener.URL()), listener.NewGroup(s)
	return s, nil
}

type groupServer struct {
	ready  sync.WaitGroup // until invite and group are set
	invite Invite
	group  *session.Group
	handle Handler

	// Under the group's lock.
	peers []*session.Peer
	conns map[*session.Peer]Conn
}

func (s *groupServer) Invite() Invite { return s.invite }

func (s *groupServer) join(_ time.Time, p *session.Peer) ([]byte, error) {
	s.peers, s.conns[p] = append(s.peers, p), peerConn{s.group, p}
	return nil, nil
}

func (s *groupServer) Receive(_ time.Time, p *session.Peer, _ uint8, msg []byte) {
	s.handle(s.conns[p], msg)
}

func (s *groupServer) Leave(_ time.Time, p *session.Peer, _ error) {
	s.peers = slices.DeleteFunc(s.peers, func(other *session.Peer) bool { return other == p })
	delete(s.conns, p)
}

func (*groupServer) Wake(time.Time) time.Time { return time.Time{} }

func (s *groupServer) Broadcast(msg []byte) (sent int) {
	s.group.Do(func(time.Time) {
		for _, p := range s.peers {
			if p.Send(channel, msg) == nil {
				sent++
			}
		}
	})
	return sent
}

type peerConn struct {
	group *session.Group
	peer  *session.Peer
}

func (c peerConn) Send(msg []byte) error     { return c.sendOn(channel, msg) }
func (c peerConn) SendBulk(msg []byte) error { return c.sendOn(bulkChannel, msg) }

func (c peerConn) sendOn(channel uint8, msg []byte) error {
	return persist(func() (err error) {
		c.group.Do(func(time.Time) { err = c.peer.Send(channel, msg) })
		return err
	})
}

// persist turns back-pressure into blocking, which is how the peers express it.
func persist(send func() error) error {
	for ; ; time.Sleep(retry) {
		if err := send(); !errors.Is(err, session.ErrBackPressure) {
			return err
		}
	}
}

func (t stepwire) Dial(ctx context.Context, host netip.Addr, invite Invite, handle Handler) (Conn, error) {
	url, err := invite.URL(host)
	if err != nil {
		return nil, err
	}
	opts := t.path.DialOptions()
	opts.Redundancy = t.redundancy
	conn, err := session.Dial(ctx, url, opts)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Abort)
	c := clientConn{conn}
	go c.read(handle)
	return c, t.path.AwaitPath(func() session.Path { return conn.Stats().Path })
}

type clientConn struct{ conn *session.Conn }

func (c clientConn) Send(msg []byte) error {
	defer c.conn.Flush()
	return persist(func() error { return c.conn.Send(channel, msg) })
}

func (c clientConn) read(handle Handler) {
	for {
		msg, err := c.conn.Receive(context.Background())
		if err != nil {
			return
		}
		handle(c, msg.Data)
	}
}
