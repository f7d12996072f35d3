package redisstore

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/stepwire/stepwire/relay/store"
)

//go:embed check.lua
var checkSource string

var checkScript = redis.NewScript(checkSource)

// scratchRoom lends its keys to the check. No real room's name has a tab.
const scratchRoom = "\tcheck"

// A server is one Redis, the primary that Sentinel names, or a Redis Cluster.
type server struct {
	client  redis.UniversalClient
	name    string // for errors
	watched bool   // by Sentinel
}

// roomKeys returns the keys of a room's hash and log. A cluster needs both in one
// slot, which it chooses by what is in braces. That must not be empty, and ends at
// the first closing brace, with which a name may begin: hence the #.
func (srv *server) roomKeys(room string) []string {
	if _, sharded := srv.client.(*redis.ClusterClient); sharded {
		room = "{#" + room + "}"
	}
	return []string{"stepwire:room:" + room, "stepwire:log:" + room}
}

// check tries every command that the store uses.
func (srv *server) check(ctx context.Context) error {
	if cluster, sharded := srv.client.(*redis.ClusterClient); sharded {
		cluster.ReloadState(ctx) // after a failover, it would call the dead node for a minute
	}
	return checkScript.Run(ctx, srv.client, srv.roomKeys(scratchRoom)).Err()
}

// reach returns the server once it has passed its check. The check comes before the
// first call and after any that fails, so that a lasting fault fails every call, and
// not only those that happen to run into it.
func (s *Store) reach(ctx context.Context) (*server, error) {
	if s.checked.Load() {
		return s.current.Load(), nil
	}
	srv := s.current.Load()
	err := srv.check(ctx)
	if redis.HasErrorPrefix(err, "CROSSSLOT") && s.ifCluster != nil {
		srv = s.ifCluster
		s.current.Store(srv)
		err = srv.check(ctx)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	s.checked.Store(true)
	return srv, nil
}

// explain names the server in an error, and has it checked again.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	s.checked.Store(false)
	srv := s.current.Load()
	name := srv.name
	switch {
	case redis.IsOOMError(err):
		return fmt.Errorf("%s: %w: raise its maxmemory", name, store.ErrFull)
	case srv.watched && errors.Is(err, redis.Nil):
		return fmt.Errorf("%s: no sentinel that answered watches that master_name", name)
	case srv.watched && redis.HasErrorPrefix(err, "unknown command 'sentinel'"):
		return fmt.Errorf("%s: that is no Sentinel; with master_name, the URL must have the sentinels' addresses", name)
	case !srv.watched && redis.HasErrorPrefix(err, "unknown command"):
		return fmt.Errorf("%s runs no scripts; if it is a Sentinel, add ?master_name=NAME to its URL: %.40w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
