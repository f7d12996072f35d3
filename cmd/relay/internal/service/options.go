package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/relay/internal/address"
	"github.com/stepwire/stepwire/cmd/relay/internal/certs"
	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/cmd/relay/internal/record"
	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/redisstore"
	"github.com/stepwire/stepwire/session"
)

// options translates the settings that need no file and no socket.
func (s *service) options() relay.Options {
	cfg := s.settings
	opts := relay.Options{
		Listen: session.ListenOptions{
			Options:          session.Options{Logger: s.log, ResumeWindow: time.Duration(cfg.ResumeWindow), DSCP: cfg.DSCP},
			MaxConns:         int(cfg.MaxConnections),
			LoginsPerMinute:  int(cfg.LoginsPerMinute),
			PacketsPerSecond: int(cfg.PacketsPerSecond),
			BytesPerSecond:   int(cfg.BytesPerSecond),
			Gather:           cmp.Or(cfg.Gather, -1), // The library takes zero for its default.
		},
		TokensOnly:    cfg.Mode == "token",
		TokenAudience: string(cfg.TokenAudience),
		NoDirect:      cfg.NoDirect,
		Public:        s.public().String(),
		Limits: relay.Limits{
			Rooms:         int(cfg.MaxRooms),
			Spectators:    int(cfg.MaxSpectators),
			SnapshotBytes: int(cfg.MaxSnapshot),
			SeatHold:      time.Duration(cfg.SeatHold),
			LoadTimeout:   time.Duration(cfg.LoadTimeout),
			IdleRoom:      time.Duration(cfg.IdleRoom),
		},
	}
	if cfg.MaxLateness != nil {
		opts.Limits.Lateness = cmp.Or(*cfg.MaxLateness, -1)
	}
	if cfg.UDPListen.Given {
		opts.Listen.UDPAddr = cfg.UDPListen.String()
		opts.Listen.UDPPort = cfg.UDPListen.Port
	}
	for _, origin := range cfg.Origins {
		opts.Listen.Origins = append(opts.Listen.Origins, string(origin))
	}
	return opts
}

func (s *service) public() address.HostPort {
	return address.Advertised(s.settings.Public.HostPort, s.settings.Listen.HostPort)
}

func (s *service) useState(opts *relay.Options) (err error) {
	s.dir, err = s.settings.Dir()
	if err != nil {
		return err
	}
	s.keys, err = s.dir.Init()
	if err != nil {
		return err
	}
	opts.TicketKey = s.keys.Ticket
	if !opts.TokensOnly {
		opts.AccessKey = s.keys.Access
	}
	return nil
}

func (s *service) useTokenKeys(opts *relay.Options) error {
	var paths []string
	for _, path := range s.settings.TokenKeys {
		paths = append(paths, string(path))
	}
	files, err := keyfile.Watch(paths, func() ([]auth.TokenKey, error) { return s.readTokenKeys(paths) })
	if err != nil {
		return named("token-key", err)
	}
	opts.TokenKeys = files.Get()
	s.tasks = append(s.tasks, func(ctx context.Context) { files.Run(ctx, s.log, s.server.SetTokenKeys) })
	return nil
}

func (s *service) readTokenKeys(paths []string) ([]auth.TokenKey, error) {
	keys := []auth.TokenKey{s.keys.Token}
	for _, path := range paths {
		key, err := keyfile.TokenKey(path)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (s *service) useTLS(opts *relay.Options) (err error) {
	switch cfg := s.settings; {
	case cfg.BehindProxy:
		opts.Listen.Plain = true
		opts.Listen.TrustProxy = true
		opts.PublicCA = true
		return nil
	case cfg.CertFile != "":
		s.cert, err = certs.Files(string(cfg.CertFile), string(cfg.KeyFile))
		if err != nil {
			return named("tls-cert", err)
		}
	case cfg.ACME != "":
		s.cert, err = s.acme()
		if err != nil {
			return err
		}
	default:
		s.cert = certs.Pinned(s.keys.Certificate)
	}
	opts.Listen.TLS = s.cert.Config()
	opts.Fingerprint = s.cert.Fingerprint()
	opts.PublicCA = opts.Fingerprint == ""
	s.tasks = append(s.tasks, func(ctx context.Context) { s.cert.Run(ctx, s.log) })
	return nil
}

func (s *service) acme() (source *certs.ACME, err error) {
	cfg := s.settings
	opts := certs.ACMEOptions{Name: string(cfg.ACME), Email: cfg.ACMEEmail, Directory: string(cfg.ACMEDirectory), HTTP: !cfg.ACMEHTTP.Off}
	opts.Cache, err = s.dir.ACME(opts.Directory)
	if err != nil {
		return nil, err
	}
	if cfg.ACMERoots != "" {
		opts.Roots, err = keyfile.Roots(string(cfg.ACMERoots))
		if err != nil {
			return nil, named("acme-ca", err)
		}
	}
	source = certs.NewACME(opts)
	if !cfg.ACMEHTTP.Off {
		err = s.serveHTTP("acme-http", cfg.ACMEHTTP.HostPort, source.Challenges)
	}
	return source, err
}

func (s *service) useStore(opts *relay.Options) (err error) {
	flag, url := "redis", s.settings.Redis
	if s.settings.RedisFile != "" {
		flag = "redis-file"
		url, err = keyfile.Line(string(s.settings.RedisFile))
		if err != nil {
			return named(flag, err)
		}
	}
	if url == "" {
		return nil
	}
	redis.SetLogger(redisLog{s.log})
	store, err := redisstore.Open(url)
	if err != nil {
		return cli.Usagef("%w", named(flag, err))
	}
	opts.Store = store
	s.closers = append(s.closers, store.Close)
	return nil
}

// redisLog takes the Redis client's complaints, which would break into a JSON
// log many times a second. The relay itself logs an outage, once.
type redisLog struct{ log *slog.Logger }

func (r redisLog) Printf(ctx context.Context, format string, args ...any) {
	r.log.DebugContext(ctx, "redis client", "says", fmt.Sprintf(format, args...))
}

func (s *service) useRecording(opts *relay.Options) error {
	if s.settings.Record == "" {
		return nil
	}
	dir, err := record.Open(string(s.settings.Record))
	if errors.Is(err, record.ErrDisk) { // Players may be waiting for this relay to restart.
		s.warnLater("matches are not recorded until the disk is put right", err)
	} else if err != nil {
		return named("record", err)
	}
	opts.Record = dir.Record
	if quota := s.settings.RecordQuota; quota > 0 {
		opts.Record = dir.Within(int64(quota)).Record
	}
	return nil
}

// named puts the setting at fault in front of an error.
func named(flag string, err error) error { return fmt.Errorf("%s: %w", settings.Name(flag), err) }
