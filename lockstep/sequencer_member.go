package lockstep

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/gallery"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/news"
	"github.com/stepwire/stepwire/lockstep/internal/seats"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// An Attachment says who a connection is. The Sequencer trusts its owner about that.
type Attachment struct {
	// Seats is empty for a Spectator or a Referee, and may be for a Host.
	Seats SeatSet
	Role  Role
	// Name is shown to the others, cut to 256 bytes.
	Name string
}

// A Member stands for one connection in a Sequencer's methods and hooks.
type Member struct {
	seats       wire.Seats
	role        wire.Role
	name        string
	spectatorID uint64 // or 0
	attachedAt  time.Duration
	heardAt     time.Duration
	observed    bool // the owner reports on its link
	reading     seats.Reading
	allowance   link.Allowance
	reported    bool            // in a rebuild, it has said all that it holds
	report      *history.Report // during a rebuild, if it has a genuine charter

	memberStream
	memberMatch
}

// memberStream is the part of a Member that each new handshake resets.
type memberStream struct {
	handshake link.Handshake
	stream    link.Stream
	showing   gallery.Showing // while it is active, the member is told nothing else of any match
	greetedAs wire.Role
	news      news.Queue
	version   byte      // that its hello stated, or 0
	follows   byte      // received on this stream
	prospect  wire.Turn // the snapshot that it was last told of
	pong      wire.Pong
	pongDue   bool
	standing  memberStanding
}

// memberMatch is the part of a Member that each match resets, as does a new handshake.
type memberMatch struct {
	ready   bool
	sync    catchup.Member
	feed    catchup.Feed
	upload  link.Upload
	ballot  vote.Ballot
	dispute vote.Dispute
}

func (m *Member) resetMatch() { m.memberMatch = memberMatch{sync: catchup.NewMember()} }

func (m *Member) gone() bool { return m.handshake == link.Gone }

func (m *Member) welcomed() bool { return m.handshake == link.Welcomed }

// speaksVersion2 reports whether m is welcomed, and knows the messages of version 2.
func (m *Member) speaksVersion2() bool { return m.welcomed() && m.version >= wire.Version2 }

func (m *Member) following() bool { return m.sync.State().Following() }

// Attach adds a connection to the room, whether it is joining, returning or
// failing over. It sends nothing before the next Advance.
//
// A member that holds any of the seats is dropped with ErrReplaced, and those
// seats stay present in the match.
func (q *Sequencer) Attach(now time.Time, link Link, a Attachment) (*Member, error) {
	q.setTime(now)
	m := &Member{seats: wire.Seats(a.Seats), role: wire.Role(a.Role), name: a.Name, attachedAt: q.now}
	switch {
	case a.Role > Referee:
		return nil, fmt.Errorf("%w: the role is %v", ErrInvalidConfig, a.Role)
	case m.seats&^q.rules.AllSeats() != 0:
		return nil, fmt.Errorf("%w: the room has %d seats, so not all of %v", ErrInvalidConfig, q.rules.Seats, a.Seats)
	case a.Role == Player && a.Seats == 0, a.Role >= Spectator && a.Seats != 0:
		return nil, fmt.Errorf("%w: a %v cannot hold the seats %v", ErrInvalidConfig, a.Role, a.Seats)
	case a.Role == Spectator && q.cfg.Policy.NoSpectators:
		return nil, fmt.Errorf("%w: the room admits no spectators", ErrNotAllowed)
	}
	if len(m.name) > wire.MaxName {
		m.name = strings.ToValidUTF8(m.name[:wire.MaxName], "")
	}
	if m.seats != 0 && q.lobby.deserted {
		q.rematch()
	}
	for seat := range m.seats.All() {
		if old := q.holder(seat); old != nil {
			old.seats &^= m.seats // these pass straight to m
			q.drop(old, wire.CauseReplaced)
		}
	}
	q.table.Attach(m.seats)
	q.members = append(q.members, m)
	q.listSpectator(m)
	q.beginHandshake(m, link)
	return m, nil
}

// holder returns the member in a seat, or nil.
func (q *Sequencer) holder(seat int) *Member {
	for _, m := range q.members {
		if m.seats.Has(seat) {
			return m
		}
	}
	return nil
}

func (q *Sequencer) beginHandshake(m *Member, conn link.Conn) {
	q.handshakes++
	id := uint32(q.random(history.ForStream, q.handshakes)) | 1 // a Session's stream is 0 until it is greeted
	q.round.Withdraw(&m.ballot)
	m.memberStream = memberStream{handshake: link.Greeting, stream: link.NewStream(conn, id)}
	m.resetMatch()
	q.table.DropCommands(m.seats) // the Session sends those that it still needs again
	q.board.Touch(m.seats)
}

// Detach removes a member whose connection is over. Its seats are absent from
// the next frame, until somebody attaches to them, and stay its own until Release.
// During a mere outage, do nothing: the member's inputs are forced.
func (q *Sequencer) Detach(now time.Time, m *Member) {
	q.setTime(now)
	if !m.gone() {
		q.detach(m)
	}
}

func (q *Sequencer) detach(m *Member) {
	q.members = slices.DeleteFunc(q.members, func(other *Member) bool { return other == m })
	q.round.Withdraw(&m.ballot)
	q.unlistSpectator(m)
	m.handshake.Close()
	m.resetMatch()
	q.table.Detach(m.seats)
	q.stoppedWaiting(m.seats)
	q.audit.Touch()
	q.wakeSoon()
}

// drop detaches m, and tells it and the owner why.
func (q *Sequencer) drop(m *Member, cause wire.Cause) {
	if m.gone() {
		return
	}
	m.stream.Retry()
	m.stream.SendUnordered(wire.Goodbye{Cause: cause})
	q.detach(m)
	if cause == wire.CauseLeft || cause == wire.CauseKicked {
		q.Release(SeatSet(m.seats))
	}
	if q.cfg.OnDrop != nil {
		q.cfg.OnDrop(m, dropErrors[cause])
	}
}

// Reserve says that seats have holders who have yet to attach. An owner that
// remembers its players through a rebuild calls it, so that the match does not
// end without them. Attach implies it.
func (q *Sequencer) Reserve(seats SeatSet) { q.table.Reserve(wire.Seats(seats) & q.rules.AllSeats()) }

// Release says that the holders of seats will not return. Their choices and
// values are forgotten, and a match ends once all its seats are released.
// Session.Leave and a kick imply it. It skips a seat whose member is attached,
// so Detach first, and Advance afterwards. A hook may call it.
func (q *Sequencer) Release(seats SeatSet) {
	if released := q.table.Release(wire.Seats(seats) & q.rules.AllSeats()); released != 0 {
		q.board.SetProfile(released, wire.Profile{})
		q.stoppedWaiting(released)
		q.wakeSoon()
	}
}

// kick takes a seat from its holder, who need not be attached.
func (q *Sequencer) kick(seat int) {
	if m := q.holder(seat); m != nil {
		q.drop(m, wire.CauseKicked)
		return
	}
	q.Release(Seats(seat))
	if q.cfg.OnKickAway != nil {
		q.cfg.OnKickAway(seat)
	}
}

// stoppedWaiting notes that the room no longer waits for the holders of seats: they
// have gone, or begun to lag. That is news, and may carry a vote.
func (q *Sequencer) stoppedWaiting(seats wire.Seats) {
	q.board.Touch(seats)
	q.lobby.recount = true
}

// voters returns the members as they now stand in votes, in the same order. The
// list is valid until the next call.
func (q *Sequencer) voters() []vote.Voter {
	q.voting = slices.Grow(q.voting[:0], len(q.members))[:len(q.members)]
	for i, m := range q.members {
		v := &q.voting[i]
		*v = vote.Voter{
			Ballot: &m.ballot, Seats: m.seats, Role: m.role,
			State: m.sync.State(), CanChecksum: m.sync.CanChecksum(), CanSerialize: m.sync.CanSerialize(),
		}
		if m.seats != 0 {
			v.Lagging, v.LaggedAt = q.table.Lagging(m.seats.First())
		}
	}
	return q.voting
}
