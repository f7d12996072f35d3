package keyfile

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

func pemPair(t testing.TB) (private, public string) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	privateDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	publicDER, err := x509.MarshalPKIXPublicKey(key.Public())
	require.NoError(t, err)
	return armour("PRIVATE KEY", privateDER), armour("PUBLIC KEY", publicDER)
}

func armour(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestAKeySavedOnWindowsVerifiesTokensSignedElsewhere(t *testing.T) {
	private, public := pemPair(t)
	secret := strings.Repeat("s3cret", 6)
	for signing, verifying := range map[string]string{private: public, secret: secret + "\n"} {
		signer, err := TokenKey(write(t, "backend.2027.pem", signing))
		require.NoError(t, err)
		verifier, err := TokenKey(write(t, "backend.2027.pub", "\ufeff"+strings.ReplaceAll(verifying, "\n", "\r\n")))
		require.NoError(t, err)
		assert.Equal(t, "backend.2027", verifier.ID())

		token, err := signer.Sign(auth.Claims{Room: "friday", Player: "p1", Expires: time.Now().Add(time.Hour)})
		require.NoError(t, err)
		claims, err := auth.VerifyToken(token, []auth.TokenKey{verifier}, time.Now())
		require.NoError(t, err)
		assert.Equal(t, "friday", claims.Room)
	}
}

func TestWhatIsNotATokenKeyNeverPassesForASecret(t *testing.T) {
	_, public := pemPair(t)
	other, err := ecdsa.GenerateKey(elliptic.P256(), nil)
	require.NoError(t, err)
	otherDER, err := x509.MarshalPKIXPublicKey(other.Public())
	require.NoError(t, err)
	long := strings.Repeat("A", 40)
	for text, want := range map[string]string{
		"short":                                     "no usable secret",
		long + "\n" + long:                          "several lines",
		"ssh-ed25519 " + long:                       "looks like a public key",
		`{"kty":"OKP","x":"` + long + `"}`:          "looks like a public key",
		strings.Split(public, "\n")[1]:              "looks like a public key",
		base64.StdEncoding.EncodeToString(otherDER): "looks like a public key",
		`"` + base64.RawURLEncoding.EncodeToString(otherDER) + `"`: "looks like a public key",
		public[:50]:                          "cut short",
		public + public:                      "2 PEM blocks",
		armour("PUBLIC KEY", otherDER):       "not an Ed25519 key",
		armour("ENCRYPTED PRIVATE KEY", nil): "passphrase",
	} {
		_, err := TokenKey(write(t, "key", text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzATokenKeyFileGivesAKeyOrAnError(f *testing.F) {
	private, public := pemPair(f)
	f.Add([]byte(private))
	f.Add([]byte(public))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := clean(raw)
		if err != nil {
			return
		}
		if key, err := parseTokenKey("id", text); err == nil {
			assert.Equal(t, "id", key.ID())
		}
	})
}
