// Package keyset holds a connection's packet keys. A [Set] seals and opens its
// packets, and says when a server should issue the next generation.
package keyset

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

var kindNames = [wire.ConnKinds]string{"data", "probe", "tunnel"}

// A Set has a keyring for each kind of packet in use, all derived from the same
// secrets. The zero Set has none. It is not safe for concurrent use.
type Set struct {
	id      wire.ConnID
	rings   [wire.ConnKinds]*auth.Keyring
	numbers [wire.ConnKinds]uint64 // the next to send; package ack numbers the data

	// The newest generation. A server keeps its secret, to tell a client that resumes.
	generation auth.Generation
	inUse      bool // a packet has been sealed with it
	secret     auth.Secret
	expires    time.Time // zero until one is installed
}

// New returns a set for some kinds of packet. The path's name goes into each
// key, so that a packet from one path is no use on another.
func New(side auth.Side, id wire.ConnID, path string, kinds ...wire.Kind) Set {
	s := Set{id: id}
	for _, kind := range kinds {
		s.rings[kind] = auth.NewKeyring(side, path+" "+kindNames[kind])
	}
	return s
}

// Has reports whether the set is for packets of that kind.
func (s *Set) Has(kind wire.Kind) bool { return s.rings[kind] != nil }

// Installed reports whether the set has had a generation.
func (s *Set) Installed() bool { return !s.expires.IsZero() }

// Expires returns when the newest generation ends.
func (s *Set) Expires() time.Time { return s.expires }

// Live reports whether packets can be sealed.
func (s *Set) Live(now time.Time) bool { return now.Before(s.expires) }

// Install makes a generation the newest.
func (s *Set) Install(gen auth.Generation, secret auth.Secret, expires time.Time) {
	s.generation = gen
	s.inUse = false
	s.secret = secret
	s.expires = expires
	for _, ring := range s.rings {
		if ring != nil {
			ring.Install(gen, secret, expires)
		}
	}
}

// IsNew reports whether a client should install a key. A resume repeats the
// newest one, and that must not lengthen its life.
func (s *Set) IsNew(key wire.Key) (bool, error) {
	if key.Lifetime() <= 0 {
		return false, errors.New("a key without a lifetime")
	}
	return key.Generation > s.generation || !s.Installed(), nil
}

// Newest returns the message that tells a client of the newest generation.
func (s *Set) Newest(now time.Time) wire.Key {
	return wire.Key{Generation: s.generation, Secret: s.secret, LifetimeMS: s.expires.Sub(now).Milliseconds()}
}

// Renewal returns the generation for a server to issue, once the newest has used
// two thirds of its lifetime.
func (s *Set) Renewal(a *timing.Agenda, lifetime time.Duration) (next auth.Generation, due bool) {
	if !a.Await(s.expires.Add(-lifetime / 3)) {
		return 0, false
	}
	a.WakeAt(a.Now.Add(lifetime - lifetime/3))
	return s.generation + 1, true
}

// Open authenticates a packet, and decrypts its payload in place. The header
// must have the whole packet number, and a kind that the set has.
func (s *Set) Open(now time.Time, h wire.Header, packet []byte) (payload []byte, err error) {
	return s.rings[h.Kind].Open(now, h.Phase, h.Number, packet, h.Size())
}

// Seal makes a packet, in place, of the payload buffer[wire.MaxHeader:][:n]. It
// fills in the header's id and phase.
func (s *Set) Seal(now time.Time, h wire.Header, buffer []byte, n int) (packet []byte) {
	h.ID = s.id
	h.Phase = s.phase(now)
	packet = buffer[wire.MaxHeader-h.Size() : wire.MaxHeader+n]
	h.Put(packet)
	return s.rings[h.Kind].Seal(h.Phase, h.Number, packet, h.Size())
}

// SealNext is Seal for the kinds that the set numbers itself.
func (s *Set) SealNext(now time.Time, kind wire.Kind, buffer []byte, n int) (packet []byte) {
	number := s.numbers[kind]
	s.numbers[kind]++
	return s.Seal(now, wire.Header{Kind: kind, Number: number, NumberSize: wire.WholeSize(number)}, buffer, n)
}

// phase returns the one to seal with. All kinds move to the newest generation
// as soon as any has: a packet of one kind shows a server that its client has
// that generation, and the client may never have had the one before.
func (s *Set) phase(now time.Time) auth.Phase {
	newest := auth.Phase(s.generation % 2)
	if s.inUse {
		return newest
	}
	for _, ring := range s.rings {
		if ring == nil {
			continue
		}
		if phase, _ := ring.Phase(now); phase == newest {
			s.inUse = true
			return newest
		}
	}
	return 1 - newest
}
