package relay

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/intro"
)

var _ lockstep.DirectTransport = (*Client)(nil)

// SendDirect sends an unreliable message straight to every player to whom a
// direct path works. Without JoinOptions.Direct there are none. A
// lockstep.Session calls it and PollDirect itself.
func (c *Client) SendDirect(msg []byte) { c.directView().Send(msg) }

// PollDirect hands over what other players sent with SendDirect, each message
// with the seats that the relay says its sender holds. A message is valid only
// during the call.
func (c *Client) PollDirect(handle func(seats lockstep.SeatSet, msg []byte)) {
	c.directView().Poll(handle)
}

func (c *Client) directView() intro.View {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.direct == nil {
		return intro.View{}
	}
	return c.direct.View()
}

// updateDirect opts each new connection in, if the player has seats and wants
// direct paths. The caller holds the lock.
func (c *Client) updateDirect(now time.Time) {
	if !c.opts.Direct || c.conn == nil || len(c.welcome.Seats) == 0 {
		return
	}
	if c.direct == nil {
		c.direct = intro.NewPaths(c.conn)
	}
	c.direct.Update(now)
}

// receiveIntroduction ignores the relay if this player has not opted in, so not
// even the relay can make it send to the others.
func (c *Client) receiveIntroduction(msg []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.direct != nil {
		c.direct.Receive(msg)
	}
}
