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
	players []*player.Player // by seat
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
	s.players = make([]*player.Player, opts.Join.Rules.Seats)
	return s.logIn(ctx, server.URL(), len(s.players), func(ctx context.Context, seat int, url string) (err error) {
		opts := opts
		opts.Join.Seats, opts.Join.Dial.Timeout = []int{seat}, loginTimeout
		s.players[seat], err = player.Join(ctx, url, opts)
		return err
	})
}

// logIn calls dial for all seats at once, each with a URL that leads through a
// link of its own.
func (s *stage) logIn(ctx context.Context, server session.URL, seats int, dial func(ctx context.Context, seat int, url string) error) error {
	for seat := range seats {
		proxy, err := netsim.NewProxy(server.Host, netsim.ProxyOptions{Profile: s.link, Seed: s.seed*game.MaxSeats + uint64(seat)})
		if err != nil {
			return fmt.Errorf("starting a link: %w", err)
		}
		s.proxies = append(s.proxies, proxy)
	}
	group, ctx := errgroup.WithContext(ctx)
	for seat, proxy := range s.proxies {
		url := server
		url.Host = proxy.Addr().String()
		group.Go(func() error {
			if err := dial(ctx, seat, url.String()); err != nil {
				return fmt.Errorf("seat %d over link %v: %w", seat, s.link, err)
			}
			return nil
		})
	}
	return group.Wait()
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
