// Package redisstore keeps the rooms of several relays in Redis or Valkey.
//
// Give every relay the result of [Open] as its Options.Store, along with the
// same access and ticket keys. Redis needs no persistence: after its restart
// the owners write their rooms again. It may be a single server, a primary that
// Sentinel watches, or a Redis Cluster.
package redisstore

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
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
	named     *server // as the URL describes it
	ifCluster *server // in case that is a node of a cluster; may be nil
	current   atomic.Pointer[server]
	checked   atomic.Bool
}

var _ store.Store = (*Store)(nil)

// Open returns a store for a URL. The schemes rediss (TLS) and unix work too.
//
//	redis://:password@host:6379/0                          a server, or any node of a cluster
//	redis://:password@node1:6379?addr=node2:6379           a cluster, through whichever node is up
//	redis://s1:26379?addr=s2:26379&master_name=NAME        Sentinel; add &password= for the primary's
//
// It connects on first use, so that a relay can start while Redis is down, and
// then checks the user's rights. No error holds the password.
func Open(rawURL string) (*Store, error) {
	named, ifCluster, err := serversOf(strings.TrimSpace(rawURL))
	if err != nil {
		return nil, badURL(rawURL, err)
	}
	s := &Store{named: named, ifCluster: ifCluster}
	s.current.Store(named)
	return s, nil
}

// Ping reports whether Redis answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.explain(s.current.Load().client.Ping(ctx).Err())
}

// Close closes the connections.
func (s *Store) Close() error {
	err := s.named.client.Close()
	if s.ifCluster != nil {
		err = errors.Join(err, s.ifCluster.client.Close())
	}
	return err
}

// Announce implements [store.Store]. It fails while Redis is at its maxmemory.
func (s *Store) Announce(ctx context.Context, url string, ttl time.Duration) ([]string, error) {
	srv, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	urls, err := script.Run(ctx, srv.client, []string{relaysKey}, "announce", url, ttl.Milliseconds()).StringSlice()
	slices.Sort(urls)
	return urls, s.explain(err)
}

// Lookup implements [store.Store].
func (s *Store) Lookup(ctx context.Context, room string) (store.Record, error) {
	srv, err := s.reach(ctx)
	if err != nil {
		return store.Record{}, err
	}
	fields, err := script.Run(ctx, srv.client, srv.roomKeys(room), "lookup").StringSlice()
	if err != nil || len(fields) == 0 {
		return store.Record{}, s.explain(err)
	}
	record, err := parseRecord(fields)
	return record, s.explain(err)
}

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, room string, seen lockstep.Epoch, next store.Lease) ([][]byte, error) {
	srv, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	args := append(leaseArgs("claim", next, store.Retention), formatEpoch(seen))
	entries, err := script.Run(ctx, srv.client, srv.roomKeys(room), args...).StringSlice()
	if errors.Is(err, redis.Nil) {
		return nil, store.ErrFenced
	}
	var log [][]byte
	for _, entry := range entries {
		log = append(log, []byte(entry))
	}
	return log, s.explain(err)
}

// Write implements [store.Store], in one round trip. If only some updates fail, it
// returns the outcomes along with the first error.
func (s *Store) Write(ctx context.Context, updates []store.Update) ([]store.Outcome, error) {
	srv, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	outcomes := make([]store.Outcome, len(updates))
	var failure error
	for i, reply := range srv.write(ctx, updates) {
		outcome, err := reply.Int()
		outcomes[i] = store.Outcome(outcome)
		if err != nil {
			outcomes[i] = store.Failed
			failure = cmp.Or(failure, err)
		}
	}
	return outcomes, s.explain(failure)
}

// write returns a reply for each update. A node that has restarted, or is new, does
// not know the script, and is sent its updates again with the script's text.
func (srv *server) write(ctx context.Context, updates []store.Update) []*redis.Cmd {
	replies := make([]*redis.Cmd, len(updates))
	pipe := srv.client.Pipeline()
	for i, u := range updates {
		replies[i] = script.EvalSha(ctx, pipe, srv.roomKeys(u.Room), writeArgs(u)...)
	}
	_, _ = pipe.Exec(ctx) // Each reply has its own error.
	for i, u := range updates {
		if redis.HasErrorPrefix(replies[i].Err(), "NOSCRIPT") {
			replies[i] = script.Eval(ctx, pipe, srv.roomKeys(u.Room), writeArgs(u)...)
		}
	}
	_, _ = pipe.Exec(ctx)
	return replies
}

func writeArgs(u store.Update) []any {
	args := append(leaseArgs("write", u.Lease, max(store.Retention, u.Keep)), u.Serial, u.Serial+1, u.Reset, u.Head)
	for _, entry := range u.Entries {
		args = append(args, entry)
	}
	return args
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
