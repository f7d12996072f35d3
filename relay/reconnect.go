package relay

import (
	"errors"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/search"
	"github.com/stepwire/stepwire/session"
)

// silenceLimit is how long a relay may be silent before the Client looks for
// the room elsewhere. The slowest keepalive comes once a second.
const silenceLimit = 1250 * time.Millisecond

// A clientState is what a Client is doing about its connection.
type clientState uint8

const (
	// clientJoining has no place, and logs in as a newcomer until Dial.Timeout.
	clientJoining clientState = iota
	// clientConnected has a place and a connection that works.
	clientConnected
	// clientSilent searches for the room, but keeps a connection that has fallen
	// silent, because that loses nothing if it resumes.
	clientSilent
	// clientSearching has a place and no connection, until JoinOptions.Reconnect.
	clientSearching
	// clientEnded is final.
	clientEnded
)

// state is worked out from what the Client holds, so the two cannot disagree.
// The caller holds the lock, as in the rest of this file.
func (c *Client) state() clientState {
	switch {
	case c.err != nil:
		return clientEnded
	case c.welcome.Ticket == "":
		return clientJoining
	case c.conn == nil:
		return clientSearching
	case c.opts.Reconnect >= 0 && c.conn.Stats().Silence >= silenceLimit:
		return clientSilent
	}
	return clientConnected
}

// reconnect does whatever gets the Client a working connection. ended is why the
// present one has ended, if it has. An error is final.
func (c *Client) reconnect(now time.Time, ended error) error {
	if ended != nil {
		if err := c.disconnected(ended); err != nil {
			return err
		}
	}
	for a := c.search.Finished(); a != nil; a = c.search.Finished() {
		if err := c.loginEnded(now, a); err != nil {
			return err
		}
	}
	state := c.state()
	if state == clientConnected {
		c.search.Idle()
		return nil
	}
	if err := c.checkDeadline(state, c.search.Begin(now)); err != nil {
		return err
	}
	return c.search.Dial(now, c.helloIn(state))
}

func (c *Client) helloIn(state clientState) proto.Hello {
	h := c.hello
	if state != clientJoining {
		h.Room = c.welcome.Room
		h.Ticket = c.welcome.Ticket
		h.Resuming = true
		h.Needs = nil // any relay will do to go on with a match
	}
	if state == clientSilent {
		h.Connected = c.via.Number
	}
	return h
}

// checkDeadline gives up a search that has lasted too long. A silent connection
// or a first login needs no deadline here, since it times out by itself.
func (c *Client) checkDeadline(state clientState, waited time.Duration) error {
	cause := c.search.Err()
	if cause == nil {
		return nil
	}
	joinTime := c.opts.Dial.Timeout
	if c.search.Queued() {
		joinTime = c.queueTime
	}
	switch {
	case state == clientJoining && waited >= joinTime:
		return fmt.Errorf("relay: could not join within %v: %w", joinTime, cause)
	case state == clientSearching && waited >= c.opts.Reconnect:
		return fmt.Errorf("relay: room %q was not found again within %v (%w): %w", c.welcome.Room, c.opts.Reconnect, ErrRelayLost, cause)
	}
	return nil
}

// disconnected leads to clientSearching, or to clientJoining if the place is gone
// but another is to be had. Otherwise it returns the error that ends the Client.
func (c *Client) disconnected(cause error) error {
	c.hangUp()
	switch proto.CodeOf(cause) {
	case proto.ErrKicked, proto.ErrReplaced, ErrDropped, ErrRoomClosed, session.ErrClosed, session.ErrViolation:
		return cause
	case proto.ErrStartOver:
		c.startOver()
	default:
		if c.opts.Reconnect < 0 {
			return fmt.Errorf("relay: %w: %w", ErrRelayLost, cause)
		}
	}
	c.search.Disconnected(cause)
	return nil
}

func (c *Client) loginEnded(now time.Time, a *search.Attempt) error {
	err := a.Conn.Err()
	_, closed := errors.AsType[*session.ClosedError](err)
	// A connection that was welcomed and has closed since still brought a ticket.
	if err == nil || closed && a.Conn.Welcome() != nil {
		return c.welcomed(now, a)
	}
	c.search.Failed(now, a, err)
	if c.search.WorthRetrying(err, c.state() != clientJoining) {
		return nil
	}
	if c.anotherRoomWillDo(err) {
		c.startOver()
		return nil
	}
	return err
}

// anotherRoomWillDo reports whether a refusal only means that a place has gone which
// the player never chose: one in a saved ticket, or one that quick match waited in.
func (c *Client) anotherRoomWillDo(refusal error) bool {
	switch proto.CodeOf(refusal) {
	case proto.ErrStartOver:
		return c.hello.Ticket != ""
	case proto.ErrKicked, proto.ErrReplaced:
		return false
	}
	return c.hello.Mode == proto.QuickMatch && c.welcome.Waiting
}

// startOver leads to clientJoining.
func (c *Client) startOver() {
	c.hangUp()
	c.search.Cancel()
	c.search.Idle()
	c.welcome = proto.Welcome{}
	if c.hello.Unnamed() {
		c.hello.Ticket = ""
	}
}

// welcomed leads to clientConnected, unless the welcome is from an older epoch
// than the last. That refusal is the players' share of the fencing.
func (c *Client) welcomed(now time.Time, a *search.Attempt) error {
	w, err := proto.ParseWelcome(a.Conn.Welcome())
	if err != nil {
		a.Conn.Abort()
		return err
	}
	if w.Epoch.Compare(c.welcome.Epoch) < 0 {
		a.Conn.Abort()
		c.search.Failed(now, a, proto.Refuse(proto.ErrRetry, "%s has an outdated epoch of the room", a.Host()))
		return nil
	}
	if c.via != nil {
		c.reconnects++
	}
	if c.conn != nil && !c.via.SameRelay(a) {
		c.fenceOldOwner(w.Ticket)
	}
	c.hangUp()
	c.conn = a.Conn
	c.via = a
	w.Waiting = w.Waiting && (c.welcome.Waiting || c.state() == clientJoining)
	c.welcome = w
	c.search.Succeeded(a, w)
	_ = c.conn.Send(proto.NoticeChannel, proto.Notice{}.Encode()) // if the connection has ended already, Poll finds out
	return nil
}

// fenceOldOwner shows the old owner a ticket of the new epoch. If it was only
// frozen, or cut off from the store, it then stops and sends its players on at once.
func (c *Client) fenceOldOwner(ticket string) {
	if c.closing != nil {
		c.closing.Abort()
	}
	c.closing = c.takeConn()
	_ = c.closing.Send(proto.NoticeChannel, proto.Notice{Ticket: ticket}.Encode()) // the store will tell it too
	c.closing.Disconnect(proto.ErrMoved, "the room has another owner")
}

// end leads to clientEnded.
func (c *Client) end(err error) {
	c.err = err
	c.search.Cancel()
	c.hangUp()
	if c.closing != nil {
		c.closing.Abort()
	}
}

func (c *Client) hangUp() {
	if conn := c.takeConn(); conn != nil {
		conn.Abort()
	}
}

// takeConn removes the connection, with its direct paths, and returns it or nil.
func (c *Client) takeConn() *session.Conn {
	conn := c.conn
	c.conn = nil
	c.direct = nil
	return conn
}
