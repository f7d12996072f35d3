package relay

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/session"
)

const (
	echoCount    = 9
	pingInterval = 20 * time.Millisecond
	pingTimeout  = 3 * time.Second
	// nearestGrace is the least that the other relays get after the first has been
	// measured. It allows for a lost packet in a near relay's handshake.
	nearestGrace = 1200 * time.Millisecond
)

// Nearest measures the relays at the given invites side by side, and returns the one
// with the shortest median round trip, and that time. It passes over those that
// refuse the login or lag far behind the first, and fails only if none answers. A
// token in opts goes to all of them.
//
// Players meet only on one relay, or on relays that share a store. So among separate
// relays, a room's code must be passed on with its invite.
func Nearest(ctx context.Context, urls []string, opts session.DialOptions) (url string, rtt time.Duration, err error) {
	if len(urls) == 0 {
		return "", 0, fmt.Errorf("%w: there is none to choose from", session.ErrBadURL)
	}
	race, cancel := context.WithCancel(ctx)
	defer cancel()
	start := time.Now()
	startGrace := sync.OnceFunc(func() { time.AfterFunc(max(nearestGrace, time.Since(start)), cancel) })

	rtts, failures := make([]time.Duration, len(urls)), make([]error, len(urls))
	var measuring sync.WaitGroup
	for i, url := range urls {
		measuring.Go(func() {
			rtts[i], failures[i] = measure(race, url, opts)
			if failures[i] == nil {
				startGrace()
			}
		})
	}
	measuring.Wait()

	for i := range urls {
		if failures[i] != nil {
			failures[i] = fmt.Errorf("invite %d: %w", i+1, failures[i]) // the URL itself is a secret
		} else if url == "" || rtts[i] < rtt {
			url, rtt = urls[i], rtts[i]
		}
	}
	if url == "" {
		return "", 0, fmt.Errorf("relay: no relay answered: %w", errors.Join(failures...))
	}
	return url, rtt, nil
}

// measure returns the median round trip to a relay.
func measure(ctx context.Context, url string, opts session.DialOptions) (time.Duration, error) {
	conn, err := Probe(ctx, url, opts)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	defer conn.Close(ctx, "measured") // which frees the relay's probe, and leaves nothing running here
	start := time.Now()
	go ping(ctx, conn, start)

	var rtts []time.Duration
	for len(rtts) < echoCount {
		echo, err := conn.Receive(ctx)
		if err != nil {
			return 0, fmt.Errorf("only %d pings came back: %w", len(rtts), err)
		}
		if len(echo.Data) == 8 {
			rtts = append(rtts, time.Since(start)-time.Duration(binary.BigEndian.Uint64(echo.Data)))
		}
	}
	slices.Sort(rtts)
	return rtts[len(rtts)/2], nil
}

// ping sends the time since start, again and again until ctx ends.
func ping(ctx context.Context, conn *session.Conn, start time.Time) {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		_ = conn.SendUnreliable(0, binary.BigEndian.AppendUint64(nil, uint64(time.Since(start)))) // one that cannot be sent is a lost one
		conn.Flush()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
