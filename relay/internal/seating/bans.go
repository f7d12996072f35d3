package seating

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/relay/internal/names"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

// maxBans bounds a room's memory of kicks. The oldest goes first.
const maxBans = 256

// A mark is a hash of who somebody is, as far as a relay can know. Zero is nobody's.

// subjectMark is the mark of a name that a token vouches for.
func subjectMark(subject string) uint64 {
	sum := sha256.Sum256([]byte(subject))
	return binary.BigEndian.Uint64(sum[:])
}

// guestMark is the mark of somebody without a token. A name alone could be anybody's, and
// an address is shared by a household, so it takes both. The other members can read a
// mark in their tickets, and the key keeps them from working out the address.
func guestMark(key auth.TicketKey, name string, addr netip.Addr) uint64 {
	if name == "" {
		return 0
	}
	addr = addr.Unmap()
	if addr.Is6() { // a machine changes the second half of its address every day
		addr = netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	mac := hmac.New(sha256.New, key[:])
	fmt.Fprintf(mac, "mark %v %s", addr, names.Clean(name))
	return binary.BigEndian.Uint64(mac.Sum(nil))
}

// banOf returns the ban that keeps the holder of a place out.
func banOf(p proto.Place) proto.Ban {
	if p.Subject {
		return proto.Ban{Place: p.ID, Mark: subjectMark(p.Player)}
	}
	return proto.Ban{Place: p.ID, Mark: p.Mark}
}

func (r *Roster) ban(b proto.Ban) {
	if slices.Contains(r.state.Bans, b) {
		return
	}
	if len(r.state.Bans) >= maxBans {
		r.state.Bans = slices.Delete(r.state.Bans, 0, 1)
	}
	r.state.Bans = append(r.state.Bans, b)
	r.stateChanged()
}

// bansPlace reports whether a kick has ended the place, or another of its subject's.
func (r *Roster) bansPlace(p proto.Place) bool {
	covered := slices.ContainsFunc(r.state.Bans, func(b proto.Ban) bool { return b.Covers(p) })
	return covered || p.Subject && r.hasKicked(p.Player)
}

func (r *Roster) bansMark(mark uint64) bool { return hasMark(r.state.Bans, mark) }

func hasMark(bans []proto.Ban, mark uint64) bool {
	return mark != 0 && slices.ContainsFunc(bans, func(b proto.Ban) bool { return b.Mark == mark })
}

// hasKicked reports whether the subject of a token was kicked. A record from the first
// release has only the departure.
func (r *Roster) hasKicked(subject string) bool {
	return r.bansMark(subjectMark(subject)) || slices.ContainsFunc(r.departures, func(d proto.Departure) bool {
		return d.Cause == proto.ErrKicked && d.Subject && d.Player == subject
	})
}

// Banned returns the members whom an earlier epoch kicked, as later tickets have shown.
func (r *Roster) Banned() (banned []*Member) {
	for _, m := range r.members {
		if r.bansPlace(m.Place) {
			banned = append(banned, m)
		}
	}
	return banned
}

// keepsOut reports whether the applicant is somebody who was kicked. A guest whose ticket
// knows of the kick was still in the room afterwards, and so is a namesake.
func (r Room) keepsOut(a *Applicant) bool {
	if a.isSubject() {
		return r.Roster.hasKicked(a.Hello.Player)
	}
	if !a.hasTicketFor(r) {
		return r.Roster.bansMark(a.mark)
	}
	t := a.Ticket
	return r.Roster.bansPlace(t.Place) || r.Roster.bansMark(a.mark) && !hasMark(t.State.Bans, a.mark)
}

// BannedSinceTicket reports whether one of the bans has the mark of an applicant who has a
// ticket, and that ticket knows nothing of it.
func (a *Applicant) BannedSinceTicket(bans []proto.Ban) bool {
	t, mark := a.Ticket, a.mark
	if t.Place.Subject {
		mark = subjectMark(t.Place.Player)
	}
	return hasMark(bans, mark) && !hasMark(t.State.Bans, mark)
}
