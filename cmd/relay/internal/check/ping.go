package check

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/session"
)

const (
	// MaxPings fits in the minute for which a relay keeps a probe.
	MaxPings = 5000

	pingInterval = 10 * time.Millisecond
	pingChannel  = 10
	// lateEcho is how long an echo may trail the last ping before it is lost.
	lateEcho = time.Second
)

// ping sends count unreliable messages, and returns the round trip of each that
// the relay echoed. It fails if none came back within timeout.
func ping(ctx context.Context, conn *session.Conn, count int, timeout time.Duration) ([]time.Duration, error) {
	sending := time.Duration(count) * pingInterval
	ctx, cancel := context.WithTimeout(ctx, sending+lateEcho+timeout)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer cancel()

	start := time.Now()
	answered := make(chan struct{})
	sender.Go(func() {
		defer cancel()
		send(ctx, conn, count, start)
		select {
		case <-answered:
			sleep(ctx, lateEcho)
		case <-ctx.Done():
		}
	})
	var trips []time.Duration
	for len(trips) < count {
		echo, err := conn.Receive(ctx)
		if err != nil {
			break
		}
		if len(echo.Data) != 8 {
			continue
		}
		trips = append(trips, time.Since(start)-time.Duration(binary.BigEndian.Uint64(echo.Data)))
		if len(trips) == 1 {
			close(answered)
		}
	}
	if err := conn.Err(); err != nil {
		return nil, err
	}
	if len(trips) == 0 {
		return nil, errors.New("no ping came back")
	}
	return trips, nil
}

// send stamps each ping with its time since start.
func send(ctx context.Context, conn *session.Conn, count int, start time.Time) {
	for i := 0; i < count && ctx.Err() == nil; i++ {
		// One that cannot be queued counts as lost.
		_ = conn.SendUnreliable(pingChannel, binary.BigEndian.AppendUint64(nil, uint64(time.Since(start))))
		conn.Flush()
		sleep(ctx, time.Until(start.Add(time.Duration(i+1)*pingInterval)))
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Quality is what the pings measured.
type Quality struct {
	RTT      float64 `json:"rtt_ms"` // the median
	RTTMax   float64 `json:"rtt_max_ms"`
	Loss     float64 `json:"loss"` // there and back, from 0 to 1
	Sent     int     `json:"sent"`
	Received int     `json:"received"`
}

func summarise(trips []time.Duration, sent int) *Quality {
	slices.Sort(trips)
	ms := func(d time.Duration) float64 { return math.Round(d.Seconds()*1e5) / 100 }
	return &Quality{
		RTT:      ms(trips[len(trips)/2]),
		RTTMax:   ms(trips[len(trips)-1]),
		Loss:     float64(sent-len(trips)) / float64(sent),
		Sent:     sent,
		Received: len(trips),
	}
}
