package redisstore

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stepwire/stepwire/relay/store"
)

//go:embed directory.lua
var directorySource string

var directoryScript = redis.NewScript(directorySource)

// postBatch bounds the listings in one call of the script, during which Redis renews
// no lease.
const postBatch = 200

var _ store.Directory = (*Store)(nil)

// Post implements [store.Directory], in one round trip.
func (s *Store) Post(ctx context.Context, listings []store.Listing, ttl time.Duration) error {
	srv, err := s.reach(ctx)
	if err != nil {
		return err
	}
	pipe := srv.client.Pipeline()
	for len(listings) > 0 {
		game, args := listings[0].Game, []any{"post", ttl.Milliseconds()}
		for n := 0; n < postBatch && len(listings) > 0 && listings[0].Game == game; n++ {
			args = append(args, listings[0].Room, listings[0].Data)
			listings = listings[1:]
		}
		directoryScript.Eval(ctx, pipe, listKeys(game), args...) // by its text, which a new node needs
	}
	_, err = pipe.Exec(ctx)
	return s.explain(err)
}

// List implements [store.Directory].
func (s *Store) List(ctx context.Context, game, after string, limit int) ([]store.Listing, error) {
	srv, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	fields, err := directoryScript.Run(ctx, srv.client, listKeys(game), "list", after, limit).StringSlice()
	var listings []store.Listing
	for ; len(fields) >= 2; fields = fields[2:] {
		listings = append(listings, store.Listing{Game: game, Room: fields[0], Data: []byte(fields[1])})
	}
	return listings, s.explain(err)
}

// listKeys returns the keys of a game's list, which a cluster keeps in one slot.
func listKeys(game string) []string {
	prefix := fmt.Sprintf("stepwire:list:{#%x}:", game)
	return []string{prefix + "names", prefix + "lapses", prefix + "data"}
}
