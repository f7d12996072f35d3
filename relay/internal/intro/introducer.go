// Package intro sets up direct paths between the players of a room who have
// opted in. An [Introducer] is the relay's side, and [Paths] is a player's.
//
// docs/direct-protocol.md specifies what they say to each other.
package intro

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

const (
	// maxPlayers is how many of a room's players can have direct paths. Each sends
	// to all the others, so beyond it the relay's coalescing serves them better.
	maxPlayers = session.MaxMeshLinks + 1
	// Each offer makes the relay write to the whole room, so after a burst a
	// player's next one has to wait.
	offerBurst    = 4
	offerInterval = 2 * time.Second
	// A player needs one signal for each other player, and one more for each retry.
	signalBurst      = 2 * maxPlayers
	signalsPerSecond = 2
	// maxUnacked is how many bytes may wait for one player. Each of the others keeps to its
	// own limits, but together they could fill the connection that carries the match.
	maxUnacked = 64 << 10
	// retryInterval is how soon to look again at an offer that had to wait, or a
	// directory that met back-pressure.
	retryInterval = 250 * time.Millisecond

	defaultKeyLifetime = 3 * time.Minute
)

// A Peer is the relay's end of a player's connection.
type Peer interface {
	SendBulk(channel uint8, msg []byte) error
	Unacked(channel uint8) int
	RemoteAddr() netip.AddrPort
}

// An Introducer tells one room's players how to reach each other. It is not safe
// for concurrent use.
type Introducer struct {
	Disabled    bool          // offers are then ignored
	KeyLifetime time.Duration // zero means 3 minutes
	NewSecret   func() auth.Secret

	players []*player // in the order of their first offers
	lastID  session.MeshID
	next    time.Time // when it has work; zero for never

	secret     auth.Secret // from which each pair's is derived
	generation auth.Generation
	expires    time.Time
}

// A player is one connection that has made an offer.
type player struct {
	peer  Peer
	id    session.MeshID
	seats lockstep.SeatSet

	offers, signals *rate.Limiter

	latest    proto.Offer
	published proto.Offer // the one that the others are told of
	serial    uint64      // of the last directory sent
	outdated  bool        // it needs another directory
}

func (p *player) hasUnpublishedOffer() bool { return p.latest.Serial != p.published.Serial }

// send reports whether the player's connection had room for the message.
func (p *player) send(msg proto.Direct) bool {
	return p.peer.Unacked(proto.DirectChannel) < maxUnacked && p.peer.SendBulk(proto.DirectChannel, msg.Encode()) == nil
}

// Receive takes in a message from the holder of seats, and reports whether it was
// well formed.
func (in *Introducer) Receive(now time.Time, from Peer, seats lockstep.SeatSet, data []byte) bool {
	msg, ok := proto.ParsePlayerDirect(data)
	switch {
	case msg.Offer != nil:
		in.receiveOffer(now, from, seats, *msg.Offer)
	case msg.Signal != nil:
		in.forward(now, from, *msg.Signal)
	}
	return ok
}

func (in *Introducer) receiveOffer(now time.Time, from Peer, seats lockstep.SeatSet, o proto.Offer) {
	if in.Disabled || seats == 0 {
		return
	}
	p := byPeer(in.players, from)
	if p == nil {
		in.lastID++
		p = &player{
			peer: from, id: in.lastID, seats: seats,
			offers:  rate.NewLimiter(rate.Every(offerInterval), offerBurst),
			signals: rate.NewLimiter(signalsPerSecond, signalBurst),
		}
		in.players = append(in.players, p)
	}
	if o.Serial > p.latest.Serial {
		p.latest = o
		in.next = now
	}
}

// forward passes a signal on, or drops it: a carrier tries again.
func (in *Introducer) forward(now time.Time, sender Peer, s proto.Signal) {
	from := byPeer(in.introduced(), sender)
	to := find(in.introduced(), func(p *player) bool { return p.id == s.Other })
	if from == nil || to == nil || from == to || !shareCarrier(from, to) || !from.signals.AllowN(now, 1) {
		return
	}
	s.Other = from.id
	s.Candidates = plausibleCandidates(s.Candidates, from.peer, to.peer)
	to.send(proto.Direct{Signal: &s})
}

// shareCarrier reports whether two players can use a carrier, and have reason to.
func shareCarrier(a, b *player) bool {
	x, y := &a.published, &b.published
	return x.Carrier != "" && x.Carrier == y.Carrier && (x.NeedsCarrier || y.NeedsCarrier)
}

// Remove forgets a connection, and has the others forget it.
func (in *Introducer) Remove(now time.Time, peer Peer) {
	gone := byPeer(in.players, peer)
	if gone == nil {
		return
	}
	in.players = slices.DeleteFunc(in.players, func(p *player) bool { return p == gone })
	in.outdateAll()
	in.next = now
}

// Advance sends the directories that are due. It returns when to call it next if
// nothing arrives sooner, or the zero time for never.
func (in *Introducer) Advance(now time.Time) time.Time {
	if !in.next.IsZero() && !now.Before(in.next) {
		in.next = in.update(now)
	}
	return in.next
}

func (in *Introducer) update(now time.Time) (next time.Time) {
	if len(in.players) == 0 {
		return time.Time{}
	}
	next = in.renewSecret(now)
	for _, p := range in.introduced() {
		if p.hasUnpublishedOffer() && p.offers.AllowN(now, 1) {
			p.published = p.latest
			in.outdateAll()
		}
	}
	retry := now.Add(retryInterval)
	for _, p := range in.introduced() {
		if p.outdated {
			in.sendDirectory(now, p)
		}
		if (p.outdated || p.hasUnpublishedOffer()) && retry.Before(next) {
			next = retry
		}
	}
	return next
}

// renewSecret replaces the secret after two thirds of its life, as a connection
// does, and returns when that is next due.
func (in *Introducer) renewSecret(now time.Time) time.Time {
	lifetime := cmp.Or(in.KeyLifetime, defaultKeyLifetime)
	if in.expires.Sub(now) <= lifetime/3 {
		in.secret = in.NewSecret()
		in.generation++
		in.expires = now.Add(lifetime)
		in.outdateAll()
	}
	return in.expires.Add(-lifetime / 3)
}

// sendDirectory brings a player up to date, unless its connection is too busy.
func (in *Introducer) sendDirectory(now time.Time, to *player) {
	to.serial++
	dir := &proto.Directory{Serial: to.serial, Self: to.id, Generation: in.generation, LifetimeMS: in.expires.Sub(now).Milliseconds()}
	for _, other := range in.introduced() {
		if other == to {
			continue
		}
		dir.Contacts = append(dir.Contacts, proto.Contact{
			ID: other.id, Seats: other.seats,
			Secret:     in.secret.Derive(fmt.Sprint("pair ", min(to.id, other.id), max(to.id, other.id))),
			Candidates: plausibleCandidates(other.published.Candidates, other.peer, to.peer),
			Carrier:    shareCarrier(other, to),
		})
	}
	if to.send(proto.Direct{Directory: dir}) {
		to.outdated = false
	}
}

// introduced returns the players who get introductions. The rest wait for one of
// these to go.
func (in *Introducer) introduced() []*player { return in.players[:min(len(in.players), maxPlayers)] }

func (in *Introducer) outdateAll() {
	for _, p := range in.players {
		p.outdated = true
	}
}

func byPeer(players []*player, peer Peer) *player {
	return find(players, func(p *player) bool { return p.peer == peer })
}

func find(players []*player, match func(*player) bool) *player {
	if i := slices.IndexFunc(players, match); i >= 0 {
		return players[i]
	}
	return nil
}
