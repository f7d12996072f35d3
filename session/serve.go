//go:build !js

package session

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/session/internal/limit"
	"github.com/stepwire/stepwire/session/internal/origin"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

const (
	bindAttempts   = 16 // to find a port number that is free for both TCP and UDP
	maxHeaderBytes = 16 << 10

	// errBadOrigin is only counted. A browser tells a page nothing of why it was refused.
	errBadOrigin Code = "bad-origin"
)

// serve binds a server's port, and starts to answer on it.
func (d *sockets) serve(addr string, opts *ListenOptions) error {
	listener, shards, err := d.bind(addr, opts.UDPAddr, udp.Options{Gather: opts.Gather, DSCP: opts.DSCP})
	if err != nil {
		return fmt.Errorf("session: %w", err)
	}
	d.addr = addrPort(listener.Addr())
	d.noteCongestion(listener.(*net.TCPListener))
	if b := shards[0].Buffers(); b.Short {
		opts.Logger.Warn("the UDP buffers are smaller than asked for; raise net.core.rmem_max and wmem_max for a busy server",
			"read", b.Read, "write", b.Write)
	}
	if port := shards[0].Addr().Port(); opts.UDPPort == 0 && port != d.addr.Port() {
		opts.UDPPort = port
	}
	d.serveDatagrams(shards)

	// A connection may have a second control channel while it resumes.
	listener = netutil.LimitListener(listener, 2*min(opts.MaxConns, 1<<24)+limit.MaxPending)
	listener = pace(d.ctx, listener, d.e)
	if !opts.Plain {
		listener = tls.NewListener(listener, http1Only(opts.TLS))
	}
	warnings := &rate.Sometimes{First: 10, Interval: time.Minute} // since any stranger can cause one
	server := &http.Server{
		Handler:        http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.serveHTTP(w, r, opts, warnings) }),
		ReadTimeout:    loginTime,
		IdleTimeout:    loginTime,
		WriteTimeout:   2 * time.Minute,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(opts.Logger.Handler(), slog.LevelDebug),
	}
	d.spawn(func() {
		defer context.AfterFunc(d.ctx, func() { server.Close() })()
		if err := server.Serve(listener); d.ctx.Err() == nil {
			opts.Logger.Error("the server no longer accepts TCP", "error", err)
		}
	})
	return nil
}

// serveDatagrams gives each socket a shard, and a goroutine that a CPU profile shows by its label.
func (d *sockets) serveDatagrams(shards []*udp.Socket) {
	for range shards[1:] {
		d.drive(d.e.addShard())
	}
	for i, socket := range shards {
		s := d.shards[i]
		s.socket.Store(socket)
		d.spawn(func() {
			pprof.Do(d.ctx, pprof.Labels("shard", strconv.Itoa(i)), func(context.Context) { d.read(s.shard, socket, batchSize) })
		})
	}
}

// bind opens the port for TCP, and for UDP with a socket for each core.
func (s system) bind(addr, udpAddr string, opts udp.Options) (net.Listener, []*udp.Socket, error) {
	config := net.ListenConfig{Control: s.tuneTCP}
	config.SetMultipathTCP(false) // which would ignore the tuning
	for attempt := 1; ; attempt++ {
		listener, err := config.Listen(context.Background(), "tcp", addr)
		if err != nil {
			return nil, nil, err
		}
		bound := addrPort(listener.Addr())
		same := bound.String()
		if bound.Addr().IsUnspecified() {
			same = fmt.Sprintf(":%d", bound.Port())
		}
		shards, err := udp.ListenShards(cmp.Or(udpAddr, same), min(runtime.GOMAXPROCS(0), maxShards), wire.SteeringOffset, opts)
		if err == nil {
			return listener, shards, nil
		}
		listener.Close()
		if udpAddr != "" || !strings.HasSuffix(addr, ":0") || attempt == bindAttempts {
			return nil, nil, err
		}
	}
}

func addrPort(addr net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(addr.String()) // a TCP address always parses
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}

// http1Only keeps clients off HTTP/2, over which the WebSocket cannot be opened.
func http1Only(config *tls.Config) *tls.Config {
	config = config.Clone()
	others := slices.DeleteFunc(slices.Clone(config.NextProtos), func(p string) bool { return p == "h2" || p == "http/1.1" })
	config.NextProtos = append([]string{"http/1.1"}, others...)
	return config
}

func (d *sockets) serveHTTP(w http.ResponseWriter, r *http.Request, opts *ListenOptions, warnings *rate.Sometimes) {
	if r.URL.Path != webSocketPath {
		cmp.Or(opts.HTTP, http.NotFoundHandler()).ServeHTTP(w, r)
		return
	}
	if r.Method == http.MethodHead { // a page asks whether a WebSocket is worth trying
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if page := r.Header.Get("Origin"); !origin.Allowed(page, r.Host, opts.Origins) {
		d.e.counters.refused(errBadOrigin)
		warnings.Do(func() {
			opts.Logger.Warn("refused a web page whose origin is not allowed", "origin", fmt.Sprintf("%.200s", page), "allowed", opts.Origins)
		})
		http.Error(w, "this server does not allow pages from your origin", http.StatusForbidden)
		return
	}
	conn, err := websocket.Accept(leanWriter{w}, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // of the origin, as checked above
	if err != nil {
		opts.Logger.Debug("refused a WebSocket", "addr", r.RemoteAddr, "error", err)
		return
	}
	addr := clientAddr(r, opts.TrustProxy)
	started := d.spawn(func() {
		pipe := newWebSocketPipe()
		defer context.AfterFunc(d.ctx, pipe.Close)()
		defer context.AfterFunc(d.e.listener.lingerContext(), pipe.Abort)()
		pipe.run(newWebSocket(conn), d.e.Accept(pipe, addr))
	})
	if !started {
		conn.CloseNow()
	}
}

// clientAddr believes only the last forwarded address, which our own proxy
// added. The client may have made up the others.
func clientAddr(r *http.Request, trustProxy bool) netip.AddrPort {
	if forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ","); trustProxy {
		last := strings.TrimSpace(forwarded[strings.LastIndex(forwarded, ",")+1:])
		if addr, err := netip.ParseAddrPort(last); err == nil { // as some load balancers write it
			return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
		}
		if addr, err := netip.ParseAddr(strings.Trim(last, "[]")); err == nil {
			return netip.AddrPortFrom(addr.Unmap(), 0)
		}
	}
	addr, _ := netip.ParseAddrPort(r.RemoteAddr) // a TCP address always parses
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}
