// Package redisstore keeps the rooms of several relays in Redis or Valkey.
//
// Give every relay the result of [Open] as its Options.Store, along with the
// same access and ticket keys. Redis needs no persistence: after its restart
// the owners write their rooms again.
package redisstore

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/store"
)

const relaysKey = "stepwire:relays"

// source holds every operation, so that each is atomic and all of them read
// Redis's clock and never a relay's.
//
//go:embed store.lua
var source string

var script = redis.NewScript(source)

// Store is a [store.Store] in Redis. It is safe for concurrent use.
type Store struct {
	client *redis.Client
}

var _ store.Store = (*Store)(nil)

// Open returns a store for a URL such as redis://:password@host:6379/0; the
// schemes rediss (TLS) and unix work too. It connects on first use, so that a
// relay can start while Redis is down. No error holds the password.
func Open(rawURL string) (*Store, error) {
	opts, err := redis.ParseURL(strings.TrimSpace(rawURL))
	if err != nil {
		// The parser quotes what it could not read, which may be a password.
		if _, malformed := errors.AsType[*url.Error](err); malformed || strings.Contains(rawURL, "@") {
			err = errors.New("malformed, or the password needs percent-encoding")
		}
		return nil, fmt.Errorf("invalid Redis URL (%w): write redis://[:password@]host[:port][/db]", err)
	}
	// The relay has deadlines and retries of its own.
	opts.ContextTimeoutEnabled = true
	opts.MaxRetries = -1
	opts.DialerRetries = 1
	return &Store{client: redis.NewClient(opts)}, nil
}

// Ping reports whether Redis answers.
func (s *Store) Ping(ctx context.Context) error { return s.explain(s.client.Ping(ctx).Err()) }

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// Announce implements [store.Store].
func (s *Store) Announce(ctx context.Context, url string, ttl time.Duration) ([]string, error) {
	urls, err := script.Run(ctx, s.client, []string{relaysKey}, "announce", url, ttl.Milliseconds()).StringSlice()
	slices.Sort(urls)
	return urls, s.explain(err)
}

// Lookup implements [store.Store].
func (s *Store) Lookup(ctx context.Context, room string) (store.Record, error) {
	fields, err := script.Run(ctx, s.client, roomKeys(room), "lookup").StringSlice()
	if err != nil || len(fields) == 0 {
		return store.Record{}, s.explain(err)
	}
	record, err := parseRecord(fields)
	return record, s.explain(err)
}

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, room string, seen lockstep.Epoch, next store.Lease) ([][]byte, error) {
	args := append(leaseArgs("claim", next, store.Retention), formatEpoch(seen))
	entries, err := script.Run(ctx, s.client, roomKeys(room), args...).StringSlice()
	if errors.Is(err, redis.Nil) {
		return nil, store.ErrFenced
	}
	var log [][]byte
	for _, entry := range entries {
		log = append(log, []byte(entry))
	}
	return log, s.explain(err)
}

// Write implements [store.Store], in one round trip.
func (s *Store) Write(ctx context.Context, updates []store.Update) ([]store.Outcome, error) {
	pipe := s.client.Pipeline()
	pipe.ScriptLoad(ctx, source) // a restart of Redis forgets it
	replies := make([]*redis.Cmd, len(updates))
	for i, u := range updates {
		args := append(leaseArgs("write", u.Lease, max(store.Retention, u.Keep)), u.Serial, u.Serial+1, u.Reset, u.Head)
		for _, entry := range u.Entries {
			args = append(args, entry)
		}
		replies[i] = script.EvalSha(ctx, pipe, roomKeys(u.Room), args...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, s.explain(err)
	}
	outcomes := make([]store.Outcome, len(updates))
	for i, reply := range replies {
		outcome, err := reply.Int()
		if err != nil {
			return nil, s.explain(err)
		}
		outcomes[i] = store.Outcome(outcome)
	}
	return outcomes, nil
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis at %s: %w", s.client.Options().Addr, err)
}

func roomKeys(room string) []string {
	return []string{"stepwire:room:" + room, "stepwire:log:" + room}
}

func leaseArgs(operation string, l store.Lease, keep time.Duration) []any {
	return []any{operation, formatEpoch(l.Epoch), l.Owner, l.TTL.Milliseconds(), keep.Milliseconds()}
}

// formatEpoch writes an epoch so that text order is epoch order, because Lua
// has no 64-bit integers.
func formatEpoch(e lockstep.Epoch) string { return fmt.Sprintf("%020d.%020d", e.Number, e.Relay) }

// parseRecord reads the script's reply: epoch, owner, TTL and head.
func parseRecord(fields []string) (store.Record, error) {
	var r store.Record
	if len(fields) != 4 {
		return r, fmt.Errorf("damaged room record: %d fields", len(fields))
	}
	if _, err := fmt.Sscanf(fields[0], "%d.%d", &r.Epoch.Number, &r.Epoch.Relay); err != nil {
		return r, fmt.Errorf("damaged room record: epoch: %w", err)
	}
	ttl, err := time.ParseDuration(fields[2] + "ms")
	if err != nil {
		return r, fmt.Errorf("damaged room record: %w", err)
	}
	r.Owner = fields[1]
	r.TTL = ttl
	r.Head = []byte(fields[3])
	return r, nil
}
