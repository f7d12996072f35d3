package settings

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"
	"golang.org/x/net/idna"

	"github.com/stepwire/stepwire/cmd/relay/internal/address"
)

// Listen is an address to bind. Its zero value was not given.
type Listen struct {
	address.HostPort
	Given bool
}

// UnmarshalText reads [HOST]:PORT.
func (l *Listen) UnmarshalText(text []byte) (err error) {
	l.Given = true
	l.HostPort, err = address.ParseListen(string(text))
	return err
}

// Optional is an address to bind, or "off".
type Optional struct {
	Listen
	Off bool
}

// UnmarshalText reads [HOST]:PORT or "off".
func (o *Optional) UnmarshalText(text []byte) error {
	o.Off = strings.EqualFold(string(text), "off")
	if o.Off {
		return nil
	}
	return o.Listen.UnmarshalText(text)
}

// Public is an address that players are sent to.
type Public struct{ address.HostPort }

// UnmarshalText reads HOST[:PORT].
func (p *Public) UnmarshalText(text []byte) (err error) {
	p.HostPort, err = address.ParsePublic(string(text))
	return err
}

// Subject is what a certificate is for: a fully qualified host name in ASCII, or an IP address.
type Subject string

// UnmarshalText reads a domain name or an IP address, without a port.
func (s *Subject) UnmarshalText(text []byte) error {
	name, err := address.ParseDomain(string(text))
	if ip, notIP := netip.ParseAddr(strings.Trim(strings.TrimSpace(string(text)), "[]")); notIP == nil && !ip.IsUnspecified() && ip.Zone() == "" {
		name, err = ip.Unmap().String(), nil
	}
	if err != nil {
		return fmt.Errorf("%w, nor an IP address such as 203.0.113.7", err)
	}
	*s = Subject(name)
	return nil
}

// Origin is a pattern for the web pages that may connect.
type Origin string

// UnmarshalText reads [SCHEME://]HOST[:PORT], in which * matches anything, and spells
// the host as a browser sends it.
func (o *Origin) UnmarshalText(text []byte) error {
	origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(string(text)), "/"))
	host := strings.TrimPrefix(strings.TrimPrefix(origin, "https://"), "http://")
	scheme := strings.TrimSuffix(origin, host)
	host, err := browserHost(host)
	if _, malformed := path.Match(host, ""); err != nil || malformed != nil || host == "" || strings.ContainsAny(host, "/ @#") {
		return fmt.Errorf("%q is not an origin such as game.example.com, *.example.com or http://localhost:8080", text)
	}
	*o = Origin(scheme + host)
	return nil
}

// patternNames converts a Unicode name to ASCII, and leaves wildcards and a port alone.
var patternNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.ValidateLabels(false))

func browserHost(host string) (string, error) {
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() {
		return "[" + host + "]", nil
	}
	if !strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return host, nil
	}
	name, port, hasPort := strings.Cut(host, ":")
	name, err := patternNames.ToASCII(name)
	if hasPort {
		name += ":" + port
	}
	return name, err
}

// Audience is the name by which join tokens address a relay.
type Audience string

// UnmarshalText refuses an empty name, which would turn the check off unnoticed.
func (a *Audience) UnmarshalText(text []byte) error {
	*a = Audience(strings.TrimSpace(string(text)))
	if *a == "" {
		return errors.New("the name is empty")
	}
	return nil
}

// Directory is the URL of an ACME directory.
type Directory string

// UnmarshalText reads an https URL.
func (d *Directory) UnmarshalText(text []byte) error {
	if u, err := url.Parse(string(text)); err != nil || u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("%q is not an https:// URL", text)
	}
	*d = Directory(text)
	return nil
}

// Path is the absolute path of a file or a directory.
type Path string

// UnmarshalText refuses an empty path, which is what a script's unset variable
// gives, rather than take it for the working directory.
func (p *Path) UnmarshalText(text []byte) error {
	name := strings.TrimSpace(string(text))
	if name == "" {
		return errors.New("the path is empty")
	}
	*p = Path(kong.ExpandPath(name))
	return nil
}

// Count is a number above zero. Its zero value stands for the default.
type Count int

// UnmarshalText reads a decimal number.
func (c *Count) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 32)
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number from 1 to 2147483647", text)
	}
	*c = Count(n)
	return nil
}

// Size is from a byte to 1 GiB, the largest snapshot. Its zero value stands for
// the default.
type Size int

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"k": 1 << 10, "kib": 1 << 10, "kb": 1e3,
	"m": 1 << 20, "mib": 1 << 20, "mb": 1e6,
	"g": 1 << 30, "gib": 1 << 30, "gb": 1e9,
	"t": 1 << 40, "tib": 1 << 40, "tb": 1e12,
}

// UnmarshalText reads a number with an optional unit, such as 16MiB.
func (s *Size) UnmarshalText(text []byte) error {
	n := parseSize(string(text))
	if n < 1 || n > 1<<30 {
		return fmt.Errorf("%q is not a size from 1 byte to 1GiB, such as 65536, 512KiB or 16MiB", text)
	}
	*s = Size(n)
	return nil
}

// Capacity is the size of a disk or a memory. Its zero value stands for the default.
type Capacity int64

// UnmarshalText reads a number with an optional unit, such as 20GiB.
func (c *Capacity) UnmarshalText(text []byte) error {
	*c = Capacity(parseSize(string(text)))
	if *c < 1 {
		return fmt.Errorf("%q is not a whole size such as 512MiB or 20GiB", text)
	}
	return nil
}

// parseSize returns the bytes that text stands for, or zero.
func parseSize(text string) int64 {
	unit := strings.TrimLeft(text, "0123456789")
	number, err := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 64)
	scale := sizeUnits[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || scale == 0 || number > math.MaxInt64/scale {
		return 0
	}
	return number * scale
}

// Span is a duration above zero. Its zero value stands for the default.
type Span time.Duration

// UnmarshalText reads a duration with its unit.
func (s *Span) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 90s, 10m or 24h", text)
	}
	if d <= 0 {
		return errors.New("must be longer than zero")
	}
	*s = Span(d)
	return nil
}
