// Package settings defines the flags of "relay serve", lets environment
// variables stand in for them, and refuses wrong ones by name. Each value has
// a type that checks itself; Serve.Validate checks how they go together.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/stepwire/stepwire/cmd/relay/internal/address"
	"github.com/stepwire/stepwire/cmd/relay/internal/state"
	"github.com/stepwire/stepwire/session"
)

const (
	adminPort   = session.DefaultPort + 1
	maxGather   = 10 * time.Millisecond // as for session.ListenOptions
	leastMemory = 32 << 20              // an idle relay takes most of that
	maxDSCP     = 63

	letsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"
)

// State is the flag that every command with keys shares.
type State struct {
	StateDir Path `placeholder:"DIR" help:"Where the relay keeps its keys. Default: stepwire, in the user's state directory."`
}

// Dir returns the state directory that the flag names, or the default one.
func (s State) Dir() (state.Dir, error) { return state.Locate(string(s.StateDir)) }

// Serve is every setting of a relay.
type Serve struct {
	State
	Addresses `group:"Addresses"`
	Access    `group:"Access"`
	TLS       `group:"TLS (default: a self-made certificate, which the invite pins)"`
	Cluster   `group:"Cluster"`
	Limits    `group:"Limits"`
	Operation `group:"Operation"`
}

// Addresses are where the relay listens, and where players find it.
type Addresses struct {
	Listen    Listen   `placeholder:"[HOST]:PORT" help:"Serve players here, on TCP and UDP. Default: :7777."`
	Public    Public   `placeholder:"HOST[:PORT]" help:"The address that players are given. Default: this machine's own."`
	UDPListen Listen   `name:"udp-listen" placeholder:"[HOST]:PORT" help:"Serve UDP here instead, and tell players this port."`
	UDPPublic Public   `name:"udp-public" placeholder:"HOST[:PORT]" help:"Tell players to send UDP here, when TCP comes through a load balancer on another address."`
	Admin     Optional `placeholder:"[HOST]:PORT" help:"Serve metrics, health and the status page here, or \"off\". Default: 127.0.0.1:7778."`
}

// Access is who gets in.
type Access struct {
	Mode          string   `name:"access" enum:"key,token" default:"key" placeholder:"key|token" help:"Admit the invite's key and tokens (default), or only tokens."`
	TokenKeys     []Path   `name:"token-key" placeholder:"FILE" help:"Also trust tokens signed by this HS256 secret or Ed25519 key. Repeatable; reloaded on change."`
	TokenAudience Audience `placeholder:"NAME" help:"Admit only tokens whose \"aud\" claim has this name."`
	Origins       []Origin `name:"origin" placeholder:"HOST" help:"Let web pages from this origin connect; * is a wildcard. Repeatable."`
	NoDirect      bool     `help:"Never show players each other's addresses, even if they ask for direct paths."`
	HideKey       bool     `help:"Leave the access key out of the printed invite, for output that is logged."`
}

// TLS is where the certificate comes from.
type TLS struct {
	CertFile      Path      `name:"tls-cert" placeholder:"FILE" help:"Serve this PEM certificate chain; reloaded on change."`
	KeyFile       Path      `name:"tls-key" placeholder:"FILE" help:"Its private key, unless that is in the same file."`
	ACME          Subject   `name:"acme" placeholder:"NAME-OR-IP" help:"Get a certificate for this domain or IP address by ACME, accepting the authority's terms. Needs port 80 or 443."`
	ACMEEmail     string    `name:"acme-email" placeholder:"ADDRESS" help:"A contact for the authority."`
	ACMEHTTP      Optional  `name:"acme-http" placeholder:"[HOST]:PORT" help:"Answer its HTTP challenge here, or \"off\". Default: :80, or off when players use port 443."`
	ACMEDirectory Directory `name:"acme-directory" placeholder:"URL" help:"Its directory. Default: Let's Encrypt."`
	ACMERoots     Path      `name:"acme-ca" placeholder:"FILE" help:"Trust this PEM certificate when talking to a private authority."`
	BehindProxy   bool      `help:"Serve plain HTTP to a reverse proxy that does the TLS, and believe its X-Forwarded-For."`
}

// Cluster is the store that several relays share.
type Cluster struct {
	Redis     string `placeholder:"URL" help:"Share rooms through this Redis or Valkey: redis://, rediss:// or unix://."`
	RedisFile Path   `placeholder:"FILE" help:"Read that URL from a file, which keeps its password out of the process list."`
}

// Limits bound what players can take. Zero values leave the library's defaults.
type Limits struct {
	MaxMemory        Capacity       `placeholder:"SIZE" help:"Memory for this process. Default: 80% of the cgroup's limit, or of the machine's."`
	MaxLateness      *time.Duration `placeholder:"TIME" help:"Refuse new rooms while timers run this late, or the cores are nearly full. 0 is off. Default: 5ms."`
	MaxRooms         Count          `placeholder:"N" help:"Rooms on this relay. Default: 10000."`
	MaxConnections   Count          `placeholder:"N" help:"Connections to this relay. Default: 10000."`
	MaxSpectators    Count          `placeholder:"N" help:"Spectators in a room. Default: 256."`
	MaxSnapshot      Size           `placeholder:"SIZE" help:"A game's saved state. Default: 32MiB."`
	LoginsPerMinute  Count          `placeholder:"N" help:"Logins from one address. Default: 1200."`
	PacketsPerSecond Count          `placeholder:"N" help:"Packets from one connection. Default: 50000."`
	BytesPerSecond   Size           `placeholder:"SIZE" help:"Bytes from one connection. Default: 64MiB."`
	ResumeWindow     Span           `placeholder:"TIME" help:"Keep a connection through an outage this long. Default: 30s."`
	SeatHold         Span           `placeholder:"TIME" help:"Then keep its player's seat, and so their room, this long. Default: 2m."`
	LoadTimeout      Span           `placeholder:"TIME" help:"Wait this long for a player to load a match. Default: 30s."`
	IdleRoom         Span           `placeholder:"TIME" help:"Close a room in which nothing has happened for this long. Default: 1h."`
}

// Operation is how the process behaves.
type Operation struct {
	Grace       time.Duration `default:"5s" placeholder:"TIME" help:"On SIGTERM, give matches this long to move or end. Default: 5s."`
	Gather      time.Duration `default:"1ms" placeholder:"TIME" help:"When busy, leave packets unread this long, to save CPU. Up to 10ms; 0 is off. Default: 1ms."`
	DSCP        uint8         `name:"dscp" placeholder:"N" help:"Mark UDP packets with this DSCP, from 0 to 63; 46 is for real-time traffic. Default: 0, unmarked."`
	Record      Path          `placeholder:"DIR" help:"Save every match here as a replay."`
	RecordQuota Capacity      `placeholder:"SIZE" help:"Stop recording while that directory holds this much. Nothing is deleted. Default: no limit."`
	LogLevel    slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info (default), warn or error."`
	LogFormat   string        `enum:"text,json" default:"text" placeholder:"text|json" help:"The form of the log on standard error. Default: text."`
}

// Validate refuses settings that contradict each other, and fills in the
// defaults that depend on other settings.
func (s *Serve) Validate() error {
	if err := s.check(); err != nil {
		return err
	}
	if !s.Listen.Given {
		s.Listen.Port = session.DefaultPort
	}
	if !s.Admin.Given {
		s.Admin.HostPort = address.HostPort{Host: "127.0.0.1", Port: adminPort}
	}
	s.KeyFile = cmp.Or(s.KeyFile, s.CertFile)
	if s.BehindProxy {
		s.proxyDefaults()
	}
	if s.ACME != "" {
		return s.acmeDefaults()
	}
	return nil
}

func (s *Serve) check() error {
	type setting struct {
		flag  string
		given bool
	}
	var (
		cert  = setting{"tls-cert", s.CertFile != ""}
		issue = setting{"acme", s.ACME != ""}
		proxy = setting{"behind-proxy", s.BehindProxy}
	)
	for _, pair := range [][2]setting{
		{cert, issue}, {cert, proxy}, {issue, proxy},
		{{"redis", s.Redis != ""}, {"redis-file", s.RedisFile != ""}},
	} {
		if pair[0].given && pair[1].given {
			return fmt.Errorf("%s and %s cannot be used together", Name(pair[0].flag), Name(pair[1].flag))
		}
	}
	for _, pair := range [][2]setting{
		{{"tls-key", s.KeyFile != ""}, cert},
		{{"acme-email", s.ACMEEmail != ""}, issue},
		{{"acme-http", s.ACMEHTTP.Given}, issue},
		{{"acme-directory", s.ACMEDirectory != ""}, issue},
		{{"acme-ca", s.ACMERoots != ""}, issue},
		{{"record-quota", s.RecordQuota > 0}, {"record", s.Record != ""}},
		{proxy, {"public", s.Public.Host != ""}},
	} {
		if pair[0].given && !pair[1].given {
			return fmt.Errorf("%s needs %s", Name(pair[0].flag), Name(pair[1].flag))
		}
	}
	if s.Grace < 0 {
		return errors.New(Name("grace") + " cannot be negative")
	}
	if s.MaxMemory != 0 && s.MaxMemory < leastMemory {
		return fmt.Errorf("%s is %d bytes, and must be at least 32MiB", Name("max-memory"), s.MaxMemory)
	}
	if s.MaxLateness != nil && *s.MaxLateness < 0 {
		return errors.New(Name("max-lateness") + " cannot be negative")
	}
	if s.DSCP > maxDSCP {
		return fmt.Errorf("%s must be from 0 to %d", Name("dscp"), maxDSCP)
	}
	if s.Gather < 0 || s.Gather > maxGather {
		return fmt.Errorf("%s must be from 0 to %v", Name("gather"), maxGather)
	}
	return nil
}

// proxyDefaults keeps the unencrypted port off the network, and UDP on it.
func (s *Serve) proxyDefaults() {
	s.Public.Port = cmp.Or(s.Public.Port, 443)
	if !s.UDPListen.Given {
		s.UDPListen = Listen{HostPort: s.Listen.HostPort, Given: true}
	}
	if !s.Listen.Given {
		s.Listen.Host = "127.0.0.1"
	}
}

func (s *Serve) acmeDefaults() error {
	s.Public.Host = cmp.Or(s.Public.Host, string(s.ACME))
	if s.Public.Host != string(s.ACME) {
		return fmt.Errorf("%s is %s, but %s gets a certificate for %s only", Name("public"), s.Public.Host, Name("acme"), s.ACME)
	}
	s.ACMEDirectory = cmp.Or(s.ACMEDirectory, letsEncrypt)
	if s.ACMEDirectory == letsEncrypt && s.Public.Private() {
		return fmt.Errorf("%s is %s, which the internet cannot reach; give the public address that leads to this machine", Name("acme"), s.ACME)
	}
	if !s.ACMEHTTP.Given {
		s.ACMEHTTP.HostPort = address.HostPort{Host: s.Listen.Host, Port: 80}
		s.ACMEHTTP.Off = s.ACMEHTTP.Off || cmp.Or(s.Public.Port, s.Listen.Port) == 443
	}
	return nil
}

// Name returns both spellings of a setting, for an error about it.
func Name(flag string) string { return fmt.Sprintf("--%s (%s)", flag, variable(flag)) }
