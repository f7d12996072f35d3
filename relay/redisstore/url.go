package redisstore

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A relay has deadlines and retries of its own, so a client obeys its context and
// tries once. The timeout is the longest of those deadlines.
const (
	timeout   = 10 * time.Second
	noRetries = -1
)

// serversOf returns a client for what the URL names. One address may be a single
// server's or a node's of a Redis Cluster, so it also gives a client for the latter.
func serversOf(rawURL string) (named, ifCluster *server, err error) {
	u, err := url.Parse(rawURL)
	if err != nil {
		return nil, nil, err
	}
	switch query := u.Query(); {
	case query.Has("master_name"):
		named, err = sentinelServer(rawURL)
	case query.Has("addr") && strings.Trim(u.Path, "/0") != "":
		err = errors.New("a Redis Cluster has only database 0")
	case query.Has("addr"):
		named, err = clusterServer(rawURL)
	default:
		if named, err = singleServer(rawURL); err == nil {
			ifCluster, _ = clusterServer(rawURL) // nil for a URL that no cluster can have
		}
	}
	return named, ifCluster, err
}

func singleServer(rawURL string) (*server, error) {
	opts, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, err
	}
	opts.ContextTimeoutEnabled = true
	opts.ReadTimeout = cmp.Or(opts.ReadTimeout, timeout)
	opts.MaxRetries = noRetries
	opts.DialerRetries = 1
	return &server{client: redis.NewClient(opts), name: "redis at " + opts.Addr}, nil
}

func clusterServer(rawURL string) (*server, error) {
	opts, err := redis.ParseClusterURL(rawURL)
	if err != nil {
		return nil, err
	}
	opts.ContextTimeoutEnabled = true
	opts.ReadTimeout = cmp.Or(opts.ReadTimeout, timeout)
	opts.MaxRetries = noRetries
	opts.DialerRetries = 1
	return &server{client: redis.NewClusterClient(opts), name: "the redis cluster at " + strings.Join(opts.Addrs, ", ")}, nil
}

func sentinelServer(rawURL string) (*server, error) {
	opts, err := redis.ParseFailoverURL(rawURL)
	switch {
	case err != nil:
		return nil, err
	case opts.MasterName == "":
		return nil, errors.New("master_name is empty")
	case opts.ReplicaOnly || opts.RouteByLatency || opts.RouteRandomly:
		return nil, errors.New("a relay must use the primary, not the replicas")
	}
	opts.ContextTimeoutEnabled = true
	opts.ReadTimeout = cmp.Or(opts.ReadTimeout, timeout)
	opts.MaxRetries = noRetries
	opts.DialerRetries = 1
	name := fmt.Sprintf("redis %q of the sentinels at %s", opts.MasterName, strings.Join(opts.SentinelAddrs, ", "))
	return &server{client: redis.NewFailoverClient(opts), name: name, watched: true}, nil
}

// badURL explains why a URL was refused, without any password in it.
func badURL(rawURL string, err error) error {
	// The parsers quote what they could not read.
	_, malformed := errors.AsType[*url.Error](err)
	if malformed || strings.Contains(rawURL, "@") || strings.Contains(rawURL, "password=") {
		err = errors.New("malformed, an unknown option, or the password needs percent-encoding")
	}
	return fmt.Errorf("invalid Redis URL (%w): write redis://[:password@]host[:port][/db], and for Sentinel add ?master_name=NAME", err)
}
