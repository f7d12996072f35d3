package stream

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/stepwire/stepwire/session"
)

// A Listener is a [net.Listener] for streams. It is safe for concurrent use.
type Listener struct {
	sessions     *session.Listener
	resumeWindow time.Duration
	ctx          context.Context // ends at Close
	stop         context.CancelFunc

	mu sync.Mutex
	// users counts the accepted streams that live, and the listener itself until it
	// is closed. They share the port, so the last one releases it.
	users int
}

var _ net.Listener = (*Listener)(nil)

var errStopping = &session.RefusedError{Code: session.ErrShutdown, Reason: "the server is stopping"}

// Listen starts a server at addr, as [session.Listen] does. Its connections must
// all go to Accept, so opts may have no Handler and its login hook may name no Group.
func Listen(addr string, opts session.ListenOptions) (*Listener, error) {
	if opts.Handler != nil {
		return nil, errors.New("stream: Handler is set, but streams are served by Accept")
	}
	if err := adapt(&opts.Options); err != nil {
		return nil, err
	}
	l := &Listener{resumeWindow: opts.ResumeWindow, users: 1}
	l.ctx, l.stop = context.WithCancel(context.Background())
	login := opts.Login
	opts.Login = func(ctx context.Context, r *session.Request) (session.Admission, error) {
		switch {
		case l.ctx.Err() != nil:
			return session.Admission{}, errStopping
		case login == nil:
			return session.Admission{}, nil
		}
		return login(ctx, r)
	}
	var err error
	l.sessions, err = session.Listen(addr, opts)
	if err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

// URL returns what a client needs to connect: see [session.Listener.URL].
func (l *Listener) URL() session.URL { return l.sessions.URL() }

// Addr returns the address of both the TCP and the UDP port, as a *[net.UDPAddr].
func (l *Listener) Addr() net.Addr { return net.UDPAddrFromAddrPort(l.sessions.Addr()) }

// Accept returns the next stream, which is a *[Conn].
func (l *Listener) Accept() (net.Conn, error) {
	s, err := l.sessions.Accept(l.ctx)
	if err != nil {
		return nil, l.closedError("accept")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		s.Disconnect(errStopping.Code, errStopping.Reason)
		return nil, l.closedError("accept")
	}
	l.users++
	go func() {
		<-s.Done()
		l.release()
	}()
	return newConn(s, l.resumeWindow), nil
}

// Close refuses new clients, and ends a waiting Accept. As with TCP, the streams that
// were accepted carry on. The port is free once the last of them has ended.
func (l *Listener) Close() error {
	l.mu.Lock()
	again := l.ctx.Err() != nil
	l.stop()
	l.mu.Unlock()
	if again {
		return l.closedError("close")
	}
	go l.sendAway()
	l.release()
	return nil
}

// sendAway ends the streams that nobody will accept, until the port is released. A
// login that was under way at Close may add one at any time.
func (l *Listener) sendAway() {
	for {
		s, err := l.sessions.Accept(context.Background())
		if err != nil {
			return
		}
		s.Disconnect(errStopping.Code, errStopping.Reason)
	}
}

func (l *Listener) release() {
	l.mu.Lock()
	l.users--
	last := l.users == 0
	l.mu.Unlock()
	if last {
		l.sessions.Close()
	}
}

func (l *Listener) closedError(op string) error {
	return &net.OpError{Op: op, Net: network, Addr: l.Addr(), Err: net.ErrClosed}
}
