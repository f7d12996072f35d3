package relay

import (
	"errors"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/session"
)

// silenceLimit is how long a relay may be silent before the Client looks for
// the room elsewhere. The slowest keepalive comes once a second.
const silenceLimit = 1250 * time.Millisecond

// reconnect does whatever gets the Client a working connection. A silent one is
// kept meanwhile, because it loses nothing if it resumes. An error is final.
func (c *Client) reconnect(now time.Time, ended error) error {
	if ended != nil {
		if err := c.disconnected(ended); err != nil {
			return err
		}
	}
	for a := c.search.finished(); a != nil; a = c.search.finished() {
		if err := c.conclude(now, a); err != nil {
			return err
		}
	}
	if c.conn != nil && (c.opts.Reconnect < 0 || c.conn.Stats().Silence < silenceLimit) {
		c.search.since = time.Time{}
		return nil
	}
	if c.search.since.IsZero() {
		c.search.since, c.search.witness = now, nil
	}
	if err := c.checkPatience(now); err != nil {
		return err
	}
	h := c.search.hello
	if c.welcome.Ticket != "" {
		h.Room, h.Ticket, h.Resuming = c.welcome.Room, c.welcome.Ticket, true
	}
	if c.conn != nil {
		h.Connected = c.via.number
	}
	return c.search.dial(now, h)
}

func (c *Client) disconnected(cause error) error {
	c.hangUp()
	switch codeOf(cause) {
	case errKicked, errReplaced, ErrDropped, ErrRoomClosed, session.ErrClosed, session.ErrViolation:
		return cause
	case errStartOver:
		c.welcome = welcome{}
	default:
		if c.opts.Reconnect < 0 {
			return fmt.Errorf("relay: %w: %w", ErrRelayLost, cause)
		}
	}
	c.search.lastErr = cause
	return nil
}

func (c *Client) checkPatience(now time.Time) error {
	waited, cause := now.Sub(c.search.since), c.search.lastErr
	switch {
	case c.conn != nil || cause == nil: // the connection or the first login will time out by itself
	case c.welcome.Ticket == "" && waited >= c.opts.Dial.Timeout:
		return fmt.Errorf("relay: could not join within %v: %w", c.opts.Dial.Timeout, cause)
	case c.welcome.Ticket != "" && waited >= c.opts.Reconnect:
		return fmt.Errorf("relay: room %q was not found again within %v (%w): %w", c.welcome.Room, c.opts.Reconnect, ErrRelayLost, cause)
	}
	return nil
}

// conclude acts on a login that has ended.
func (c *Client) conclude(now time.Time, a *attempt) error {
	err := a.conn.Err()
	if _, wasOpen := errors.AsType[*session.ClosedError](err); err == nil || wasOpen && a.conn.Welcome() != nil {
		return c.adopt(now, a)
	}
	c.search.failed(now, a, err)

	resuming, alone := c.welcome.Ticket != "", len(c.search.targets) == 1
	switch code := codeOf(err); code {
	case errRedirect, errRetry, errConnected:
		return nil
	case ErrStoreDown, ErrDraining, ErrTooManyRooms, session.ErrLimit, session.ErrShutdown:
		if resuming {
			return nil // these pass, and there is a match to lose
		}
	case "", session.ErrTimeout:
		if !alone || resuming && !errors.Is(err, session.ErrFingerprint) {
			return nil
		}
	case session.ErrBadKey, ErrBadToken, session.ErrVersion, session.ErrWrongProtocol, session.ErrUnknownPath:
		if resuming && !alone {
			return nil // one misconfigured relay says nothing about the others
		}
	}
	return err
}

// adopt makes a successful login the Client's connection. Here players do the
// fencing: they never go back to an older epoch.
func (c *Client) adopt(now time.Time, a *attempt) error {
	w, err := parseWelcome(a.conn.Welcome())
	if err != nil {
		a.conn.Abort()
		return err
	}
	if w.Epoch.Compare(c.welcome.Epoch) < 0 {
		a.conn.Abort()
		c.search.failed(now, a, refuse(errRetry, "%s has an outdated epoch of the room", a.target.url.Host))
		return nil
	}
	if c.via != nil {
		c.reconnects++
	}
	if c.conn != nil && c.via.target != a.target {
		c.depose(w.Ticket)
	}
	c.hangUp()
	c.conn, c.via, c.welcome = a.conn, a, w
	c.search.succeeded(a, w)
	_ = c.conn.Send(noticeChannel, encode(notice{})) // if the connection has ended already, Poll finds out
	return nil
}

// depose shows the old owner a ticket of the new epoch. If it was only frozen,
// or cut off from the store, it then stops and sends its players on at once.
func (c *Client) depose(ticket string) {
	if c.parting != nil {
		c.parting.Abort()
	}
	c.parting, c.conn = c.conn, nil
	_ = c.parting.Send(noticeChannel, encode(notice{Ticket: ticket})) // the store will tell it too
	c.parting.Disconnect(errMoved, "the room has another owner")
}
