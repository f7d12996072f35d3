package relay

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// candidateCheck is how often a Client looks for new addresses and signals.
const candidateCheck = 25 * time.Millisecond

var _ lockstep.DirectTransport = (*Client)(nil)

// directPaths are those of one connection. The Client's lock guards them.
type directPaths struct {
	conn      *session.Conn
	mesh      *session.Mesh
	checked   time.Time
	offered   offer
	directory directory
}

// tendDirect keeps this player's offer up to date, and passes on its signals. The
// caller holds the lock.
func (c *Client) tendDirect(now time.Time) {
	if !c.opts.Direct || c.conn == nil || len(c.welcome.Seats) == 0 {
		c.direct = nil
		return
	}
	if c.direct == nil || c.direct.conn != c.conn {
		mesh, _ := c.conn.Mesh() // only a server's end has none
		c.direct = &directPaths{conn: c.conn, mesh: mesh}
	}
	d := c.direct
	if now.Sub(d.checked) < candidateCheck {
		return
	}
	d.checked = now
	if found := d.mesh.Candidates(); d.offered.Serial == 0 || !slices.Equal(found, d.offered.Candidates) {
		carrier, needed := d.mesh.Carrier()
		o := offer{Serial: d.offered.Serial + 1, Candidates: found, Carrier: string(carrier), NeedsCarrier: needed}
		if d.send(directMessage{Offer: &o}) {
			d.offered = o
		}
	}
	d.mesh.PollSignals(func(s session.MeshSignal) { d.send(directMessage{Signal: (*signal)(&s)}) })
}

func (d *directPaths) send(msg directMessage) bool {
	return d.conn.Send(directChannel, encode(msg)) == nil
}

// introduced acts on the relay's word of other players. One who has not opted in
// ignores it, so not even the relay can make that player send to the others.
func (c *Client) introduced(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var msg directMessage
	switch d := c.direct; {
	case d == nil || json.Unmarshal(data, &msg) != nil:
	case msg.Directory != nil && msg.Directory.Serial > d.directory.Serial:
		d.adopt(*msg.Directory)
	case msg.Signal != nil:
		d.mesh.Signal(session.MeshSignal(*msg.Signal))
	}
}

func (d *directPaths) adopt(dir directory) {
	old := d.directory
	d.directory = dir
	for _, gone := range old.Contacts {
		if _, ok := dir.contact(gone.ID); !ok {
			d.mesh.Forget(gone.ID)
		}
	}
	for _, other := range dir.Contacts {
		// News of one player is no reason to probe the others again.
		was, known := old.contact(other.ID)
		if known && old.Generation == dir.Generation && was.Carrier == other.Carrier && slices.Equal(was.Candidates, other.Candidates) {
			continue
		}
		// Without a direct path, play goes on through the relay.
		_ = d.mesh.Introduce(session.MeshIntroduction{
			Self: dir.Self, Other: other.ID, Secret: other.Secret, Generation: dir.Generation,
			Lifetime: time.Duration(dir.LifetimeMS) * time.Millisecond, Candidates: other.Candidates, Carrier: other.Carrier,
		})
	}
}

func (d *directory) contact(id session.MeshID) (contact, bool) {
	if i := slices.IndexFunc(d.Contacts, func(c contact) bool { return c.ID == id }); i >= 0 {
		return d.Contacts[i], true
	}
	return contact{}, false
}

// reached returns the seats to which a direct path works.
func (d *directPaths) reached() (seats lockstep.SeatSet) {
	if d == nil {
		return 0
	}
	for _, other := range d.directory.Contacts {
		if d.mesh.Reaches(other.ID) {
			seats |= other.Seats
		}
	}
	return seats
}

// directView returns the mesh, if any, and a directory that will not change.
func (c *Client) directView() (*session.Mesh, directory) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.direct == nil {
		return nil, directory{}
	}
	return c.direct.mesh, c.direct.directory
}

// SendDirect sends an unreliable message straight to every player to whom a
// direct path works. Without JoinOptions.Direct there are none. A
// lockstep.Session calls it and PollDirect itself.
func (c *Client) SendDirect(msg []byte) {
	if mesh, dir := c.directView(); len(dir.Contacts) > 0 {
		mesh.Send(msg)
	}
}

// PollDirect hands over what other players sent with SendDirect, each message
// with the seats that the relay says its sender holds. A message is valid only
// during the call.
func (c *Client) PollDirect(handle func(seats lockstep.SeatSet, msg []byte)) {
	mesh, dir := c.directView()
	if mesh == nil {
		return
	}
	mesh.Poll(func(from session.MeshID, msg []byte) {
		if sender, ok := dir.contact(from); ok {
			handle(sender.Seats, msg)
		}
	})
}
