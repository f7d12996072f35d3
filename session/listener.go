package session

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/limit"
)

const (
	acceptQueue     = 1024 // connections that have logged in and wait for Accept
	shutdownLinger  = time.Second
	returnsPerLogin = 10 // the allowance for returning clients, as a multiple of that for others
)

// A Listener is a server: TCP and UDP on one port number. It is safe for
// concurrent use.
type Listener struct {
	e           *Endpoint
	opts        ListenOptions
	fingerprint string
	logins      *limit.Logins
	returns     *limit.Logins
	accepted    chan *Conn
	group       *Group          // in place of accepted, if the options have a handler
	ctx         context.Context // ends at Close
	stop        context.CancelFunc
	lingering   context.Context // ends when no control channel is to be waited for any more
	cutOff      context.CancelFunc
}

// serverSide is what an Endpoint needs of its Listener. Were it to name that type, the
// server's code would be linked into every client, and add to every page's download.
type serverSide interface {
	acceptControl(pipe Pipe, addr netip.AddrPort) *Control
	receiveFirst(now time.Time, c *Control, msg []byte)
	keyLifetime() time.Duration
	lingerContext() context.Context
}

func (l *Listener) keyLifetime() time.Duration     { return l.opts.KeyLifetime }
func (l *Listener) lingerContext() context.Context { return l.lingering }

// Listen starts a server at addr, such as ":7777". Port 0 picks a free one.
func Listen(addr string, opts ListenOptions) (*Listener, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	if addr == "" {
		addr = ":0"
	}
	l := &Listener{opts: opts, logins: limit.NewLogins(opts.LoginsPerMinute), accepted: make(chan *Conn, acceptQueue)}
	l.returns = limit.NewLogins(min(opts.LoginsPerMinute, math.MaxInt32/returnsPerLogin) * returnsPerLogin)
	if opts.Network == nil {
		if err := l.secure(); err != nil {
			return nil, err
		}
		l.opts.Network = system{server: serveWith(&l.opts), congestion: bbr}
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.lingering, l.cutOff = context.WithCancel(context.Background())
	l.e = newEndpoint(auth.Server, l.opts.Options)
	l.e.listener = l
	if opts.Handler != nil {
		l.group = l.NewGroup(opts.Handler)
	}
	if err := l.e.open(addr); err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

// secure makes a certificate if one is needed, and has the URL pin one that no
// authority issued.
func (l *Listener) secure() error {
	if l.opts.Plain {
		return nil
	}
	if l.opts.TLS == nil {
		cert, err := NewCertificate()
		if err != nil {
			return err
		}
		l.opts.TLS = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS13}
	}
	if certs := l.opts.TLS.Certificates; len(certs) == 1 && certs[0].Leaf != nil {
		if leaf := certs[0].Leaf; string(leaf.RawIssuer) == string(leaf.RawSubject) {
			l.fingerprint = Fingerprint(leaf)
		}
	}
	return nil
}

// Addr returns the address that the listener is bound to.
func (l *Listener) Addr() netip.AddrPort { return l.e.driver.Addr() }

// URL returns what a client needs to connect. If the listener is bound to all
// addresses, its Host is a loopback one: replace that for clients elsewhere.
func (l *Listener) URL() URL {
	addr := l.Addr()
	if addr.Addr().IsUnspecified() {
		addr = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), addr.Port())
	}
	return URL{Host: addr.String(), Key: l.opts.Key, Fingerprint: l.fingerprint, Plain: l.opts.Plain}
}

// Accept returns the next connection that was admitted without a group. After
// Close it returns net.ErrClosed.
func (l *Listener) Accept(ctx context.Context) (*Conn, error) {
	if l.ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	select {
	case c := <-l.accepted: // even if ctx has ended, so that a simulation can poll
		return c, nil
	default:
	}
	select {
	case c := <-l.accepted:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type joinFunc = func(now time.Time, p *Peer) ([]byte, error)

// queueConn extends join, which may be nil, to hand the connection to Accept.
func (l *Listener) queueConn(join joinFunc) joinFunc {
	return func(now time.Time, p *Peer) (welcome []byte, err error) {
		if join != nil {
			welcome, err = join(now, p)
			if err != nil {
				return nil, err
			}
		}
		select {
		case l.accepted <- &Conn{p: p, inbox: p.group.sink.(*inbox)}:
			return welcome, nil
		default:
			return nil, refusef(ErrLimit, "%d connections are already waiting for the server; try again", acceptQueue)
		}
	}
}

// NewGroup returns an empty group for the login hook to admit clients to. It
// holds no resources once it is empty and its handler wants no wake-up.
func (l *Listener) NewGroup(h Handler) *Group { return newGroup(l.e, handlerSink{h}) }

// Now returns the time on the listener's [Network].
func (l *Listener) Now() time.Time { return l.e.now() }

// AfterFunc is time.AfterFunc on the listener's [Network]. As f runs outside
// every lock, this is how a handler starts work that blocks.
func (l *Listener) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	return l.opts.Network.AfterFunc(d, f)
}

// Close tells every client that the server is stopping, gives their last
// messages a second to arrive, and releases the port.
func (l *Listener) Close() error {
	l.end(stopping(shutdownLinger))
	return nil
}

// CloseWithin is [Listener.Close] for a server whose successor is waiting for the
// port. The last messages get half of the given time to arrive, and the clients get the
// rest to hang up.
func (l *Listener) CloseWithin(within time.Duration) error {
	defer l.AfterFunc(within, l.cutOff)()
	l.end(stopping(within / 2))
	return nil
}

func stopping(linger time.Duration) func(p *Peer) {
	return func(p *Peer) { p.beginClose(&ClosedError{Code: ErrShutdown, Reason: "the server is stopping"}, linger) }
}

// Abort releases the port without a word to the clients, as a crash would.
func (l *Listener) Abort() {
	l.cutOff()
	l.end(func(p *Peer) { p.abort(&ClosedError{Code: ErrShutdown, Reason: "the listener was aborted"}) })
}

func (l *Listener) end(each func(p *Peer)) {
	l.stop()
	l.e.drain()
	l.e.everyPeer(each)
	l.e.driver.Wait()
}
