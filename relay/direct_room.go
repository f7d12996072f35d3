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
	// A player needs one signal for each other player, and one more for each retry.
	signalBurst      = 2 * maxDirect
	signalsPerSecond = 2
	// introducerRetry is how soon to look again at an offer that had to wait, or a
	// directory that met back-pressure.
	introducerRetry = 250 * time.Millisecond
	// directKeyLifetime applies unless the listener's KeyLifetime is set.
	directKeyLifetime = 3 * time.Minute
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
	peer  *session.Peer
	id    session.MeshID
	seats lockstep.SeatSet

	offers, signals *rate.Limiter

	latest, published offer
	serial            uint64 // of the last directory sent
	outdated          bool   // it needs another
}

// receive takes in a player's message, and reports whether it was well formed.
func (in *introducer) receive(now time.Time, m *member, data []byte) bool {
	var msg directMessage
	switch {
	case len(data) > maxDirectMessage || json.Unmarshal(data, &msg) != nil:
		return false
	case msg.Offer != nil && len(msg.Offer.Candidates) <= session.MaxMeshCandidates:
		in.offered(now, m, *msg.Offer)
	case msg.Signal != nil && len(msg.Signal.Candidates) <= session.MaxMeshCandidates:
		in.forward(now, m.peer, *msg.Signal)
	default:
		return false
	}
	return true
}

func (in *introducer) index(p *session.Peer) int {
	return slices.IndexFunc(in.members, func(d *directMember) bool { return d.peer == p })
}

func (in *introducer) offered(now time.Time, m *member, o offer) {
	if in.opts.NoDirect || m.Seats == 0 {
		return
	}
	if in.index(m.peer) < 0 {
		in.lastID++
		in.members = append(in.members, &directMember{
			peer: m.peer, id: in.lastID, seats: m.Seats,
			offers:  rate.NewLimiter(rate.Every(offerInterval), offerBurst),
			signals: rate.NewLimiter(signalsPerSecond, signalBurst),
		})
	}
	if d := in.members[in.index(m.peer)]; o.Serial > d.latest.Serial {
		d.latest, in.next = o, now
	}
}

// forward passes a signal on, or drops it: a carrier tries again.
func (in *introducer) forward(now time.Time, sender *session.Peer, s signal) {
	admitted := in.admitted()
	i, j := in.index(sender), slices.IndexFunc(admitted, func(d *directMember) bool { return d.id == s.Other })
	if i < 0 || i >= len(admitted) || j < 0 || i == j {
		return
	}
	if from, to := admitted[i], admitted[j]; from.published.sharesCarrier(&to.published) && from.signals.AllowN(now, 1) {
		s.Other, s.Candidates = from.id, from.vet(s.Candidates, to)
		_ = to.peer.Send(directChannel, encode(directMessage{Signal: &s}))
	}
}

// vet returns those of d's candidates that another member may probe.
func (d *directMember) vet(candidates []netip.AddrPort, to *directMember) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(candidates), func(c netip.AddrPort) bool {
		return !plausible(c.Addr().Unmap(), d.peer.RemoteAddr().Addr().Unmap(), to.peer.RemoteAddr().Addr().Unmap())
	})
}

// remove forgets a connection, and has the others forget it.
func (in *introducer) remove(now time.Time, p *session.Peer) {
	if i := in.index(p); i >= 0 {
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
			d.outdated = d.peer.Send(directChannel, encode(directMessage{Directory: in.directoryFor(now, d)})) != nil
		}
		if retry := now.Add(introducerRetry); (d.outdated || d.latest.Serial != d.published.Serial) && retry.Before(in.next) {
			in.next = retry
		}
	}
}

// renew replaces the secret after two thirds of its life, as a connection does,
// and returns when that is next due.
func (in *introducer) renew(now time.Time) time.Time {
	lifetime := cmp.Or(in.opts.Listen.KeyLifetime, directKeyLifetime)
	if in.expires.Sub(now) <= lifetime/3 {
		in.secret = auth.Secret(randomOf(in.opts.Listen.Network, len(in.secret)))
		in.generation, in.expires = in.generation+1, now.Add(lifetime)
		in.outdate()
	}
	return in.expires.Add(-lifetime / 3)
}

func (in *introducer) directoryFor(now time.Time, to *directMember) *directory {
	to.serial++
	dir := &directory{Serial: to.serial, Self: to.id, Generation: in.generation, LifetimeMS: in.expires.Sub(now).Milliseconds()}
	for _, other := range in.admitted() {
		if other == to {
			continue
		}
		dir.Contacts = append(dir.Contacts, contact{
			ID: other.id, Seats: other.seats,
			Secret:     in.secret.Derive(fmt.Sprint("pair ", min(to.id, other.id), max(to.id, other.id))),
			Candidates: other.vet(other.published.Candidates, to),
			Carrier:    other.published.sharesCarrier(&to.published),
		})
	}
	return dir
}
