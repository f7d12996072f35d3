package session

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// DefaultPort is the port of a URL that names none.
const DefaultPort = 7777

const (
	schemeTLS   = "stepwire"
	schemePlain = "stepwire+plain"
)

// A URL is all that a client needs to reach a server and be let in:
//
//	stepwire://KEY@host:port/FINGERPRINT
//
// Its text can be pasted into a shell unquoted.
type URL struct {
	// Host is a name or an address, and the port of both TCP and UDP.
	Host string
	// Key is the access key, if the server has one.
	Key string
	// Fingerprint pins the server's public key. Without it, the certificate
	// must come from an authority that the client trusts.
	Fingerprint string
	// Plain turns TLS off, which exposes every key. It is for loopback.
	Plain bool
}

// Some shells take the brackets of an IPv6 address for a pattern.
var (
	hideBrackets    = strings.NewReplacer("[", "%5B", "]", "%5D")
	restoreBrackets = strings.NewReplacer("%5B", "[", "%5D", "]", "%5b", "[", "%5d", "]")
)

// ParseURL reads a URL, ignoring white space in and around it. Its errors never
// repeat the key.
func ParseURL(s string) (URL, error) {
	s = strings.Join(strings.Fields(strings.TrimPrefix(s, "\ufeff")), "")
	scheme, rest, _ := strings.Cut(s, "://")
	u := URL{Plain: strings.EqualFold(scheme, schemePlain)}
	if !u.Plain && !strings.EqualFold(scheme, schemeTLS) {
		return URL{}, fmt.Errorf("%w: it must start with %s://", ErrBadURL, schemeTLS)
	}
	var err error
	if key, after, found := strings.Cut(rest, "@"); found {
		u.Key, err = url.PathUnescape(key)
		if err != nil {
			return URL{}, fmt.Errorf("%w: its key has a stray %%", ErrBadURL)
		}
		rest = after
	}
	host, pin, _ := strings.Cut(rest, "/")
	u.Host, err = parseHost(restoreBrackets.Replace(host))
	if err != nil {
		return URL{}, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	pin, _, _ = strings.Cut(pin, "?") // room for later versions' optional settings
	u.Fingerprint = strings.TrimSuffix(pin, "/")
	if sum, err := base64.RawURLEncoding.DecodeString(u.Fingerprint); err != nil || len(sum) != sha256.Size && u.Fingerprint != "" {
		return URL{}, fmt.Errorf("%w: its fingerprint is cut short or damaged; copy the URL again", ErrBadURL)
	}
	return u, nil
}

func parseHost(s string) (string, error) {
	// A URL has "%25" before a zone (RFC 6874), but people paste what their tools print.
	plain := strings.Replace(s, "%25", "%", 1)
	if strings.Contains(plain, "%]") { // the zone is the number 25
		plain = s
	}
	parsed, err := url.Parse("//" + escapeZone(plain))
	bareIPv6 := !strings.HasPrefix(s, "[") && strings.Count(s, ":") > 1
	strayPercent := !strings.HasPrefix(s, "[") && strings.Contains(s, "%")
	if err != nil || parsed.Host != plain || parsed.Hostname() == "" || bareIPv6 || strayPercent {
		return "", errors.New("it needs a host, as in example.com:7777 or [::1]:7777")
	}
	port := uint64(DefaultPort)
	if parsed.Port() != "" {
		port, err = strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil || port == 0 {
			return "", fmt.Errorf("its port %s is not from 1 to 65535", parsed.Port())
		}
	}
	return net.JoinHostPort(parsed.Hostname(), strconv.FormatUint(port, 10)), nil
}

func escapeZone(host string) string { return strings.Replace(host, "%", "%25", 1) }

// String returns the URL's text, which includes the key.
func (u URL) String() string {
	s := schemeTLS + "://"
	if u.Plain {
		s = schemePlain + "://"
	}
	if u.Key != "" {
		s += strings.ReplaceAll(url.QueryEscape(u.Key), "+", "%20") + "@"
	}
	s += hideBrackets.Replace(escapeZone(u.Host))
	if u.Fingerprint != "" {
		s += "/" + u.Fingerprint
	}
	return s
}

// webSocketPath is where a server's HTTP side serves the control channel.
const webSocketPath = "/stepwire"

func (u URL) webSocket() string {
	if u.Plain {
		return "ws://" + escapeZone(u.Host) + webSocketPath
	}
	return "wss://" + escapeZone(u.Host) + webSocketPath
}
