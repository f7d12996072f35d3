package lockstep

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// An Attachment says who a connection is. The Sequencer takes its owner's word.
type Attachment struct {
	// Seats is empty for a Spectator or a Referee, and may be for a Host.
	Seats SeatSet
	Role  Role
	// Name is shown to the others, cut to 256 bytes.
	Name string
}

// A Member stands for one connection in a Sequencer's methods and hooks.
type Member struct {
	attachment Attachment
	attached   time.Duration
	gone       bool
	chatter    allowance

	handshake
	ready bool
	vote  verb
	participation
}

// handshake is the part of a Member that each greeting resets.
type handshake struct {
	stream    stream
	greeted   bool
	hello     bool // it has answered the greeting
	reporting bool // it is sending what it holds
	welcomed  bool
	follows   byte

	pong    pong
	pongDue bool
}

// participation is the part of a Member that each match resets.
type participation struct {
	follow
	following bool
	cursor    int64 // the next turn to send
	used      int64 // it has run the turns below
	progress  time.Duration

	checksums checksumQueue
	astray    bool // its state is known to differ
	voucher   voucher
	owed      int64 // it needs a snapshot from before this turn or a later one; 0 for none
	owedSince time.Duration
	delivered int64 // the turn of the snapshot that it was last sent
	upload    upload
	haltAt    time.Duration // when it is dropped for a desync, or 0
}

func (m *Member) seats() SeatSet { return m.attachment.Seats }

func (m *Member) isReferee() bool { return m.attachment.Role == Referee }

// Attach adds a connection to the room, whether it is joining, returning or
// failing over. It sends nothing before the next Advance.
//
// A member that holds any of the seats is dropped with ErrReplaced, and those
// seats stay present in the match.
func (q *Sequencer) Attach(now time.Time, link Link, a Attachment) (*Member, error) {
	q.setTime(now)
	switch {
	case a.Role > Referee:
		return nil, fmt.Errorf("%w: the role is %v", ErrInvalidConfig, a.Role)
	case a.Seats&^q.rules.allSeats() != 0:
		return nil, fmt.Errorf("%w: the room has %d seats, so not all of %v", ErrInvalidConfig, q.rules.Seats, a.Seats)
	case a.Role == Player && a.Seats == 0, a.Role >= Spectator && a.Seats != 0:
		return nil, fmt.Errorf("%w: a %v cannot hold the seats %v", ErrInvalidConfig, a.Role, a.Seats)
	}
	if len(a.Name) > maxName {
		a.Name = strings.ToValidUTF8(a.Name[:maxName], "")
	}
	if a.Seats != 0 && q.lobby.deserted {
		q.rematch()
	}
	m := &Member{attachment: a, attached: q.now}
	for i := range a.Seats.All() {
		s := &q.seats[i]
		old := s.member
		s.member, s.keptUntil, s.tenure = m, 0, tenureHeld
		if old != nil {
			q.drop(old, ErrReplaced)
		}
	}
	q.members = append(q.members, m)
	q.beginHandshake(m, link)
	return m, nil
}

func (q *Sequencer) beginHandshake(m *Member, link Link) {
	q.streams++
	q.snapshots.forget(m)
	m.handshake = handshake{stream: stream{link: link, id: uint32(q.random(sealsLink, q.streams)) | 1}}
	m.ready, m.vote, m.participation = false, 0, participation{}
	for i := range m.seats().All() {
		q.seats[i].dropCommands()
	}
	q.seatsChanged |= m.seats()
}

// Detach removes a member whose connection is over. Its seats are absent from
// the next frame, until somebody attaches to them, and stay its own until Release.
// During a mere outage, do nothing: the member's inputs are forced.
func (q *Sequencer) Detach(now time.Time, m *Member) {
	q.setTime(now)
	q.detach(m)
}

func (q *Sequencer) detach(m *Member) {
	if m.gone {
		return
	}
	q.members = slices.DeleteFunc(q.members, func(other *Member) bool { return other == m })
	q.snapshots.forget(m)
	for i := range m.seats().All() {
		if s := &q.seats[i]; s.member == m {
			s.vacate(q.log.next())
		}
	}
	m.gone, m.participation = true, participation{}
	q.seatsChanged |= m.seats()
	q.lobby.recount, q.audit.due = true, true
	q.soon()
}

// drop detaches m for a cause in goodbyes, and tells it and the owner.
func (q *Sequencer) drop(m *Member, cause error) {
	if m.gone {
		return
	}
	m.stream.drain()
	m.stream.shout(kindGoodbye, []byte{byte(slices.Index(goodbyes, cause))})
	q.detach(m)
	if errors.Is(cause, ErrLeft) || errors.Is(cause, ErrKicked) {
		q.Release(m.seats())
	}
	if q.cfg.OnDrop != nil {
		q.cfg.OnDrop(m, cause)
	}
}

func (q *Sequencer) receiveControl(m *Member, msg []byte) bool {
	e, ok := readEnvelope(msg)
	if !ok {
		return false
	}
	if e.number == 0 {
		// Either the greeting was read by somebody else, or the Session is new.
		if kind(e.body[0]) == kindKnock && m.chatter.spend(q.now, maxMessage, sayBurst) {
			if m.greeted = false; m.hello {
				q.beginHandshake(m, m.stream.link)
			}
		}
		return true
	}
	for body := m.stream.accept(e); body != nil && !m.gone; body = m.stream.next() {
		in := codec.NewReader(body)
		q.receiveOrdered(m, kind(in.Byte()), &in)
		ok = ok && in.Err() == nil
	}
	return ok
}

// receiveOrdered handles one control message, and fails in if it is bad.
func (q *Sequencer) receiveOrdered(m *Member, k kind, in *codec.Reader) {
	switch {
	case k == kindLeave:
		q.advanceAudit()
		q.drop(m, ErrLeft)
	case k == kindHello && !m.hello:
		q.receiveHello(m, in)
	case k >= kindHeldFrames && k <= kindHeldAll:
		q.receiveHeld(m, k, in)
	case !m.welcomed:
		in.Fail()
	case k == kindProfile:
		q.receiveProfile(m, in)
	case k == kindSay:
		q.receiveSay(m, in)
	case k >= kindReady && k <= kindResult && in.Uvarint() == q.charter.Match:
		q.receiveAboutMatch(m, k, in)
	}
}

func (q *Sequencer) receiveHello(m *Member, in *codec.Reader) {
	readVersion(in)
	used, sealed := in.Index(), in.Bytes(maxCharter)
	if in.Err() != nil {
		q.drop(m, ErrProtocol)
		return
	}
	if m.hello = true; q.rebuild != nil {
		q.beginReport(m, used, sealed)
	}
}

func (q *Sequencer) receiveAboutMatch(m *Member, k kind, in *codec.Reader) {
	switch k {
	case kindReady:
		m.ready = in.Bool()
		q.seatsChanged |= m.seats()
	case kindRequest:
		if v, seat := verb(in.Byte()), int(in.Byte()); in.Err() == nil && m.attachment.Role.may(v) {
			q.request(m, v, seat)
		} else {
			in.Fail()
		}
	case kindFollow:
		q.receiveFollow(m, in)
	case kindCommand:
		q.receiveCommand(m, in)
	case kindChecksums:
		q.receiveChecksums(m, in)
	case kindVouch:
		q.receiveVoucher(m, in)
	case kindResult:
		q.receiveResult(m, in)
	}
}

// serve sends m whatever it is owed, or drops it.
func (q *Sequencer) serve(m *Member) {
	if !m.greeted {
		g := greeting{q.cfg.Epoch, m.seats(), m.attachment.Role, q.rebuild != nil}
		m.greeted = m.stream.shout(kindGreeting, g.encode(nil))
	}
	if m.hello && !m.welcomed && q.rebuild == nil {
		q.welcome(m)
	}
	if !m.stream.drain() || !m.greeted {
		q.soon()
	}
	switch {
	case m.stream.overflowed:
		q.drop(m, ErrTooSlow)
	case m.haltAt != 0 && q.reached(m.haltAt):
		q.drop(m, ErrDesync)
	case m.welcomed:
		sentFrames := m.following && q.sendFrames(m)
		q.sendInputs(m, sentFrames)
		if m.following {
			q.serveSnapshot(m)
			q.checkAcks(m)
		}
	}
}
