package relay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

const (
	// Each offer makes the relay write to the whole room, so after a burst a
	// player's next one waits its turn.
	offerBurst    = 4
	offerInterval = 2 * time.Second
	// introducerRetry is how soon to look again at an offer that had to wait, or a
	// directory that met back-pressure.
	introducerRetry = 250 * time.Millisecond
)

// An introducer tells those of a room's players who have opted in how to reach
// each other. It lives under the room's lock.
type introducer struct {
	opts    *Options
	members []*directMember // in the order of their first offers
	lastID  session.MeshID
	next    time.Time // when it has work; zero for never

	secret     auth.Secret // from which each pair's is derived
	generation auth.Generation
	expires    time.Time
}

// A directMember is one connection that has made an offer.
type directMember struct {
	peer   *session.Peer
	id     session.MeshID
	seats  lockstep.SeatSet
	offers *rate.Limiter

	latest, published offer
	serial            uint64 // of the last directory sent
	outdated          bool   // it needs another
}

// receive takes in an offer, and reports whether it was well formed.
func (in *introducer) receive(now time.Time, m *member, msg []byte) bool {
	var o offer
	if len(msg) > maxOffer || json.Unmarshal(msg, &o) != nil || len(o.Candidates) > session.MaxCandidates {
		return false
	}
	i := slices.IndexFunc(in.members, func(d *directMember) bool { return d.peer == m.peer })
	if i < 0 {
		if in.opts.NoDirect || m.Seats == 0 {
			return true
		}
		in.lastID++
		i, in.members = len(in.members), append(in.members, &directMember{
			peer: m.peer, id: in.lastID, seats: m.Seats, offers: rate.NewLimiter(rate.Every(offerInterval), offerBurst),
		})
	}
	if d := in.members[i]; o.Serial > d.latest.Serial {
		d.latest, in.next = o, now
	}
	return true
}

// remove forgets a connection, and has the others forget it.
func (in *introducer) remove(now time.Time, p *session.Peer) {
	if i := slices.IndexFunc(in.members, func(d *directMember) bool { return d.peer == p }); i >= 0 {
		in.members, in.next = slices.Delete(in.members, i, i+1), now
		in.outdate()
	}
}

// admitted returns the members who get introductions. The rest wait for a place.
func (in *introducer) admitted() []*directMember { return in.members[:min(len(in.members), maxDirect)] }

func (in *introducer) outdate() {
	for _, d := range in.members {
		d.outdated = true
	}
}

// wake sends the directories that are due, and returns the earlier of next and
// its own next deadline. The zero time means never.
func (in *introducer) wake(now, next time.Time) time.Time {
	if !in.next.IsZero() && !now.Before(in.next) {
		in.update(now)
	}
	if next.IsZero() || !in.next.IsZero() && in.next.Before(next) {
		return in.next
	}
	return next
}

func (in *introducer) update(now time.Time) {
	if in.next = (time.Time{}); len(in.members) == 0 {
		return
	}
	in.next = in.renew(now)
	for _, d := range in.admitted() {
		if d.latest.Serial != d.published.Serial && d.offers.AllowN(now, 1) {
			d.published = d.latest
			in.outdate()
		}
	}
	for _, d := range in.admitted() {
		if d.outdated {
			d.outdated = d.peer.Send(directChannel, encode(in.directoryFor(now, d))) != nil
		}
		if retry := now.Add(introducerRetry); (d.outdated || d.latest.Serial != d.published.Serial) && retry.Before(in.next) {
			in.next = retry
		}
	}
}

// renew replaces the secret after two thirds of its life, as a connection does,
// and returns when that is next due.
func (in *introducer) renew(now time.Time) time.Time {
	lifetime := cmp.Or(in.opts.Listen.KeyLifetime, session.DefaultKeyLifetime)
	if in.expires.Sub(now) <= lifetime/3 {
		in.secret = auth.Secret(randomOf(in.opts.Listen.Network, len(in.secret)))
		in.generation, in.expires = in.generation+1, now.Add(lifetime)
		in.outdate()
	}
	return in.expires.Add(-lifetime / 3)
}

func (in *introducer) directoryFor(now time.Time, to *directMember) directory {
	to.serial++
	dir := directory{Serial: to.serial, Self: to.id, Generation: in.generation, LifetimeMS: in.expires.Sub(now).Milliseconds()}
	for _, other := range in.admitted() {
		if other == to {
			continue
		}
		implausible := func(c netip.AddrPort) bool {
			return !plausible(c.Addr().Unmap(), other.peer.Addr().Addr().Unmap(), to.peer.Addr().Addr().Unmap())
		}
		dir.Contacts = append(dir.Contacts, contact{
			ID: other.id, Seats: other.seats,
			Secret:     in.secret.Derive(fmt.Sprint("pair ", min(to.id, other.id), max(to.id, other.id))),
			Candidates: slices.DeleteFunc(slices.Clone(other.published.Candidates), implausible),
		})
	}
	return dir
}
