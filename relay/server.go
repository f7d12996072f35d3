package relay

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/relay/internal/hooks"
	"github.com/stepwire/stepwire/relay/internal/opening"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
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
	listener *session.Listener
	planner  *opening.Planner
	cluster  *cluster // nil without a store
	capacity *capacity
	probes   *probes
	matcher  *matcher
	lists    *lists
	hooks    *hooks.Runner
	ready    chan struct{}

	keys   atomic.Pointer[seating.Keys]
	life   serverLife
	rooms  *roomTable
	totals totals
}

// Listen starts a relay on a TCP and UDP address such as ":7777". It serves
// until [Server.Shutdown] or [Server.Close].
func Listen(addr string, opts Options) (*Server, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	s := &Server{opts: opts, log: cmp.Or(opts.Listen.Logger, slog.New(slog.DiscardHandler)), ready: make(chan struct{})}
	s.id = s.random()
	s.rooms = newRoomTable(opts.Limits.Rooms, &s.life)
	s.totals.stats.Refusals = map[session.Code]uint64{}
	s.SetTokenKeys(opts.TokenKeys)

	opts.Listen.Protocol = proto.Name
	opts.Listen.Login = s.login
	opts.Listen.Returning = s.returning
	opts.Listen.Key = "" // the hook checks it, since a token or a ticket can stand in for it
	var err error
	s.listener, err = session.Listen(addr, opts.Listen)
	if err != nil {
		return nil, err
	}
	s.url, err = opts.publicURL(s.listener.URL(), s.Addr().Port())
	if err != nil {
		s.listener.Abort()
		return nil, err
	}
	s.name = session.URL{Host: s.url.Host, Fingerprint: s.url.Fingerprint, Plain: s.url.Plain}.String()
	s.planner = &opening.Planner{Relay: s.id, Started: s.listener.Now(), SeatHold: opts.Limits.SeatHold, NewID: s.random}
	s.hooks = hooks.NewRunner(func(f func()) { s.listener.AfterFunc(0, f) })
	s.capacity = newCapacity(s)
	s.probes = newProbes(s.listener)
	if opts.Store != nil {
		s.cluster = newCluster(s)
		s.cluster.schedule(0)
	}
	s.matcher = newMatcher(s)
	s.lists = newLists(s)
	close(s.ready)
	return s, nil
}

// URL returns the invite. Unless TokensOnly is set it holds the access key, and
// so is a secret.
func (s *Server) URL() session.URL { return s.url }

// Addr returns the address that the relay listens on.
func (s *Server) Addr() netip.AddrPort { return s.listener.Addr() }

// SetTokenKeys replaces the keys that verify tokens. Players who are in a room
// stay there.
func (s *Server) SetTokenKeys(keys []auth.TokenKey) {
	s.keys.Store(&seating.Keys{Access: s.opts.AccessKey, Tokens: slices.Clone(keys), Ticket: s.opts.TicketKey, Audience: s.opts.TokenAudience})
}

// Ready returns nil if the relay would open a new room, and otherwise an error
// that wraps [ErrDraining], [ErrStoreDown], [ErrBusy] or [ErrLowMemory].
func (s *Server) Ready() error {
	if !s.life.serving() {
		return fmt.Errorf("relay: %w", ErrDraining)
	}
	return cmp.Or(s.cluster.ready(), s.capacity.ready())
}

// every calls f again and again, outside every lock and with a pause between the
// calls, until the relay stops.
func (s *Server) every(pause time.Duration, f func()) {
	s.listener.AfterFunc(pause, func() {
		if !s.life.stopped() {
			f()
			s.every(pause, f)
		}
	})
}

func (s *Server) random() uint64 {
	return binary.BigEndian.Uint64(randomOf(s.opts.Listen.Network, 8))
}
