package session

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
)

// coalesce is how long a message waits for others, unless it is flushed.
const coalesce = 2 * time.Millisecond

// A Conn is a connection that outlives its paths: across any outage shorter than
// the resume window, no reliable message is lost or doubled. It is safe for
// concurrent use.
//
// There are three ways to end one. [Conn.Close] says goodbye and waits for the
// answer, [Conn.Disconnect] says goodbye and does not wait, and [Conn.Abort] says
// nothing.
type Conn struct {
	p     *Peer
	inbox *inbox
}

// A Message is one message received. Its Data is the caller's.
type Message struct {
	Channel uint8
	Data    []byte
}

// Dial logs in to the server at url. The context limits the login only.
func Dial(ctx context.Context, url string, opts DialOptions) (*Conn, error) {
	c, err := Connect(url, opts)
	if err != nil {
		return nil, err
	}
	select {
	case <-c.Ready():
	case <-ctx.Done():
		c.Abort()
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, c.p.dialer.url.Host, ctx.Err())
	}
	// A server may close at once; its messages and reason are still to be read.
	if c.inbox.outcome == outcomeFailed {
		c.p.e.driver.Wait()
		return nil, c.Err()
	}
	return c, nil
}

// Connect is [Dial] without the wait: see [Conn.Ready].
func Connect(url string, opts DialOptions) (*Conn, error) {
	u, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	if err := opts.complete(); err != nil {
		return nil, err
	}
	e := newEndpoint(auth.Client, opts.Options)
	if err := e.open(""); err != nil {
		return nil, err
	}
	p := newPeer(newGroup(e, nil), opts.Path)
	c := &Conn{p: p, inbox: newInbox(p)}
	p.group.sink = c.inbox
	p.group.add(p)
	p.group.Do(func(now time.Time) { p.logIn(now, u, &opts) })
	return c, nil
}

// view runs f under the connection's lock. As no update follows, f must not send
// anything or bring a deadline forward.
func (c *Conn) view(f func()) {
	c.p.group.enter(c.p.e.now(), nil)
	defer c.p.group.exit()
	f()
}

// Ready is closed once the login has succeeded or failed. [Conn.Err] tells which.
func (c *Conn) Ready() <-chan struct{} { return c.inbox.ready }

// Done is closed once the connection is closing. Messages may still be unread.
func (c *Conn) Done() <-chan struct{} { return c.inbox.done }

// Err returns why the connection ended, or nil while it lives.
func (c *Conn) Err() (err error) {
	c.view(func() { err = c.p.cause })
	return err
}

// Identity returns the name that the server's login hook gave the client.
func (c *Conn) Identity() (identity string) {
	c.view(func() { identity = c.p.identity })
	return identity
}

// Welcome returns, on a client, what the server's [Admission.Join] returned. The
// caller must not change it.
func (c *Conn) Welcome() (data []byte) {
	c.view(func() {
		if c.p.dialer != nil {
			data = c.p.dialer.welcome
		}
	})
	return data
}

// RemoteAddr returns the other end's address, as [Peer.RemoteAddr] does.
func (c *Conn) RemoteAddr() (addr netip.AddrPort) {
	c.view(func() { addr = c.p.RemoteAddr() })
	return addr
}

// LocalAddr returns the address from which this end's datagrams leave for the
// other, or the zero one if there is none.
func (c *Conn) LocalAddr() netip.AddrPort {
	remote := c.RemoteAddr()
	if !remote.IsValid() {
		return netip.AddrPort{}
	}
	return c.p.e.driver.LocalAddr(remote.Addr())
}

// Stats returns the connection's figures.
func (c *Conn) Stats() (stats Stats) {
	c.view(func() { stats = c.p.Stats() })
	return stats
}

// Throughput is [Peer.Throughput].
func (c *Conn) Throughput() (available int, accepted uint64) {
	c.view(func() { available, accepted = c.p.Throughput() })
	return available, accepted
}

// NextEvent returns the oldest event that has not been read, if there is one.
func (c *Conn) NextEvent() (event Event, ok bool) {
	c.view(func() { event, ok = c.p.NextEvent() })
	return event, ok
}

// Send queues a copy of msg, to be delivered exactly once, as soon as any copy
// arrives. It never blocks, unlike [Conn.SendWait]. An error means that msg was
// not queued: see [ErrBackPressure] and [ErrTooLarge].
func (c *Conn) Send(channel uint8, msg []byte) error {
	return c.send(c.p.e.opts.reliable(channel, msg))
}

// SendUnreliable queues a copy of msg, of at most [MaxUnreliable] bytes, to be
// delivered at most once and never very late. If too many are waiting, the oldest
// is dropped.
func (c *Conn) SendUnreliable(channel uint8, msg []byte) error {
	return c.send(c.p.e.opts.unreliable(channel, msg))
}

func (c *Conn) send(m ack.Message) (err error) {
	c.p.group.Do(func(time.Time) { err = c.p.send(m, coalesce) })
	return err
}

// Flush sends what is queued now. Otherwise messages wait 2 ms to share a packet.
func (c *Conn) Flush() {
	c.p.group.Do(func(now time.Time) {
		if !c.p.flushAt.IsZero() {
			c.p.flushBy(now)
		}
	})
}

// Poll hands over the messages that have arrived, without blocking. Each msg is
// valid only during its call; handle may send. Once the connection has ended and
// its last message is read, Poll returns why.
func (c *Conn) Poll(handle func(channel uint8, msg []byte)) (err error) {
	var arrived entryQueue
	c.view(func() {
		arrived = c.inbox.takeAll()
		err = c.p.cause
	})
	if arrived.head == nil {
		return err
	}
	for m := arrived.head; m != nil; m = m.next {
		handle(m.channel, m.data)
	}
	c.p.group.Do(func(time.Time) {
		for m := arrived.pop(); m != nil; m = arrived.pop() {
			c.inbox.recycle(m)
		}
	})
	return err
}

// Receive waits for the next message. If ctx ends first, the connection is
// unharmed. Once it has ended and its last message is read, Receive returns why.
func (c *Conn) Receive(ctx context.Context) (Message, error) {
	for {
		var msg Message
		var found bool
		var err error
		c.p.group.Do(func(time.Time) {
			if m := c.inbox.take(); m != nil {
				msg = Message{Channel: m.channel, Data: m.data}
				found = true
				m.data = nil // the caller has it now
				c.inbox.recycle(m)
			} else {
				err = c.p.cause
			}
		})
		if found || err != nil {
			return msg, err
		}
		select {
		case <-c.inbox.arrived:
		case <-c.inbox.done:
		case <-ctx.Done():
			return Message{}, ctx.Err()
		}
	}
}

// NetworkChanged makes a client replace its sockets at once. Call it when the
// system reports a new network; without it, the client finds out in a few seconds.
func (c *Conn) NetworkChanged() {
	c.p.group.Do(c.p.networkChanged)
}

// Close ends the connection once the other end has every reliable message and
// the reason. If ctx ends or the resume window passes first, it ends it anyway
// and returns [ErrUndelivered]; a client may then take a second more to hang up.
// Messages that arrive meanwhile can still be read.
func (c *Conn) Close(ctx context.Context, reason string) (err error) {
	why := &ClosedError{Code: ErrClosed, Reason: reason}
	c.p.group.Do(func(time.Time) { c.p.beginClose(why, c.p.e.opts.ResumeWindow) })
	select {
	case <-c.p.ended:
	case <-ctx.Done():
		c.p.group.Do(func(time.Time) { c.p.beginClose(why, 0) })
	}
	if c.p.e.side == auth.Client {
		c.p.e.driver.Wait()
	}
	c.view(func() { err = c.p.undelivered })
	return err
}

// Disconnect starts to end the connection and returns at once, as
// [Peer.Disconnect] does. A later [Conn.Close] waits for the outcome.
func (c *Conn) Disconnect(code Code, reason string) {
	c.p.group.Do(func(time.Time) { c.p.Disconnect(code, reason) })
}

// Abort ends the connection at once, without a word to the other end.
func (c *Conn) Abort() {
	c.p.group.Do(func(time.Time) { c.p.abort(&ClosedError{Code: ErrClosed, Reason: "aborted"}) })
}
