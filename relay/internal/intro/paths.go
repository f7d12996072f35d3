package intro

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// checkInterval is how often a player looks for new addresses and signals.
const checkInterval = 25 * time.Millisecond

// Paths are the direct paths that belong to one connection to a relay. They are
// not safe for concurrent use, but their [View] is.
type Paths struct {
	conn      *session.Conn
	mesh      *session.Mesh
	checked   time.Time
	offered   proto.Offer
	directory proto.Directory // replaced, and never modified
}

// NewPaths opts a client's connection in.
func NewPaths(conn *session.Conn) *Paths {
	mesh, _ := conn.Mesh() // only a server's end has none
	return &Paths{conn: conn, mesh: mesh}
}

// Update keeps this player's offer up to date, and passes on its signals.
func (p *Paths) Update(now time.Time) {
	if now.Sub(p.checked) < checkInterval {
		return
	}
	p.checked = now
	found := p.mesh.Candidates()
	if p.offered.Serial == 0 || !slices.Equal(found, p.offered.Candidates) {
		carrier, needed := p.mesh.Carrier()
		offer := proto.Offer{Serial: p.offered.Serial + 1, Candidates: found, Carrier: string(carrier), NeedsCarrier: needed}
		if p.send(proto.Direct{Offer: &offer}) == nil {
			p.offered = offer
		}
	}
	p.mesh.PollSignals(func(s session.MeshSignal) {
		_ = p.send(proto.Direct{Signal: (*proto.Signal)(&s)}) // a carrier tries again
	})
}

func (p *Paths) send(msg proto.Direct) error { return p.conn.Send(proto.DirectChannel, msg.Encode()) }

// Receive takes in a message from the relay.
func (p *Paths) Receive(data []byte) {
	msg, ok := proto.ParseRelayDirect(data)
	if !ok {
		return
	}
	switch {
	case msg.Directory != nil && msg.Directory.Serial > p.directory.Serial:
		p.adopt(*msg.Directory)
	case msg.Signal != nil:
		p.mesh.Signal(session.MeshSignal(*msg.Signal))
	}
}

func (p *Paths) adopt(dir proto.Directory) {
	old := p.directory
	p.directory = dir
	for _, other := range old.Contacts {
		if _, listed := dir.Contact(other.ID); !listed {
			p.mesh.Forget(other.ID)
		}
	}
	for _, other := range dir.Contacts {
		was, known := old.Contact(other.ID)
		unchanged := known && old.Generation == dir.Generation && was.Carrier == other.Carrier && slices.Equal(was.Candidates, other.Candidates)
		if unchanged {
			continue // introducing it again would probe it again
		}
		// Without a direct path, play goes on through the relay.
		_ = p.mesh.Introduce(session.MeshIntroduction{
			Self: dir.Self, Other: other.ID, Secret: other.Secret, Generation: dir.Generation,
			Lifetime: time.Duration(dir.LifetimeMS) * time.Millisecond, Candidates: other.Candidates, Carrier: other.Carrier,
		})
	}
}

// A View uses the paths to the players who were known when it was taken. It is
// safe for concurrent use, and the zero View has no paths.
type View struct {
	mesh      *session.Mesh
	directory proto.Directory
}

// View returns the paths as they are now.
func (p *Paths) View() View { return View{p.mesh, p.directory} }

// Reached returns the seats to which a direct path works.
func (v View) Reached() (seats lockstep.SeatSet) {
	for _, other := range v.directory.Contacts {
		if v.mesh.Reaches(other.ID) {
			seats |= other.Seats
		}
	}
	return seats
}

// Send sends an unreliable message on every path that works.
func (v View) Send(msg []byte) {
	if len(v.directory.Contacts) > 0 {
		v.mesh.Send(msg)
	}
}

// Poll hands over what has arrived, each message with its sender's seats.
func (v View) Poll(handle func(seats lockstep.SeatSet, msg []byte)) {
	if v.mesh == nil {
		return
	}
	v.mesh.Poll(func(from session.MeshID, msg []byte) {
		if sender, known := v.directory.Contact(from); known {
			handle(sender.Seats, msg)
		}
	})
}
