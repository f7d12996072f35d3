package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// loginTimeout allows for a TLS handshake over the worst of links.
const loginTimeout = 30 * time.Second

// stage is what a demo plays on: a server, and players who each reach it
// through a proxy that impairs their link.
type stage struct {
	link netsim.Profile
	seed uint64

	server  io.Closer
	proxies []*netsim.Proxy
	players []participant // by seat
}

// openLockstep starts a relay and seats the players.
func (s *stage) openLockstep(ctx context.Context, opts player.Options) error {
	server, err := relay.Listen("127.0.0.1:0", relay.Options{
		// Every player comes from the same address.
		Listen: session.ListenOptions{Options: sessionOptions(), LoginsPerMinute: 10 * game.MaxSeats},
	})
	if err != nil {
		return fmt.Errorf("starting the relay: %w", err)
	}
	s.server = server
	opts.Join.Dial.Timeout = loginTimeout
	return s.seat(ctx, server.URL(), opts.Join.Rules.Seats, func(ctx context.Context, url string, seat int) (participant, error) {
		opts := opts
		opts.Join.Seats = []int{seat}
		return player.Join(ctx, url, opts)
	})
}

// seat has all the players join at once, each by a URL that leads through its
// own proxy.
func (s *stage) seat(ctx context.Context, server session.URL, seats int, join func(ctx context.Context, url string, seat int) (participant, error)) error {
	urls, err := s.links(server, seats)
	if err != nil {
		return err
	}
	s.players = make([]participant, seats)
	group, ctx := errgroup.WithContext(ctx)
	for seat, url := range urls {
		group.Go(func() error {
			p, err := join(ctx, url, seat)
			if err != nil {
				return fmt.Errorf("seat %d over link %v: %w", seat, s.link, err)
			}
			s.players[seat] = p
			return nil
		})
	}
	return group.Wait()
}

// links starts a proxy for each seat, and returns the URLs that lead through them.
func (s *stage) links(server session.URL, seats int) (urls []string, err error) {
	for seat := range seats {
		proxy, err := netsim.NewProxy(server.Host, netsim.ProxyOptions{Profile: s.link, Seed: s.seed*game.MaxSeats + uint64(seat)})
		if err != nil {
			return nil, fmt.Errorf("starting a link: %w", err)
		}
		url := server
		url.Host = proxy.Addr().String()
		s.proxies, urls = append(s.proxies, proxy), append(urls, url.String())
	}
	return urls, nil
}

// close ends whatever was started. The result is in by now, so errors are moot.
func (s *stage) close() {
	for _, proxy := range s.proxies {
		proxy.SetProfile(netsim.Profile{}) // so that goodbyes are quick
	}
	var leaving sync.WaitGroup
	for _, p := range s.players {
		if p != nil {
			leaving.Go(func() { p.Close() })
		}
	}
	leaving.Wait()
	if s.server != nil {
		s.server.Close()
	}
	for _, proxy := range s.proxies {
		proxy.Close()
	}
}
