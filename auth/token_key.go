package auth

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/golang-jwt/jwt/v5"
)

// A TokenKey signs or verifies join tokens with one algorithm. Its id travels
// in a token's "kid" header, which lets several keys be live during a
// rotation. It is immutable, and safe for concurrent use.
type TokenKey struct {
	id     string
	method jwt.SigningMethod
	verify jwt.VerificationKey
	sign   jwt.VerificationKey // nil if only the public half is known
}

// NewHS256Key returns a key that signs and verifies with a shared secret of at
// least 32 bytes, the minimum of RFC 7518 section 3.2.
func NewHS256Key(id string, secret []byte) (TokenKey, error) {
	if len(secret) < sha256.Size {
		return TokenKey{}, fmt.Errorf("token key %q has %d bytes, and HS256 needs at least %d", id, len(secret), sha256.Size)
	}
	secret = bytes.Clone(secret)
	return TokenKey{id: id, method: jwt.SigningMethodHS256, verify: secret, sign: secret}, nil
}

// NewEdDSAKey returns a key that signs and verifies with Ed25519.
func NewEdDSAKey(id string, key ed25519.PrivateKey) (TokenKey, error) {
	if len(key) != ed25519.PrivateKeySize {
		return TokenKey{}, fmt.Errorf("token key %q has %d bytes, and an Ed25519 private key has %d", id, len(key), ed25519.PrivateKeySize)
	}
	key = bytes.Clone(key)
	return TokenKey{id: id, method: jwt.SigningMethodEdDSA, verify: key.Public(), sign: key}, nil
}

// NewEdDSAVerifier returns a key that can only verify, so that whoever breaks
// into a relay still cannot mint tokens.
func NewEdDSAVerifier(id string, key ed25519.PublicKey) (TokenKey, error) {
	if len(key) != ed25519.PublicKeySize {
		return TokenKey{}, fmt.Errorf("token key %q has %d bytes, and an Ed25519 public key has %d", id, len(key), ed25519.PublicKeySize)
	}
	key = bytes.Clone(key)
	return TokenKey{id: id, method: jwt.SigningMethodEdDSA, verify: key}, nil
}

// ID returns the key's id.
func (k TokenKey) ID() string { return k.id }

// Fingerprint tells keys apart without revealing them. It ignores the id, and an
// Ed25519 key has the same one as its public half.
func (k TokenKey) Fingerprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "stepwire token key %x", k.verify))
	return hex.EncodeToString(sum[:4])
}

// String names the key without revealing it.
func (k TokenKey) String() string { return fmt.Sprintf("token key %q", k.id) }
