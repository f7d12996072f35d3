package seating

import (
	"cmp"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
)

// A Presence is whether a member has a connection, and what losing it would mean.
type Presence uint8

const (
	// Away has no connection. Its place is held for its ticket, until the seat hold ends.
	Away Presence = iota
	// Unconfirmed is a newcomer that was sent its welcome, and has said nothing yet.
	// It may never have got its ticket, so its place is not stored, and ends with
	// its connection.
	Unconfirmed
	// Connected has its ticket and a connection.
	Connected
)

// A Member has a place in a room, whether or not it is connected.
type Member struct {
	proto.Place

	presence  Presence
	enrolled  bool // this epoch gave it its place
	awaySince time.Time
	reachedAt time.Time // when it was last known to be reachable
	client    string    // the secret of the last client to log in for it in this epoch
	attempt   uint64    // which of that client's logins
	claimed   time.Time // when that client took the place, or got the ticket that it resumed with
}

// Presence returns the member's state.
func (m *Member) Presence() Presence { return m.presence }

// IsClient reports whether the hello is from the client that last logged in for m.
func (m *Member) IsClient(h *proto.Hello) bool { return m.client == h.Client }

// Connect records a login. It leads from Away to Connected.
func (m *Member) Connect(now time.Time, a *Applicant) {
	if !m.IsClient(&a.Hello) {
		m.claimed = now
		if a.Hello.Resuming && a.Ticket != nil {
			m.claimed = a.Ticket.Issued
		}
	}
	m.Mark = cmp.Or(a.mark, m.Mark)
	m.reachedAt = now
	m.client = a.Hello.Client
	m.attempt = a.Hello.Attempt
	if m.presence == Away {
		m.presence = Connected
	}
}

// Disconnect leads to Away.
func (m *Member) Disconnect(now time.Time) {
	m.presence = Away
	m.awaySince = now
}

// AwayFor reports whether the member has been Away for at least d.
func (m *Member) AwayFor(now time.Time, d time.Duration) bool {
	return m.presence == Away && now.Sub(m.awaySince) >= d
}
