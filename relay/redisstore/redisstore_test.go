package redisstore

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/storetest"
	"github.com/stepwire/stepwire/relay/store"
)

func (s *Store) client() redis.UniversalClient { return s.current.Load().client }

func open(t *testing.T, server *storetest.Redis) *Store {
	s, err := Open(" " + server.URL() + "?read_timeout=1m\r\n")
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	require.NoError(t, s.client().FlushDB(t.Context()).Err())
	return s
}

func TestRedisPassesTheSuite(t *testing.T) {
	server := storetest.StartRedis(t)
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, server) })
}

// The golden record is in format 1, which every later version must still read.
var (
	goldenHash = map[string]string{
		"format": "1", "epoch": "00000000000000000010.00000000000000000089",
		"owner": "stepwire://a.example:7777", "expires": "1900000000000", "next": "8", "head": "rules",
	}
	goldenUpdate = store.Update{
		Room: "friday", Lease: store.Lease{Epoch: lockstep.Epoch{Number: 10, Relay: 89}, Owner: "stepwire://a.example:7777"},
		Serial: 7, Reset: true, Head: []byte("rules"), Entries: [][]byte{[]byte("snapshot"), []byte("frames")},
	}
)

func TestRecordIsWrittenLikeItsGoldenCopy(t *testing.T) {
	s, ctx := open(t, storetest.StartRedis(t)), t.Context()
	_, err := s.Write(ctx, []store.Update{goldenUpdate})
	require.NoError(t, err)

	hash := s.client().HGetAll(ctx, "stepwire:room:friday").Val()
	assert.Regexp(t, `^\d{13}$`, hash["expires"])
	hash["expires"] = goldenHash["expires"]
	assert.Equal(t, goldenHash, hash)
	assert.Equal(t, []string{"snapshot", "frames"}, s.client().LRange(ctx, "stepwire:log:friday", 0, -1).Val())
	for _, key := range s.named.roomKeys("friday") {
		assert.InDelta(t, store.Retention, s.client().PTTL(ctx, key).Val(), float64(time.Minute))
	}
}

func TestARecordIsKeptForAsLongAsAnyUpdateAsked(t *testing.T) {
	s, ctx := open(t, storetest.StartRedis(t)), t.Context()
	kept := goldenUpdate
	kept.Keep = time.Hour
	_, err := s.Write(ctx, []store.Update{kept, goldenUpdate})
	require.NoError(t, err)
	_, err = s.Claim(ctx, "friday", kept.Epoch, kept.Lease)
	require.NoError(t, err)
	for _, key := range s.named.roomKeys("friday") {
		assert.InDelta(t, time.Hour, s.client().PTTL(ctx, key).Val(), float64(time.Minute))
	}
}

func TestGoldenRecordIsReadAndALaterFormatIsLeftAlone(t *testing.T) {
	s, ctx := open(t, storetest.StartRedis(t)), t.Context()
	require.NoError(t, s.client().HSet(ctx, "stepwire:room:friday", goldenHash).Err())
	require.NoError(t, s.client().RPush(ctx, "stepwire:log:friday", "snapshot", "frames").Err())
	record, err := s.Lookup(ctx, "friday")
	require.NoError(t, err)
	record.TTL = 0
	assert.Equal(t, store.Record{Lease: goldenUpdate.Lease, Head: goldenUpdate.Head}, record)
	log, err := s.Claim(ctx, "friday", record.Epoch, goldenUpdate.Lease)
	require.NoError(t, err)
	assert.Equal(t, goldenUpdate.Entries, log)

	require.NoError(t, s.client().HSet(ctx, "stepwire:room:friday", "format", "2").Err())
	_, err = s.Lookup(ctx, "friday")
	assert.ErrorContains(t, err, "format 2")
	outcomes, err := s.Write(ctx, []store.Update{goldenUpdate})
	require.NoError(t, err)
	assert.Equal(t, []store.Outcome{store.Fenced}, outcomes)
}

func TestStoreOutlivesARestartOfRedis(t *testing.T) {
	server := storetest.StartRedis(t)
	s, ctx := open(t, server), t.Context()
	_, err := s.Write(ctx, []store.Update{goldenUpdate})
	require.NoError(t, err)

	server.Kill()
	next := []store.Update{{Room: "friday", Lease: goldenUpdate.Lease, Serial: 8}}
	_, err = s.Write(ctx, next)
	require.ErrorContains(t, err, "redis at")
	require.Error(t, s.Ping(ctx))

	server.Start()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		outcomes, err := s.Write(ctx, next)
		require.NoError(t, err)
		assert.Equal(t, []store.Outcome{store.Gap}, outcomes)
	}, time.Minute, 10*time.Millisecond)
}

func TestBadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"", "localhost:6379", "http://:hunter2@host", "redis://:hunter2%@host", "redis://:1/hunter2@host", "redis://me:hunter2#@host",
		"redis://host?master_name=&password=hunter2", "redis://host?master_name=m&password=x&hunter2", "redis://host?master_name=m&route_randomly=true", "redis://host/1?addr=other:6379"} {
		_, err := Open(url)
		require.ErrorContains(t, err, "write redis://", url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParseRecord(f *testing.F) {
	f.Add(goldenHash["epoch"], "2000")
	f.Fuzz(func(t *testing.T, epoch, ttl string) {
		if record, err := parseRecord([]string{epoch, "", ttl, ""}); err == nil {
			again, err := parseRecord([]string{formatEpoch(record.Epoch), "", ttl, ""})
			require.NoError(t, err)
			require.Equal(t, record, again)
		}
	})
}
