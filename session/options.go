package session

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// Fixed limits.
const (
	// MaxUnreliable is the size of the largest unreliable message, on every path.
	MaxUnreliable = ack.MaxUnreliable
	// MaxHello limits each of a login's hello, token, welcome and refusal detail.
	MaxHello = 16 << 10

	maxDSCP = 63
)

// The values of options that are left zero.
const (
	defaultResumeWindow     = 30 * time.Second
	defaultTimeout          = 10 * time.Second
	defaultKeyLifetime      = 180 * time.Second
	defaultGather           = time.Millisecond
	defaultMaxConns         = 10_000
	defaultLoginsPerMinute  = 1200
	defaultPacketsPerSecond = 50_000
	defaultBytesPerSecond   = 64 << 20
)

// Options are the settings that clients and servers have in common. The zero
// value is a good default. Slices must not be changed after they are passed in.
type Options struct {
	// Protocol names the application's protocol. The two ends must agree.
	Protocol string
	// Ordered lists the channels on which this end's reliable messages are
	// delivered in the order sent. A gap holds back its own channel only.
	Ordered []uint8
	// Newest lists the channels on which an unreliable message from this end
	// replaces any older one that has not been read.
	Newest []uint8
	// Redundancy caps or fixes the copies that are sent to hide loss. By default
	// they follow the loss that is measured, which suits nearly every game.
	Redundancy ack.Redundancy
	// UnreliableTTL is how long an unreliable message may wait to be sent. Zero
	// means 200 ms.
	UnreliableTTL time.Duration
	// MaxMessage is the largest reliable message that this end accepts. Zero
	// means 16 MiB.
	MaxMessage int
	// MaxDatagram is the largest UDP payload to use, from 548 to 1200, which is
	// the default. The smaller of the two ends' values applies.
	MaxDatagram int
	// DSCP, from 0 to 63, marks the datagrams that leave this end's UDP socket, where
	// the system allows it: udp.Expedited is for real-time traffic. Zero leaves them
	// unmarked, since some networks drop marked packets.
	DSCP uint8
	// ResumeWindow is the longest outage that a connection survives. Zero means
	// 30 s.
	ResumeWindow time.Duration
	// Carriers supply the paths that are not built in.
	Carriers []Carrier
	// Network is the world to run in. Nil means real sockets and real time.
	Network Network
	// Logger hears of faults that no call can return. Nil means silence.
	Logger *slog.Logger
}

// DialOptions configure a client.
type DialOptions struct {
	Options
	// Path is the path to use in both directions.
	Path Path
	// Token and Hello are handed to the server's login hook.
	Token string
	Hello []byte
	// TLS replaces the default settings, for example to trust another authority.
	// A fingerprint in the URL overrides its way of verifying.
	TLS *tls.Config
	// Timeout limits the first login. Zero means 10 s.
	Timeout time.Duration
	// Proxy chooses a proxy for the control channel, as in [http.Transport]. Nil
	// follows HTTPS_PROXY and NO_PROXY, and http.ProxyURL(nil) uses none. Datagrams
	// never go through it. A browser ignores it, and follows its own settings.
	Proxy func(*http.Request) (*url.URL, error)
	// DialContext, if set, opens the control channel's connections to the server or
	// the proxy. It is called for each attempt to log in or resume, from several
	// goroutines, and must return when ctx ends. A browser ignores it.
	DialContext func(ctx context.Context, network, addr string) (net.Conn, error)
}

// ListenOptions configure a server. With the zero value, anybody may connect.
type ListenOptions struct {
	Options
	// Key, if set, is an access key that every client must present. The listener's
	// URL carries it.
	Key string
	// Login, if set, sees each client that has passed the Key. It admits the client,
	// or refuses it with an error, best a [RefusedError]. It may block until ctx
	// ends, and is called from many goroutines.
	Login func(ctx context.Context, r *Request) (Admission, error)
	// Returning, if set, reports whether a login proves that its client was admitted
	// before. Such logins have an allowance of their own, ten times LoginsPerMinute, so
	// that a crowd behind one address gets back in after an outage. It is called before
	// any limit applies, from many goroutines, and must be quick.
	Returning func(r *Request) bool
	// Handler, if set, serves one [Group] that takes the connections which would
	// otherwise go to [Listener.Accept].
	Handler Handler
	// KeyLifetime is how long a packet key lives, at least a second. It is
	// replaced after two thirds of that. Zero means 180 s.
	KeyLifetime time.Duration

	// TLS holds the certificate. If nil, one is made, and the URL pins it.
	TLS *tls.Config
	// Plain turns TLS off, for a server behind a proxy that provides it.
	Plain bool
	// TrustProxy takes a client's address from the last entry of X-Forwarded-For.
	TrustProxy bool
	// UDPAddr is where to listen for UDP, if not at the TCP address.
	UDPAddr string
	// UDPPort is the port to which clients send UDP, if not the one in their URL.
	UDPPort uint16
	// UDPHosts are the addresses, up to 8, to which clients send UDP, if not the one
	// that their TCP reached. A server behind a load balancer needs them.
	UDPHosts []netip.Addr
	// Origins are path.Match patterns, [SCHEME://]HOST[:PORT] in ASCII, for the pages
	// that may connect from a browser. Pages from the server's own host always may, on
	// its port or on 443.
	Origins []string
	// HTTP serves the requests that are not for the control channel.
	HTTP http.Handler

	// Gather is the longest that a busy server on Linux leaves datagrams unread, so
	// as to take several at each wake-up. It is busy while 2 to 64 packets, from
	// different clients, come in each such time. That saves CPU, and delays a packet by
	// half this time on average. Zero means 1 ms, the most is 10 ms, and a negative value
	// reads every packet as it comes.
	Gather time.Duration

	// MaxConns limits connections. Zero means 10,000.
	MaxConns int
	// LoginsPerMinute limits logins from one IPv4 address or IPv6 /64. Zero
	// means 1,200.
	LoginsPerMinute int
	// PacketsPerSecond and BytesPerSecond limit what one connection sends. Past
	// them, datagrams are dropped and the WebSocket is read more slowly. Zero
	// means 50,000 and 64 MiB.
	PacketsPerSecond, BytesPerSecond int
}

// A Request is a client's login. The hook may keep it.
type Request struct {
	Key   string // from the client's URL
	Token string
	Hello []byte
	// RemoteAddr is where its control channel comes from.
	RemoteAddr netip.AddrPort
	// Listener is the one that was reached, for making a group. A login may come
	// before Listen has returned it.
	Listener *Listener
}

// An Admission is the login hook's yes.
type Admission struct {
	// Identity names the client, to both ends.
	Identity string
	// Group takes the connection. If nil, it goes to [ListenOptions].Handler or,
	// without one, to [Listener.Accept].
	Group *Group
	// Join, if set, runs under the group's lock before the client is answered.
	// It may send to p, return up to [MaxHello] bytes for [Conn.Welcome], or
	// still refuse. The handler hears of p only if Join succeeds.
	Join func(now time.Time, p *Peer) (welcome []byte, err error)
}

// complete checks the options and fills in their defaults.
func (o *Options) complete() error {
	o.MaxDatagram = cmp.Or(o.MaxDatagram, wire.MaxDatagram)
	o.ResumeWindow = cmp.Or(o.ResumeWindow, defaultResumeWindow)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Ordered = slices.Clone(o.Ordered)
	o.Newest = slices.Clone(o.Newest)
	if o.MaxDatagram < wire.MinDatagram || o.MaxDatagram > wire.MaxDatagram {
		return fmt.Errorf("session: MaxDatagram is %d; it must be from %d to %d", o.MaxDatagram, wire.MinDatagram, wire.MaxDatagram)
	}
	if o.DSCP > maxDSCP {
		return fmt.Errorf("session: DSCP is %d; it must be from 0 to %d", o.DSCP, maxDSCP)
	}
	if err := o.Redundancy.Validate(); err != nil {
		return fmt.Errorf("session: %w", err)
	}
	return cmp.Or(
		notNegative("MaxMessage", o.MaxMessage),
		notNegative("ResumeWindow", o.ResumeWindow),
		notNegative("UnreliableTTL", o.UnreliableTTL),
	)
}

func (o *DialOptions) complete() error {
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.Path = cmp.Or(o.Path, Auto)
	if o.Network == nil {
		o.Network = system{client: o, congestion: bbr}
		if o.Path == Auto {
			o.Path = autoPath(o.Carriers)
		}
	}
	if o.Path.needsCarrier() && o.carrier(o.Path) == nil {
		return fmt.Errorf("session: path %q needs its carrier in Options.Carriers: %w", o.Path, ErrUnknownPath)
	}
	if len(o.Hello) > MaxHello || len(o.Token) > MaxHello {
		return fmt.Errorf("session: Hello and Token may have %d bytes each: %w", MaxHello, ErrTooLarge)
	}
	return cmp.Or(o.Options.complete(), notNegative("Timeout", o.Timeout))
}

func (o *ListenOptions) complete() error {
	o.KeyLifetime = cmp.Or(o.KeyLifetime, defaultKeyLifetime)
	o.Gather = max(cmp.Or(o.Gather, defaultGather), 0)
	o.MaxConns = cmp.Or(o.MaxConns, defaultMaxConns)
	o.LoginsPerMinute = cmp.Or(o.LoginsPerMinute, defaultLoginsPerMinute)
	o.PacketsPerSecond = cmp.Or(o.PacketsPerSecond, defaultPacketsPerSecond)
	o.BytesPerSecond = cmp.Or(o.BytesPerSecond, defaultBytesPerSecond)
	if o.KeyLifetime < time.Second {
		return fmt.Errorf("session: KeyLifetime is %v; it must be at least 1s", o.KeyLifetime)
	}
	o.UDPHosts = slices.Clone(o.UDPHosts)
	if len(route.Reachable(o.UDPHosts, 1)) < len(o.UDPHosts) {
		return fmt.Errorf("session: UDPHosts is %v; it must be up to 8 addresses of single hosts", o.UDPHosts)
	}
	if o.Plain && o.TLS != nil {
		return errors.New("session: Plain and TLS are both set; choose one")
	}
	return cmp.Or(
		o.Options.complete(),
		notNegative("MaxConns", o.MaxConns),
		notNegative("LoginsPerMinute", o.LoginsPerMinute),
		notNegative("PacketsPerSecond", o.PacketsPerSecond),
		notNegative("BytesPerSecond", o.BytesPerSecond),
	)
}

func notNegative[T int | time.Duration](name string, value T) error {
	if value < 0 {
		return fmt.Errorf("session: %s is %v; it must not be negative", name, value)
	}
	return nil
}

func (o *Options) carrier(path Path) Carrier {
	for _, c := range o.Carriers {
		if c.Path() == path {
			return c
		}
	}
	return nil
}

func (o *Options) limits() ack.Limits {
	return ack.Limits{MaxMessage: o.MaxMessage}.WithDefaults()
}

func (o *Options) terms() wire.Terms {
	l := o.limits()
	return wire.Terms{MaxMessage: l.MaxMessage, Bytes: l.Bytes, Messages: l.Messages, MaxDatagram: o.MaxDatagram}
}
