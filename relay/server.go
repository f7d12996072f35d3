package relay

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
)

// A Server is a relay: many rooms on one port. It is safe for concurrent use.
type Server struct {
	// Fixed once ready is closed.
	opts     Options
	log      *slog.Logger
	id       uint64      // random, so a restarted relay is another relay
	url      session.URL // the invite
	name     string      // the URL without its key, as players and other relays know it
	started  time.Time
	listener *session.Listener
	cluster  *cluster // nil without a store
	probes   *probes
	ready    chan struct{}

	tokenKeys atomic.Pointer[[]auth.TokenKey]
	displaced atomic.Uint64 // the highest epoch that gave way to a recovered room, whose own must be later
	draining  atomic.Bool
	stopped   atomic.Bool

	// mu may be taken under a room's lock, and never the other way round.
	mu      sync.Mutex
	rooms   map[string]*room
	opening map[string]chan struct{} // names for which a login is finding the room
	hooks   map[*hookQueue]struct{}  // those with calls to make
	totals  Stats
}

// Listen starts a relay on a TCP and UDP address such as ":7777". It serves
// until [Server.Shutdown] or [Server.Close].
func Listen(addr string, opts Options) (*Server, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	s := &Server{
		opts:    opts,
		log:     cmp.Or(opts.Listen.Logger, slog.New(slog.DiscardHandler)),
		ready:   make(chan struct{}),
		rooms:   map[string]*room{},
		opening: map[string]chan struct{}{},
		hooks:   map[*hookQueue]struct{}{},
		totals:  Stats{Refusals: map[session.Code]uint64{}},
	}
	s.id = s.random()
	s.SetTokenKeys(opts.TokenKeys)
	// The hook checks the access key, since a token or a ticket can stand in for it.
	opts.Listen.Protocol, opts.Listen.Key, opts.Listen.Login = protocolName, "", s.login

	var err error
	if s.listener, err = session.Listen(addr, opts.Listen); err != nil {
		return nil, err
	}
	if s.url, err = opts.publicURL(s.listener.URL(), s.Addr().Port()); err != nil {
		s.listener.Abort()
		return nil, err
	}
	s.name = session.URL{Host: s.url.Host, Fingerprint: s.url.Fingerprint, Plain: s.url.Plain}.String()
	s.started = s.listener.Now()
	s.probes = newProbes(s.listener)
	if opts.Store != nil {
		s.cluster = &cluster{server: s, store: opts.Store}
		s.cluster.schedule(0)
	}
	close(s.ready)
	return s, nil
}

func (o *Options) complete() error {
	switch {
	case o.TokensOnly && len(o.TokenKeys) == 0:
		return errors.New("relay: TokensOnly without TokenKeys would admit nobody")
	case o.Store != nil && (o.TicketKey == auth.TicketKey{} || o.AccessKey == "" && !o.TokensOnly):
		return errors.New("relay: relays that share a Store must be given the same TicketKey and AccessKey")
	case o.TokensOnly:
		o.AccessKey = ""
	case o.AccessKey == "":
		o.AccessKey = hex.EncodeToString(randomOf(o.Listen.Network, 16))
	}
	if o.TicketKey == (auth.TicketKey{}) {
		o.TicketKey = auth.TicketKey(randomOf(o.Listen.Network, len(o.TicketKey)))
	}
	o.Limits = o.Limits.WithDefaults()
	return o.Limits.validate()
}

// publicURL turns the listener's URL into the one that players can use.
func (o *Options) publicURL(u session.URL, boundPort uint16) (session.URL, error) {
	if o.Public != "" {
		host, port, err := net.SplitHostPort(o.Public)
		if err != nil {
			host = strings.Trim(o.Public, "[]")
		}
		if port == "" || port == "0" {
			port = strconv.Itoa(int(boundPort))
		}
		u.Host = net.JoinHostPort(host, port)
	}
	u.Key, u.Fingerprint = o.AccessKey, cmp.Or(o.Fingerprint, u.Fingerprint)
	if o.PublicCA {
		u.Fingerprint, u.Plain = "", false
	}
	if parsed, err := session.ParseURL(u.String()); err != nil || parsed != u {
		return u, fmt.Errorf("relay: Public %q and Fingerprint %q make no URL: %w", o.Public, o.Fingerprint, cmp.Or(err, session.ErrBadURL))
	}
	return u, nil
}

// URL returns the invite. Unless TokensOnly is set it holds the access key, and
// so is a secret.
func (s *Server) URL() session.URL { return s.url }

// Addr returns the address that the relay listens on.
func (s *Server) Addr() netip.AddrPort { return s.listener.Addr() }

// SetTokenKeys replaces the keys that verify tokens. Players who are in a room
// stay there.
func (s *Server) SetTokenKeys(keys []auth.TokenKey) {
	keys = slices.Clone(keys)
	s.tokenKeys.Store(&keys)
}

// Ready returns nil if the relay would open a new room, and otherwise an error
// that wraps [ErrDraining] or [ErrStoreDown].
func (s *Server) Ready() error {
	if s.draining.Load() {
		return fmt.Errorf("relay: %w", ErrDraining)
	}
	if err := s.cluster.view().err; err != nil {
		return fmt.Errorf("relay: %w: %w", ErrStoreDown, err)
	}
	return nil
}

func (s *Server) random() uint64 {
	return binary.BigEndian.Uint64(randomOf(s.opts.Listen.Network, 8))
}

// eachRoom calls f under each room's lock, in the order of their names.
func (s *Server) eachRoom(f func(now time.Time, r *room)) {
	s.mu.Lock()
	rooms := slices.Collect(maps.Values(s.rooms))
	s.mu.Unlock()
	slices.SortFunc(rooms, func(a, b *room) int { return cmp.Compare(a.name, b.name) })
	for _, r := range rooms {
		r.group.Do(func(now time.Time) { f(now, r) })
	}
}

// forget frees a room's name.
func (s *Server) forget(r *room) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rooms[r.name] == r {
		delete(s.rooms, r.name)
	}
}
