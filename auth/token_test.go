package auth_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

const tokenSecret = "0123456789abcdef0123456789abcdef"

// pythonToken was made with Python's hmac and json modules. It has no key id,
// a fractional expiry and a claim that we do not know.
const pythonToken = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiAiem9cdTAwZWIiLCAicm9vbSI6ICJmcmlkYXkiLCAic2VhdCI6IDAsICJyb2xlIjogImhvc3QiLCAicnVsZXMiOiB7InNlYXRzIjogMn0sICJleHAiOiAxOTAwMDAwMDAwLjUsICJpc3MiOiAiYmFja2VuZCJ9.uh16yZKg6Dd69E1iRRkv9yKUwhU5l6lKVeQTdxRKjz8"

var (
	tokenNow = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	edSecret = ed25519.NewKeyFromSeed([]byte(tokenSecret))
	edPublic = edSecret.Public().(ed25519.PublicKey)
)

// tokenKeys returns the keys "old" and "new" (HS256), and "ed" (verify only).
func tokenKeys(t testing.TB) []auth.TokenKey {
	older, err := auth.NewHS256Key("old", []byte(strings.Repeat("o", 32)))
	require.NoError(t, err)
	newer, err := auth.NewHS256Key("new", []byte(tokenSecret))
	require.NoError(t, err)
	verifier, err := auth.NewEdDSAVerifier("ed", edPublic)
	require.NoError(t, err)
	return []auth.TokenKey{older, newer, verifier}
}

func TestTokenCarriesItsClaimsUnderEveryKey(t *testing.T) {
	keys := tokenKeys(t)
	signer, err := auth.NewEdDSAKey("ed", edSecret)
	require.NoError(t, err)
	for i, key := range []auth.TokenKey{keys[0], keys[1], signer} {
		want := auth.Claims{
			Room: "friday", Player: "ann", Seats: [][]int{nil, {0}, {2, 3}}[i], LocalPlayers: i,
			Role: "host", Rules: json.RawMessage(`{"seats":4}`), Expires: tokenNow.Add(time.Minute),
		}
		token, err := key.Sign(want)
		require.NoError(t, err)
		got, err := auth.VerifyToken(" "+token+"\r\n", keys, tokenNow)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		got, err = auth.VerifyToken(token, keys, want.Expires)
		require.ErrorIs(t, err, auth.ErrTokenExpired)
		assert.Equal(t, want, got)
	}
}

func TestTokenFromAnotherLanguageIsAccepted(t *testing.T) {
	got, err := auth.VerifyToken(pythonToken, tokenKeys(t), tokenNow)
	require.NoError(t, err)
	assert.Equal(t, auth.Claims{
		Room: "friday", Player: "zoë", Seats: []int{0}, Role: "host",
		Rules: json.RawMessage(`{"seats": 2}`), Expires: time.Unix(1900000000, 0).UTC(),
	}, got)
}

func TestBadTokenIsRefusedWithItsCause(t *testing.T) {
	mint := func(method jwt.SigningMethod, key jwt.VerificationKey, id string, change jwt.MapClaims) string {
		claims := jwt.MapClaims{"sub": "ann", "room": "friday", "exp": tokenNow.Unix() + 60}
		for name, value := range change {
			claims[name] = value
		}
		token := jwt.NewWithClaims(method, claims)
		token.Header["kid"] = id
		text, err := token.SignedString(key)
		require.NoError(t, err)
		return text
	}
	hs, secret := jwt.SigningMethodHS256, []byte(tokenSecret)
	for cause, token := range map[string]string{
		"malformed":                       "hello",
		"the limit is 8192":               strings.Repeat("a", 9000),
		"signature is invalid":            mint(hs, secret, "old", jwt.MapClaims{"exp": 1}),
		`no HS256 key with the id "gone"`: mint(hs, secret, "gone", nil),
		`no HS256 key with the id "ed"`:   mint(hs, []byte(edPublic), "ed", nil),
		"no HS512 key":                    mint(jwt.SigningMethodHS512, secret, "", nil),
		"no none key":                     mint(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil),
		`no "room"`:                       mint(hs, secret, "new", jwt.MapClaims{"room": nil}),
		`no "sub"`:                        mint(hs, secret, "new", jwt.MapClaims{"sub": ""}),
		`no "exp"`:                        mint(hs, secret, "new", jwt.MapClaims{"exp": nil}),
		`"seat" must be a whole number`:   mint(hs, secret, "new", jwt.MapClaims{"seat": "one"}),
		"negative":                        mint(hs, secret, "new", jwt.MapClaims{"local_players": -1}),
		`"exp" is 1893456060000, which`:   mint(hs, secret, "new", jwt.MapClaims{"exp": tokenNow.UnixMilli() + 60_000}),
		`"exp" is 1e+30, which`:           mint(hs, secret, "new", jwt.MapClaims{"exp": 1e30}),
		"not milliseconds":                mint(hs, secret, "new", jwt.MapClaims{"nbf": tokenNow.UnixMilli()}),
		`"exp" must be a number`:          mint(hs, secret, "new", jwt.MapClaims{"exp": "2030-01-01"}),
		`"iat" must be a number`:          mint(hs, secret, "new", jwt.MapClaims{"iat": true}),
		`"aud" must be a string`:          mint(hs, secret, "new", jwt.MapClaims{"aud": 7}),
		`"sub" must be a string, not`:     mint(hs, secret, "new", jwt.MapClaims{"sub": 42}),
		`"local_players" must be a whole`: mint(hs, secret, "new", jwt.MapClaims{"local_players": "2"}),
		"not valid before":                mint(hs, secret, "new", jwt.MapClaims{"nbf": tokenNow.Unix() + 3600}),
	} {
		claims, err := auth.VerifyToken(token, tokenKeys(t), tokenNow)
		require.ErrorIs(t, err, auth.ErrBadToken, cause)
		assert.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "Go ")
		assert.NotContains(t, err.Error(), "keyfunc")
		assert.Zero(t, claims)
	}
}

func TestTokenWithACriticalExtensionIsRefused(t *testing.T) {
	for _, critical := range []string{`["b64"]`, `"b64"`, `[]`, `null`} {
		token := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ann", "room": "friday", "exp": tokenNow.Unix() + 60})
		token.Header["crit"] = json.RawMessage(critical)
		text, err := token.SignedString([]byte(tokenSecret))
		require.NoError(t, err)
		_, err = auth.VerifyToken(text, tokenKeys(t), tokenNow)
		require.ErrorIs(t, err, auth.ErrBadToken, critical)
		assert.EqualError(t, err, `invalid token: its "crit" header is `+critical+", and no extension is supported")
	}
}

func TestAudienceIsCheckedOnlyIfOneIsNamed(t *testing.T) {
	keys := tokenKeys(t)
	claimsFor := func(audience ...string) auth.Claims {
		lastDay := time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
		token, err := keys[0].Sign(auth.Claims{Room: "friday", Player: "ann", Expires: lastDay, Audience: audience})
		require.NoError(t, err)
		claims, err := auth.VerifyToken(token, keys, tokenNow)
		require.NoError(t, err)
		return claims
	}
	assert.NoError(t, claimsFor("shop").CheckAudience(""))
	assert.NoError(t, claimsFor("shop", "relay").CheckAudience("relay"))
	assert.ErrorIs(t, claimsFor("Relay").CheckAudience("relay"), auth.ErrBadToken)
	assert.ErrorContains(t, claimsFor("shop").CheckAudience("relay"), `must name "relay", and has ["shop"]`)
	assert.ErrorContains(t, claimsFor().CheckAudience("relay"), `no "aud" claim`)
}

func TestUnusableTokenKeysAreRefused(t *testing.T) {
	_, err := auth.NewHS256Key("k", []byte("short"))
	assert.ErrorContains(t, err, "at least 32")
	_, err = auth.NewEdDSAKey("k", edSecret[:32])
	assert.ErrorContains(t, err, "has 64")
	_, err = auth.NewEdDSAVerifier("k", nil)
	assert.ErrorContains(t, err, "has 32")
	_, err = tokenKeys(t)[2].Sign(auth.Claims{})
	assert.ErrorContains(t, err, "can only verify")
}

func TestTokenKeyPrintsNoSecret(t *testing.T) {
	assert.Equal(t, `token key "new"`, fmt.Sprintf("%+v", tokenKeys(t)[1]))
}

func TestFingerprintFollowsWhatAKeyVerifies(t *testing.T) {
	keys := tokenKeys(t)
	signer, err := auth.NewEdDSAKey("another id", edSecret)
	require.NoError(t, err)
	assert.Equal(t, keys[2].Fingerprint(), signer.Fingerprint())
	assert.NotEqual(t, keys[0].Fingerprint(), keys[1].Fingerprint())
}

func FuzzVerifyToken(f *testing.F) {
	keys := tokenKeys(f)
	f.Add(pythonToken)
	f.Fuzz(func(t *testing.T, token string) {
		if claims, err := auth.VerifyToken(token, keys, tokenNow); err == nil {
			require.Equal(t, "zoë", claims.Player, "a forgery was accepted")
		}
	})
}

func TestWhatIsTooLargeToVerifyIsNotSigned(t *testing.T) {
	long := strings.Repeat("x", 8<<10)
	_, err := tokenKeys(t)[0].Sign(auth.Claims{Room: "friday", Player: long, Expires: tokenNow})
	assert.ErrorContains(t, err, "the limit is 8192")
	_, err = ticketKey.Sign(auth.Ticket{Player: long})
	assert.ErrorContains(t, err, "the limit is 8192")
}

// FuzzTokenClaims signs whatever a backend might write, to reach the code behind
// the signature.
func FuzzTokenClaims(f *testing.F) {
	keys := tokenKeys(f)
	f.Add(`{"sub":"a","room":"r","seat":[0,1],"local_players":2,"role":"host","rules":{},"exp":1900000000,"nbf":1}`)
	f.Add(`{"sub":"a","room":"r","seat":3,"rules":null,"exp":1e30}`)
	f.Fuzz(func(t *testing.T, body string) {
		encode := base64.RawURLEncoding.EncodeToString
		signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(body))
		tag, err := jwt.SigningMethodHS256.Sign(signed, []byte(tokenSecret))
		require.NoError(t, err)
		claims, err := auth.VerifyToken(signed+"."+encode(tag), keys, tokenNow)
		if err != nil {
			require.True(t, errors.Is(err, auth.ErrBadToken) || errors.Is(err, auth.ErrTokenExpired), err)
			return
		}
		require.True(t, claims.Room != "" && claims.Player != "" && claims.LocalPlayers >= 0 && claims.Expires.After(tokenNow), "%+v", claims)
	})
}
