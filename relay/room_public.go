package relay

import (
	"bytes"
	"errors"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/matching"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// A publicRoom is the side of a room that strangers see: its offer to quick match, and
// its listing. The room's lock guards it. A private room's is nil, and does nothing.
type publicRoom struct {
	room *room
	pool matching.Pool

	// As last advertised.
	phase      lockstep.Phase
	phaseSince time.Time
	held       lockstep.SeatSet
	wasWaiting bool
	// firstMatchSeen says that this epoch has been preparing the room's first match.
	firstMatchSeen bool

	offer    matching.Offer
	promises matching.Promises
	listing  []byte // as last posted; nil while the room is not on the list
	postedAt time.Time
	// awaitsParty says that quick match has just opened the room, and has yet to say
	// how many of its seats are spoken for.
	awaitsParty bool
	// apart says that the pool's other rooms would not have one of that party, so that it
	// is no use sending this one's players there.
	apart bool
}

func newPublicRoom(r *room) *publicRoom {
	if !r.Settings.Public() {
		return nil
	}
	return &publicRoom{
		room: r, pool: matching.PoolOf(r.Game, r.Rules, r.Settings), offer: matching.Offer{Room: r.Name, Opened: r.opened},
		awaitsParty: r.Settings.Quick && !r.rebuilt(), firstMatchSeen: !r.rebuilt(),
	}
}

// waiting reports whether quick match opened the room, and no match has started in it.
// A lobby opens again under the next number if loading fails. A rebuilt room tells that
// from a rematch by the number in its state, or by having itself seen the first.
func (p *publicRoom) waiting() bool {
	if p == nil || !p.room.Settings.Quick {
		return false
	}
	r, status := p.room, p.room.sequencer.Status()
	preparing := status.Phase == lockstep.Lobby || status.Phase == lockstep.Loading
	state, _ := r.roster.State()
	return preparing && !r.match.hasStarted() && (status.Match <= max(1, state.FirstMatch) || p.firstMatchSeen)
}

// mayBeWaiting is what the members are told. A room that is being rebuilt does not know
// yet, but each client knows whether it was waiting before.
func (p *publicRoom) mayBeWaiting() bool {
	return p.waiting() || p != nil && p.room.Settings.Quick && p.room.sequencer.Status().Rebuilding
}

// wake follows each batch of the room's events. A match that is under way pays only
// for the comparison.
func (p *publicRoom) wake(now time.Time, sweepDue bool) {
	if p == nil || !p.room.life.running() {
		return
	}
	if sweepDue && p.waiting() {
		p.advertise(now, false)
		p.dismissCutOff(now)
		p.merge(now)
	}
	if sweepDue || p.phase <= lockstep.Loading || p.held != p.room.roster.Held() {
		p.advertise(now, sweepDue)
	}
}

// advertise brings the offer up to date. The listing follows if the room's seats or
// phase have changed, or if the caller asks.
func (p *publicRoom) advertise(now time.Time, relist bool) {
	r := p.room
	phase, held := r.sequencer.Status().Phase, r.roster.Held()
	if p.waiting() {
		p.firstMatchSeen = true
		r.roster.NoteFirstMatch(r.sequencer.Status().Match)
	}
	if waiting := p.mayBeWaiting(); waiting != p.wasWaiting {
		p.wasWaiting = waiting
		r.sendNotices(now)
	}
	if phase != p.phase {
		p.phaseSince = now
	}
	relist = relist || phase != p.phase || held != p.held
	p.phase = phase
	p.held = held

	p.promises.Expire(now)
	if _, cutOff := p.census(); phase == lockstep.Lobby && cutOff == 0 && !p.awaitsParty {
		p.setOffer(p.freeSeats()-p.promises.Seats(), p.settled(now))
	} else {
		p.setOffer(0, false)
	}
	if relist && r.Settings.Listed {
		p.post(now)
	}
}

// freeSeats returns how many seats a stranger could take.
func (p *publicRoom) freeSeats() int {
	r := p.room
	if r.sequencer.Status().Locked {
		return 0
	}
	return (proto.AllSeats(r.Rules) &^ r.roster.Held() &^ r.roster.Unclaimed()).Len()
}

// census counts the players who are being heard, and those who are cut off.
func (p *publicRoom) census() (heard, cutOff int) {
	r := p.room
	for _, m := range r.roster.Members() {
		if m.Seats == 0 {
			continue
		}
		if r.responsive(m) {
			heard++
		} else {
			cutOff++
		}
	}
	return heard, cutOff
}

func (p *publicRoom) setOffer(free int, settled bool) {
	last := p.offer
	p.offer.Free = max(free, 0)
	p.offer.Settled = settled
	if p.offer != last {
		p.room.server.matcher.offers.Replace(p.pool, last, p.offer)
	}
}

// post renews the listing. A room in which nobody can be reached is left off the list.
func (p *publicRoom) post(now time.Time) {
	r := p.room
	var listing []byte
	if r.connections.anyReachable() {
		listing = proto.Listing{
			Name: r.Name, Rules: r.Rules, Free: p.freeSeats(), Phase: p.phase, Tag: r.Settings.Tag, Values: r.Settings.Values,
		}.Encode()
	}
	if !bytes.Equal(listing, p.listing) || listing != nil && now.Sub(p.postedAt) >= listingRenewal {
		p.listing = listing
		p.postedAt = now
		r.server.lists.post(r.Room, listing)
	}
}

// withdraw takes a room that has stopped out of strangers' sight.
func (p *publicRoom) withdraw() {
	if p == nil {
		return
	}
	p.setOffer(0, false)
	if p.listing != nil && p.room.life == roomClosed { // otherwise the listing is the next owner's
		p.room.server.lists.post(p.room.Room, nil)
	}
}

// A seatsAnswer is what a waiting room says to quick match.
type seatsAnswer uint8

const (
	seatsKept    seatsAnswer = iota
	seatsGone                // the offer was out of date, and has been corrected
	seatsRefused             // the room has the seats, but not for this applicant
)

// keepSeats keeps seats for the applicant, if the room would admit it.
func (p *publicRoom) keepSeats(now time.Time, a *seating.Applicant) seatsAnswer {
	if p.room.life.running() {
		p.advertise(now, false)
	}
	if p.offer.Free < a.Hello.SeatCount() {
		return seatsGone
	}
	if _, err := p.room.decide(now, a); err != nil && !errors.Is(err, proto.ErrConnected) {
		return seatsRefused
	}
	p.promises.Make(now, a.Hello.Client, a.Hello.SeatCount())
	p.advertise(now, false)
	return seatsKept
}

// openedFor keeps seats for the party for which quick match has opened the room.
func (p *publicRoom) openedFor(now time.Time, party *party) {
	for _, a := range party.logins {
		p.promises.Make(now, a.Hello.Client, a.Hello.SeatCount())
	}
	p.apart = party.unwelcome
	p.awaitsParty = false
	p.wake(now, false)
}

// arrived takes the outcome of a login that has reached the room, and returns the
// client's. A promise does not bind those who name the room, nor stop its match from
// starting, so a client whom quick match sent here in vain is told to ask again.
func (p *publicRoom) arrived(a *seating.Applicant, refusal error) error {
	if p == nil || a.Hello.Mode != proto.QuickMatch || a.Ticket != nil {
		return refusal
	}
	p.promises.End(a.Hello.Client)
	switch proto.CodeOf(refusal) {
	case ErrRoomFull, ErrRoomLocked, proto.ErrKicked:
		return proto.Refuse(proto.ErrRetry, "the seats that quick match found in room %q have gone", p.room.Name)
	}
	return refusal
}
