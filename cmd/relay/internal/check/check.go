// Package check walks the way that a player takes to a relay, one layer at a
// time, and says where it ends and what is probably in the way.
package check

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// Options say how to log in, and how patient to be.
type Options struct {
	Token   string
	Pings   int           // up to MaxPings
	Timeout time.Duration // of each step
}

// Run tests a relay, and stops at the first step that fails.
func Run(ctx context.Context, invite session.URL, opts Options) Report {
	c := checker{invite: invite, opts: opts, report: Report{Relay: invite.Host, invite: invite, token: opts.Token != ""}}
	c.report.OK = c.connect(ctx) && c.logIn(ctx) && c.exchangeDatagrams(ctx)
	return c.report
}

type checker struct {
	invite session.URL
	opts   Options
	report Report
}

func (c *checker) connect(ctx context.Context) bool {
	dialer := net.Dialer{Timeout: c.opts.Timeout}
	conn, err := dialer.DialContext(ctx, "tcp", c.invite.Host)
	if err != nil {
		return c.fail(TCP, err, tcpAdvice(c.invite, err))
	}
	defer conn.Close()
	c.report.TCP = true
	c.report.Address = conn.RemoteAddr().String()
	return true
}

func (c *checker) logIn(ctx context.Context) bool {
	conn, err := c.probe(ctx, session.WebSocket)
	// Only a relay, over working TLS, can have refused.
	if err != nil && !errors.As(err, new(*session.RefusedError)) {
		return c.fail(TLS, err, tlsAdvice(err))
	}
	c.report.TLS = true
	if err != nil {
		return c.fail(Key, err, keyAdvice(c.invite, err))
	}
	c.hangUp(ctx, conn)
	c.report.Key = true
	return true
}

func (c *checker) exchangeDatagrams(ctx context.Context) bool {
	conn, err := c.probe(ctx, session.UDP)
	if err != nil {
		return c.fail(UDP, err, udpAdvice(c.invite, err))
	}
	defer c.hangUp(ctx, conn)
	trips, err := ping(ctx, conn, c.opts.Pings, c.opts.Timeout)
	if err != nil {
		return c.fail(UDP, err, "UDP began to work and then stopped. Look for a firewall or a proxy that limits it.")
	}
	c.report.UDP = true
	c.report.Quality = summarise(trips, c.opts.Pings)
	return true
}

func (c *checker) probe(ctx context.Context, path session.Path) (*session.Conn, error) {
	return relay.Probe(ctx, c.invite.String(), session.DialOptions{
		Options: session.Options{Redundancy: ack.Redundancy{Mode: ack.Fixed}}, // Copies would hide the loss.
		Path:    path,
		Token:   c.opts.Token,
		Timeout: c.opts.Timeout,
	})
}

func (c *checker) hangUp(ctx context.Context, conn *session.Conn) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = conn.Close(ctx, "checked") // The relay ends a forgotten probe by itself.
}

func (c *checker) fail(step Step, err error, advice string) bool {
	c.report.Failed = step
	c.report.Error = err.Error()
	c.report.Advice = advice
	return false
}
