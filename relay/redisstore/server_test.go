package redisstore

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay/internal/storetest"
	"github.com/stepwire/stepwire/relay/store"
)

func openURL(t *testing.T, url string) *Store {
	s, err := Open(url)
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// manualsRights returns the ACL rules that the manual gives a relay's user.
func manualsRights(t *testing.T) []string {
	manual, err := os.ReadFile("../../docs/relay-redis.md")
	require.NoError(t, err)
	rules := regexp.MustCompile(`(?s)ACL SETUSER stepwire on >PASSWORD (.*?)` + "```").FindSubmatch(manual)
	return strings.Fields(string(rules[1]))
}

func addUser(t *testing.T, nodes ...*storetest.Node) {
	for _, n := range nodes {
		require.Equal(t, "OK", n.Do(append([]string{"acl", "setuser", "stepwire", "on", ">hunter2"}, manualsRights(t)...)...))
	}
}

// someRooms are enough to fall on every node of a small cluster.
func someRooms() []store.Update {
	updates := slices.Repeat([]store.Update{goldenUpdate}, 16)
	for i := range updates {
		updates[i].Room = fmt.Sprint("room", i)
	}
	return updates
}

// outlives requires that what was written before a failover can be continued after it.
func outlives(t *testing.T, s *Store, replica *storetest.Node, failover func()) {
	updates := someRooms()
	_, err := s.Write(t.Context(), updates)
	require.NoError(t, err)
	replica.Await("room", "keys", "stepwire:log:*room[0-9]*")
	failover()
	for i := range updates {
		updates[i].Serial++
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		outcomes, err := s.Write(t.Context(), updates)
		require.NoError(c, err)
		assert.Equal(c, slices.Repeat([]store.Outcome{store.Stored}, len(updates)), outcomes)
	}, 30*time.Second, 100*time.Millisecond)
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	first, second, replica := storetest.StartRedisCluster(t)
	addUser(t, first, second, replica)
	url := "redis://stepwire:hunter2@" + first.Addr()
	storetest.Run(t, func(t *testing.T) store.Store {
		first.Do("flushall")
		second.Do("flushall")
		return openURL(t, url)
	})
	for _, n := range []*storetest.Node{first, second} {
		assert.Empty(t, n.Do("acl", "log"), "the manual leaves out a right")
	}

	s, listed := openURL(t, url), openURL(t, url+"?addr="+second.Addr())
	outlives(t, s, replica, func() {
		assert.NotEqual(t, "0", second.Do("dbsize"))
		first.Kill()
		outcomes, err := s.Write(t.Context(), someRooms())
		require.ErrorContains(t, err, "the redis cluster at")
		assert.Subset(t, outcomes, []store.Outcome{store.Stored, store.Failed}, "the other node's rooms are not held up")
		replica.Await("OK", "cluster", "failover", "takeover")
	})
	record, err := listed.Lookup(t.Context(), "room0")
	require.NoError(t, err, "the first node of its URL is dead")
	assert.Equal(t, goldenUpdate.Head, record.Head)
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	sentinel, primary, replica := storetest.StartSentinel(t)
	addUser(t, primary, replica)
	s := openURL(t, "redis://"+sentinel.Addr()+"?master_name=rooms&username=stepwire&password=hunter2")
	_, err := openURL(t, "redis://"+replica.Addr()).Lookup(t.Context(), "friday")
	assert.ErrorContains(t, err, "READONLY")
	_, err = openURL(t, "redis://"+sentinel.Addr()).Lookup(t.Context(), "friday")
	assert.ErrorContains(t, err, "add ?master_name=")
	_, err = openURL(t, "redis://"+sentinel.Addr()+"?master_name=room").Lookup(t.Context(), "friday")
	assert.ErrorContains(t, err, "watches that master_name")
	_, err = openURL(t, "redis://"+primary.Addr()+"?master_name=rooms").Lookup(t.Context(), "friday")
	assert.ErrorContains(t, err, "that is no Sentinel")

	outlives(t, s, replica, primary.Kill)
	assert.Equal(t, "1", replica.Do("exists", "stepwire:room:room0"), "its keys are a single server's")
}

func TestEachRightThatIsMissingIsNamedBeforeAnyRoomNeedsIt(t *testing.T) {
	t.Parallel()
	server, ctx := storetest.StartRedis(t), t.Context()
	admin := open(t, server).client()
	url := strings.Replace(server.URL(), "//", "//stepwire:hunter2@", 1)
	rights := manualsRights(t)
	grant := func(rights ...string) {
		require.NoError(t, admin.ACLSetUser(ctx, "stepwire", append([]string{"reset", "on", ">hunter2"}, rights...)...).Err())
		require.NoError(t, admin.ScriptFlush(ctx).Err())
	}
	for _, used := range regexp.MustCompile(`redis\.call\('(\w+)'`).FindAllStringSubmatch(source, -1) {
		command := strings.ToLower(used[1])
		grant(append(rights, "-"+command)...)
		_, err := openURL(t, url).Announce(ctx, "a", time.Second)
		assert.ErrorContains(t, err, "lacks +"+command)
	}
	grant(rights...)
	storetest.Run(t, func(t *testing.T) store.Store {
		require.NoError(t, admin.FlushDB(ctx).Err())
		return openURL(t, url)
	})
}

func TestAtMaxmemoryEverythingFailsButWhatFreesMemory(t *testing.T) {
	t.Parallel()
	s, ctx := open(t, storetest.StartRedis(t)), t.Context()
	_, err := s.Write(ctx, []store.Update{goldenUpdate})
	require.NoError(t, err)
	require.NoError(t, s.client().ConfigSet(ctx, "maxmemory", "1").Err())

	_, err = s.Announce(ctx, "a", time.Second)
	assert.ErrorIs(t, err, store.ErrFull)
	_, err = s.Claim(ctx, "friday", goldenUpdate.Epoch, goldenUpdate.Lease)
	assert.ErrorIs(t, err, store.ErrFull)
	closed := goldenUpdate
	closed.Entries = nil
	outcomes, err := s.Write(ctx, []store.Update{goldenUpdate, closed})
	assert.ErrorIs(t, err, store.ErrFull)
	assert.Equal(t, []store.Outcome{store.Failed, store.Stored}, outcomes)
	assert.Zero(t, s.client().Exists(ctx, "stepwire:log:friday").Val())
}

func TestACallMayTakeAsLongAsTheRelayAllows(t *testing.T) {
	const relaysLongest = 10 * time.Second
	for _, url := range []string{"redis://127.0.0.1:1", "redis://127.0.0.1:1?master_name=rooms"} {
		opts := openURL(t, url).client().(*redis.Client).Options()
		assert.Equal(t, relaysLongest, min(opts.ReadTimeout, opts.WriteTimeout), url)
	}
	opts := openURL(t, "redis://127.0.0.1:1?addr=127.0.0.1:2").client().(*redis.ClusterClient).Options()
	assert.Equal(t, relaysLongest, min(opts.ReadTimeout, opts.WriteTimeout))
}
