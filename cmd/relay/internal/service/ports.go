package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/stepwire/stepwire/cmd/relay/internal/address"
	"github.com/stepwire/stepwire/cmd/relay/internal/admin"
	"github.com/stepwire/stepwire/relay"
)

// maxHTTPConns keeps a flood on a side port from taking the file descriptors
// that players need.
const maxHTTPConns = 256

func (s *service) listen(opts *relay.Options) (err error) {
	s.server, err = relay.Listen(s.settings.Listen.String(), *opts)
	if err == nil {
		return nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && strings.HasPrefix(op.Net, "udp") && s.settings.UDPListen.Given {
		return bindError("udp-listen", err)
	}
	return bindError("listen", err)
}

func (s *service) useAdmin(*relay.Options) error {
	at := s.settings.Admin
	if at.Off {
		return nil
	}
	handler := func() http.Handler { return admin.Handler(s.server, s.cert, s.logPipe) }
	err := s.serveHTTP("admin", at.HostPort, handler)
	if err == nil || at.Given {
		return err
	}
	// Nobody asked for this port, so it must not keep a second relay on the
	// same machine from starting.
	s.warnLater("admin is on another port than usual", err)
	return s.serveHTTP("admin", address.HostPort{Host: at.Host}, handler)
}

// serveHTTP binds the address that a flag gave, and serves it once the relay runs.
func (s *service) serveHTTP(flag string, at address.HostPort, handler func() http.Handler) error {
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return bindError(flag, err)
	}
	server := &http.Server{
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   2 * time.Minute, // room for a CPU profile
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	s.closers = append(s.closers, listener.Close)
	s.tasks = append(s.tasks, func(ctx context.Context) {
		server.Handler = handler()
		context.AfterFunc(ctx, func() { server.Close() })
		s.log.Info("serving "+flag, "url", "http://"+listener.Addr().String())
		if err := server.Serve(netutil.LimitListener(listener, maxHTTPConns)); ctx.Err() == nil {
			s.log.Error("stopped serving "+flag, "error", err)
		}
	})
	return nil
}

func bindError(flag string, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op // It says all that its wrappers do.
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; a port below 1024 needs root or CAP_NET_BIND_SERVICE", err)
	case errors.As(err, new(*os.SyscallError)):
		err = fmt.Errorf("%w; it must be a free port on one of this machine's own addresses", err)
	}
	return named(flag, err)
}

// notifySystemd reports a change of state to a unit of Type=notify.
func (s *service) notifySystemd(state string) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	conn, err := net.Dial("unixgram", socket)
	if err == nil {
		defer conn.Close()
		_, err = conn.Write([]byte(state))
	}
	if err != nil {
		s.log.Warn("cannot notify systemd", "error", err)
	}
}
