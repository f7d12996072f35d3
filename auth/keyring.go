package auth

import (
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

// TagSize is the number of bytes that sealing adds to a packet.
const TagSize = chacha20poly1305.Overhead

// The reasons for which [Keyring.Open] rejects a packet.
var (
	ErrForged    = errors.New("auth: packet is forged or damaged")
	ErrReplayed  = errors.New("auth: packet is a replay, or too old to tell")
	ErrNoLiveKey = errors.New("auth: packet's key has expired or was never issued")
)

// A Side is one end of a connection. The two ends must take different sides.
type Side uint8

// The two sides.
const (
	Client Side = iota
	Server
)

// String returns "client" or "server".
func (s Side) String() string {
	if s == Server {
		return "server"
	}
	return "client"
}

// A Generation counts the secrets of a connection, from 0.
type Generation uint64

// A Phase is the low bit of a generation. It travels in a packet's header, and
// tells apart the two generations that overlap during a renewal.
type Phase uint8

// A Keyring seals and opens the packets of one number space with
// ChaCha20-Poly1305. It holds at most two generations of keys.
//
// A client seals with the newest generation. A server, which issues the
// secrets, keeps to the older one until a packet shows that the client has the
// newer, so a renewal costs no packets.
//
// A Keyring is not safe for concurrent use. Sealing and opening do not allocate.
type Keyring struct {
	side      Side
	label     string
	keys      [2]keyPair // by phase
	newest    Generation
	confirmed bool // the other end is known to hold the newest generation
	replays   replayFilter
	nonce     [chacha20poly1305.NonceSize]byte // here, because it would escape from the stack
}

type keyPair struct {
	seal, open cipher.AEAD
	expires    time.Time
}

// NewKeyring returns a keyring without keys. The label names the path and the
// number space: keyrings that share a secret must not share a label.
func NewKeyring(side Side, label string) *Keyring {
	return &Keyring{side: side, label: label}
}

// Install adds a generation of keys that lives until expires, in place of the
// one before last. A generation that is not newer than the newest is ignored.
func (k *Keyring) Install(gen Generation, secret Secret, expires time.Time) {
	if gen <= k.newest && !k.keys[k.newest%2].expires.IsZero() {
		return
	}
	k.keys[gen%2] = keyPair{
		seal:    k.derive(secret, k.side),
		open:    k.derive(secret, 1-k.side),
		expires: expires,
	}
	k.newest, k.confirmed = gen, k.side == Client
}

func (k *Keyring) derive(secret Secret, sender Side) cipher.AEAD {
	key := secret.Derive(k.label + " " + sender.String())
	aead, err := chacha20poly1305.New(key[:])
	if err != nil {
		panic(err) // only for a key of the wrong size
	}
	return aead
}

// Phase returns the phase to seal with, or false if no key is live.
func (k *Keyring) Phase(now time.Time) (Phase, bool) {
	newest := Phase(k.newest % 2)
	if older := 1 - newest; !k.confirmed && now.Before(k.keys[older].expires) {
		return older, true
	}
	return newest, now.Before(k.keys[newest].expires)
}

// Seal encrypts packet[header:] in place, and appends a tag that also covers
// packet[:header]. The phase must come from [Keyring.Phase], and the caller
// must never use a number twice.
func (k *Keyring) Seal(phase Phase, number uint64, packet []byte, header int) []byte {
	binary.BigEndian.PutUint64(k.nonce[4:], number)
	return k.keys[phase%2].seal.Seal(packet[:header], k.nonce[:], packet[header:], packet[:header])
}

// Open checks a sealed packet and decrypts it in place. The payload that it
// returns is part of packet. A rejected packet leaves the keyring as it was.
func (k *Keyring) Open(now time.Time, phase Phase, number uint64, packet []byte, header int) ([]byte, error) {
	key := &k.keys[phase%2]
	switch {
	case len(packet) < header+TagSize:
		return nil, ErrForged
	case !now.Before(key.expires):
		return nil, ErrNoLiveKey
	case !k.replays.fresh(number):
		return nil, ErrReplayed
	}
	binary.BigEndian.PutUint64(k.nonce[4:], number)
	payload, err := key.open.Open(packet[header:header], k.nonce[:], packet[header:], packet[:header])
	if err != nil {
		return nil, ErrForged
	}
	k.replays.accept(number)
	k.confirmed = k.confirmed || phase%2 == Phase(k.newest%2)
	return payload, nil
}
