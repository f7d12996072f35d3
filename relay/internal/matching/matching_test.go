package matching

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

var start = time.Unix(1e9, 0)

func TestAPoolIsItsGameRulesAndTag(t *testing.T) {
	duel := lockstep.Rules{Seats: 2}
	pool := PoolOf("tug", duel, proto.Settings{Tag: "é"})
	assert.Equal(t, pool, PoolOf("tug ", duel.WithDefaults(), proto.Settings{Tag: "e\u0301", Quick: true, Listed: true, Values: map[string]string{"a": "b"}}))
	assert.NotEqual(t, pool, PoolOf("tugé", duel, proto.Settings{}))
	assert.NotEqual(t, pool, PoolOf("tug", lockstep.Rules{Seats: 2, WaitTimeout: time.Second}, proto.Settings{Tag: "é"}))
	assert.Error(t, (&proto.Hello{Room: string(pool)}).Validate(), "no room can have its name")
}

func TestTheIndexAgreesWithAPlainTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var index Index
	table := map[string]Offer{}
	for range 3000 {
		number := random.IntN(8)
		next := Offer{Room: fmt.Sprint(number), Free: random.IntN(5), Opened: start.Add(time.Duration(number % 3)), Settled: random.IntN(2) == 0}
		index.Replace("pool", table[next.Room], next)
		table[next.Room] = next

		seats, passOver := 1+random.IntN(4), fmt.Sprint(random.IntN(8))
		fitting := slices.DeleteFunc(slices.SortedFunc(maps.Values(table), compare), func(o Offer) bool { return o.Free < seats || o.Room == passOver })
		best, found := index.Best("pool", seats, []string{passOver})
		require.Equal(t, len(fitting) > 0, found)
		if found {
			require.Equal(t, fitting[0], best)
		}
	}
	assert.Equal(t, []Pool{"pool"}, index.Pools())
	for _, last := range table {
		index.Replace("pool", last, Offer{})
	}
	assert.Empty(t, index.Pools())
}

func TestTheYoungerOrEmptierRoomGivesWay(t *testing.T) {
	var index Index
	older, younger, emptier := Offer{"z", 1, start, false}, Offer{"a", 1, start.Add(1), false}, Offer{"b", 3, start.Add(-1), false}
	for _, o := range []Offer{older, younger, emptier} {
		index.Replace("pool", Offer{}, o)
	}
	assert.False(t, index.Outranked("pool", older, 1))
	assert.True(t, index.Outranked("pool", younger, 1))
	assert.True(t, index.Outranked("pool", emptier, 1))
	assert.False(t, index.Outranked("pool", younger, 2), "two would fit only in a room that comes later")

	settled := Offer{"c", 1, start.Add(2), true}
	index.Replace("pool", Offer{}, settled)
	assert.True(t, index.Outranked("pool", older, 1), "the settled room's players cannot come to it")
}

func TestPromisesEndOnArrivalOrInTime(t *testing.T) {
	var p Promises
	p.Make(start, "ann", 1)
	p.Make(start, "bob", 1)
	p.Make(start.Add(time.Second), "bob", 2)
	assert.Equal(t, 3, p.Seats())
	p.Expire(start.Add(promiseTime))
	assert.Equal(t, 2, p.Seats())
	p.End("bob")
	assert.Zero(t, p.Seats())
}
