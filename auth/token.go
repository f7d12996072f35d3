package auth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

var (
	// ErrBadToken means that a token is malformed, incomplete, or not signed
	// by any of the keys.
	ErrBadToken = errors.New("invalid token")
	// ErrTokenExpired means that a token is genuine but past its expiry.
	ErrTokenExpired = errors.New("token expired")
)

const (
	maxCredential = 8 << 10 // bytes in a token or a ticket
	// clockSkew is how far the clock of whoever minted a token may run ahead.
	clockSkew = time.Minute
)

// Claims are what a join token grants.
type Claims struct {
	Room         string          // "room", required unless there are Grants
	Player       string          // "sub", required
	Seats        []int           // "seat", a number or a list; empty leaves the choice open
	LocalPlayers int             // "local_players", the most seats to take when the choice is open; zero means one
	Role         string          // "role"
	Rules        json.RawMessage // "rules", which the room must have
	Expires      time.Time       // "exp", required, in whole seconds
	Audience     []string        // "aud", a name or a list: the services that the token is meant for

	Grants []Grant // "grants", what the bearer may do besides entering Room
	Tag    string  // "tag", the only tag that the bearer may use; empty leaves the choice open
}

func (c Claims) validate() error {
	switch {
	case c.Room == "" && len(c.Grants) == 0:
		return errors.New(`it has no "room" claim, and no "grants"`)
	case c.Player == "":
		return errors.New(`it has no "sub" claim to name the player`)
	case c.Expires.IsZero():
		return errors.New(`it has no "exp" claim`)
	case c.Expires.Unix() > latestDate:
		return errors.New(`its "exp" claim is after the year 9999`)
	case c.LocalPlayers < 0:
		return errors.New(`its "local_players" claim is negative`)
	}
	return nil
}

// CheckAudience returns an error that matches [ErrBadToken] unless the token is
// meant for the named service. An empty name accepts every token.
func (c Claims) CheckAudience(name string) error {
	switch {
	case name == "" || slices.Contains(c.Audience, name):
		return nil
	case len(c.Audience) == 0:
		return fmt.Errorf(`%w: it has no "aud" claim, which must name %q`, ErrBadToken, name)
	}
	return fmt.Errorf(`%w: its "aud" claim must name %q, and has %.64q`, ErrBadToken, name, c.Audience)
}

type tokenBody struct {
	jwt.RegisteredClaims
	Room         string          `json:"room,omitempty"`
	Seats        seatList        `json:"seat,omitempty"`
	LocalPlayers int             `json:"local_players,omitempty"`
	Role         string          `json:"role,omitempty"`
	Rules        json.RawMessage `json:"rules,omitempty"`
	Grants       []Grant         `json:"grants,omitempty"`
	Tag          string          `json:"tag,omitempty"`
}

// seatList is a list of seats in which a lone seat needs no brackets.
type seatList []int

func (s seatList) MarshalJSON() ([]byte, error) {
	if len(s) == 1 {
		return json.Marshal(s[0])
	}
	return json.Marshal([]int(s))
}

func (s *seatList) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]int)(s)) == nil {
		return nil
	}
	*s = make(seatList, 1)
	if json.Unmarshal(data, &(*s)[0]) != nil {
		return errors.New(`"seat" must be a whole number or a list of them`)
	}
	return nil
}

// Sign mints a join token, which is a JWT.
func (k TokenKey) Sign(c Claims) (string, error) {
	if k.sign == nil {
		return "", fmt.Errorf("%v can only verify: sign with its private key", k)
	}
	if err := c.validate(); err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadToken, err)
	}
	token := jwt.NewWithClaims(k.method, tokenBody{
		RegisteredClaims: jwt.RegisteredClaims{Subject: c.Player, ExpiresAt: jwt.NewNumericDate(c.Expires), Audience: c.Audience},
		Room:             c.Room,
		Seats:            c.Seats,
		LocalPlayers:     c.LocalPlayers,
		Role:             c.Role,
		Rules:            c.Rules,
		Grants:           c.Grants,
		Tag:              c.Tag,
	})
	if k.id != "" {
		token.Header["kid"] = k.id
	}
	text, err := token.SignedString(k.sign)
	if err = cmp.Or(err, checkSize(text)); err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadToken, err)
	}
	return text, nil
}

func checkSize(credential string) error {
	if len(credential) > maxCredential {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(credential), maxCredential)
	}
	return nil
}

// VerifyToken returns a token's claims if one of the keys signed it: the key
// that its "kid" header names, or any key if it names none. With
// [ErrTokenExpired] the claims are returned too, since they are genuine. The
// audience is left to [Claims.CheckAudience].
func VerifyToken(token string, keys []TokenKey, now time.Time) (Claims, error) {
	body, err := parseToken(strings.TrimSpace(token), keys)
	if err != nil {
		return Claims{}, fmt.Errorf("%w: %w", ErrBadToken, err)
	}
	c := Claims{Room: body.Room, Player: body.Subject, Seats: body.Seats, LocalPlayers: body.LocalPlayers, Role: body.Role}
	c.Audience = body.Audience
	c.Grants = body.Grants
	c.Tag = body.Tag
	if string(body.Rules) != "null" {
		c.Rules = body.Rules
	}
	if body.ExpiresAt != nil {
		c.Expires = body.ExpiresAt.UTC()
	}
	if err := c.validate(); err != nil {
		return Claims{}, fmt.Errorf("%w: %w", ErrBadToken, err)
	}
	if body.NotBefore != nil && body.NotBefore.After(now.Add(clockSkew)) {
		return Claims{}, fmt.Errorf("%w: it is not valid before %s", ErrBadToken, body.NotBefore.UTC().Format(time.RFC3339))
	}
	if !now.Before(c.Expires) {
		return c, fmt.Errorf("%w at %s: get a new one", ErrTokenExpired, c.Expires.Format(time.RFC3339))
	}
	return c, nil
}

func parseToken(token string, keys []TokenKey) (tokenBody, error) {
	var body tokenBody
	if err := checkSize(token); err != nil {
		return body, err
	}
	var headerErr error // as it was before the parser wrapped it in words of its own
	_, err := jwt.NewParser(jwt.WithoutClaimsValidation()).ParseWithClaims(token, &body, func(t *jwt.Token) (any, error) {
		set, err := keysFor(t, keys)
		headerErr = cmp.Or(checkCritical(t), err)
		return set, headerErr
	})
	return body, cmp.Or(headerErr, err)
}

// checkCritical follows RFC 7515 section 4.1.11: an extension that is marked critical must be understood.
func checkCritical(t *jwt.Token) error {
	critical, marked := t.Header["crit"]
	if !marked {
		return nil
	}
	text, _ := json.Marshal(critical) // It came from JSON.
	return fmt.Errorf(`its "crit" header is %.64s, and no extension is supported`, text)
}

// keysFor selects the keys that may have signed t. Each key fixes its own
// algorithm, so a token cannot pass a public key off as an HMAC secret.
func keysFor(t *jwt.Token, keys []TokenKey) (jwt.VerificationKeySet, error) {
	var set jwt.VerificationKeySet
	id, _ := t.Header["kid"].(string)
	for _, k := range keys {
		if k.method == t.Method && (id == "" || id == k.id) {
			set.Keys = append(set.Keys, k.verify)
		}
	}
	switch {
	case len(set.Keys) > 0:
		return set, nil
	case id == "":
		return set, fmt.Errorf("there is no %s key", t.Method.Alg())
	}
	return set, fmt.Errorf("there is no %s key with the id %.64q", t.Method.Alg(), id)
}
