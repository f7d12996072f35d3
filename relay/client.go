package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/intro"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/search"
	"github.com/stepwire/stepwire/session"
)

// A Client is a place in a room, and a lockstep.Transport. It outlives its
// connections: when the relay falls silent or goes away, Poll looks for the room
// on every relay that it knows, and carries on wherever it is found.
//
// It is safe for concurrent use, but only one goroutine may Poll at a time. Its
// methods copy the messages that they are given, and what they return is the
// caller's.
type Client struct {
	opts  JoinOptions
	hello proto.Hello // a newcomer's
	now   func() time.Time
	// queueTime limits joining in place of Dial.Timeout, once quick match has reached a relay.
	queueTime time.Duration

	mu         sync.Mutex
	conn       *session.Conn   // nil between connections
	direct     *intro.Paths    // of conn; nil unless this player has opted in
	closing    *session.Conn   // to the room's previous owner
	via        *search.Attempt // the login that made the latest connection
	welcome    proto.Welcome   // its answer, with the newest notice
	search     *search.Search
	reported   string // the ticket that OnTicket last had
	reconnects int
	err        error // final
}

var _ lockstep.Transport = (*Client)(nil)

// ClientStats describe a [Client].
type ClientStats struct {
	session.Stats                // of the latest connection
	Connected     bool           // the relay was heard from lately
	Relay         string         // its host and port
	Epoch         lockstep.Epoch // grows each time the room is rebuilt
	Reconnects    int            // logins after the first

	// Direct holds the seats to which a direct path works now.
	Direct lockstep.SeatSet
}

// Joined reports whether the first login has succeeded. Until then Room, Rules,
// Seats and Ticket return zero values.
func (c *Client) Joined() bool { return c.Ticket() != "" }

// Room returns the room's name.
func (c *Client) Room() string { return c.admitted().Room }

// Rules returns the room's rules, with their defaults filled in.
func (c *Client) Rules() lockstep.Rules {
	rules := c.admitted().Rules
	rules.Buttons = slices.Clone(rules.Buttons)
	return rules
}

// Seats returns the seats of the local players.
func (c *Client) Seats() lockstep.SeatSet { return lockstep.Seats(c.admitted().Seats...) }

// Ticket returns the secret with which another process can take these seats.
// It is renewed from time to time; JoinOptions.OnTicket tells when.
func (c *Client) Ticket() string { return c.admitted().Ticket }

func (c *Client) admitted() proto.Welcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.welcome
}

// Stats returns the state of the connection.
func (c *Client) Stats() ClientStats {
	direct := c.directView().Reached()
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := ClientStats{Epoch: c.welcome.Epoch, Reconnects: c.reconnects, Direct: direct}
	if c.via != nil {
		stats.Stats = c.via.Conn.Stats()
		stats.Relay = c.via.Host()
		stats.Connected = c.conn != nil && stats.Silence < silenceLimit
	}
	return stats
}

func (c *Client) current() (*session.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil && c.err == nil {
		return nil, session.ErrNotReady
	}
	return c.conn, c.err
}

// Send queues a reliable message. Between connections it fails, and what was in
// flight on a lost connection is lost with it: a lockstep.Session makes that good.
func (c *Client) Send(channel uint8, msg []byte) error {
	conn, err := c.current()
	if err != nil {
		return err
	}
	return conn.Send(channel, msg)
}

// SendUnreliable queues a message that arrives at most once.
func (c *Client) SendUnreliable(channel uint8, msg []byte) error {
	conn, err := c.current()
	if err != nil {
		return err
	}
	return conn.SendUnreliable(channel, msg)
}

// Flush sends what is queued.
func (c *Client) Flush() {
	if conn, err := c.current(); err == nil {
		conn.Flush()
	}
}

// Poll hands over the messages that have arrived, each valid only during the
// call, and moves any login along. It never blocks. An error is final.
func (c *Client) Poll(handle func(channel uint8, msg []byte)) error {
	var ended error
	if conn, err := c.current(); err == nil {
		ended = conn.Poll(func(channel uint8, msg []byte) {
			switch channel {
			case proto.NoticeChannel:
				c.receiveNotice(msg)
			case proto.DirectChannel:
				c.receiveIntroduction(msg)
			default:
				handle(channel, msg)
			}
		})
	}
	return c.advance(ended)
}

func (c *Client) receiveNotice(msg []byte) {
	notice, ok := proto.ParseRelayNotice(msg)
	if !ok {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	notice.Waiting = notice.Waiting && c.welcome.Waiting // a wait that has ended never begins again
	c.welcome.Notice = notice
	c.search.Learn(notice.Relays, c.via)
}

// advance acts on the end of the connection, if it has ended, and on the logins
// that have.
func (c *Client) advance(ended error) error {
	c.mu.Lock()
	if c.err == nil {
		now := c.now()
		if err := c.reconnect(now, ended); err != nil {
			c.end(withLockstepCause(err))
		}
		c.updateDirect(now)
	}
	ticket, err := c.welcome.Ticket, c.err
	fresh := ticket != c.reported && ticket != ""
	c.reported = ticket
	c.mu.Unlock()
	if fresh && c.opts.OnTicket != nil {
		c.opts.OnTicket(ticket)
	}
	return err
}

// closeTimeout keeps a lost relay from holding up a game that is quitting.
const closeTimeout = 2 * time.Second

// Close gives up the place in the room. It waits for the relay to confirm what
// was sent, for up to 2 s or until ctx ends; so on virtual time, pass a ctx that
// has ended.
func (c *Client) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if conn := c.release(); conn != nil {
		return conn.Close(ctx, "left the room")
	}
	return nil
}

// Abort vanishes as a crash would. The relay holds the seats for the ticket.
func (c *Client) Abort() {
	if conn := c.release(); conn != nil {
		conn.Abort()
	}
}

// release ends the Client, and hands its connection to the caller.
func (c *Client) release() *session.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn := c.takeConn()
	if c.err == nil {
		c.end(&session.ClosedError{Code: session.ErrClosed, Reason: "left the room"})
	}
	return conn
}
