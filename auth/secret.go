package auth

import (
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
)

// A Secret is 256 bits that two ends share. It prints and logs as a
// placeholder; only MarshalText reveals it.
type Secret [32]byte

// NewSecret draws a secret from rand, which is crypto/rand.Reader outside
// simulations.
func NewSecret(rand io.Reader) (Secret, error) {
	var s Secret
	if _, err := io.ReadFull(rand, s[:]); err != nil {
		return Secret{}, fmt.Errorf("auth: drawing a secret: %w", err)
	}
	return s, nil
}

// Derive returns the secret for one purpose: HKDF-Expand with SHA-256 and the
// info "stepwire " + label. It reveals nothing of s or of any other label's.
func (s Secret) Derive(label string) Secret {
	key, err := hkdf.Expand(sha256.New, s[:], "stepwire "+label, len(s))
	if err != nil {
		panic(err) // only for an output longer than 255 hashes
	}
	return Secret(key)
}

// Equal compares in constant time.
func (s Secret) Equal(other Secret) bool {
	return subtle.ConstantTimeCompare(s[:], other[:]) == 1
}

// String returns a placeholder.
func (s Secret) String() string { return "(secret)" }

// LogValue returns a placeholder, where a JSON log would use MarshalText.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText returns the secret in standard base64.
func (s Secret) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, s[:]), nil
}

// UnmarshalText reads what MarshalText wrote.
func (s *Secret) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(s) {
		return fmt.Errorf("auth: a secret must be %d bytes in base64", len(s))
	}
	*s = Secret(raw)
	return nil
}
