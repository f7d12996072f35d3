package storetest

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay/store"
)

func listing(game, room, data string) store.Listing {
	return store.Listing{Game: game, Room: room, Data: []byte(data)}
}

func (s suite) post(ttl time.Duration, listings ...store.Listing) {
	require.NoError(s, s.store.(store.Directory).Post(s.Context(), listings, ttl))
}

func (s suite) list(game, after string, limit int) []store.Listing {
	listings, err := s.store.(store.Directory).List(s.Context(), game, after, limit)
	require.NoError(s, err)
	return listings
}

func listsArePagedByGameInTheOrderOfBytes(s suite) {
	const game = "}{ tug"
	want := []store.Listing{listing(game, "(", "1"), listing(game, "+", "2"), listing(game, "Z", "\x00"), listing(game, "a", "4"), listing(game, "é", "5")}
	s.post(time.Hour, want[4], listing("", "a", "other"), want[2], listing(game, "a", "old"), listing(game, "b", "gone"))
	s.post(time.Hour, want[3], want[0], want[1], listing(game, "b", ""), listing(game, "never", ""))

	assert.Equal(s, want[:2], s.list(game, "", 2))
	assert.Equal(s, want[2:], s.list(game, "+", 9))
	assert.Equal(s, want[4:], s.list(game, "b", 9), "after a room that has gone")
	assert.Equal(s, []store.Listing{listing("", "a", "other")}, s.list("", "", 9))
	assert.Empty(s, s.list("chess", "", 9))
}

func listingsLapseUnlessRenewed(s suite) {
	var many []store.Listing
	for i := range 1500 {
		many = append(many, listing("tug", fmt.Sprint(i), "x"))
	}
	s.post(time.Hour, many...)
	assert.Len(s, s.list("tug", "", 2000), 1500)
	s.post(50*time.Millisecond, many[:1499]...)
	require.Eventually(s, func() bool { return len(s.list("tug", "", 2)) == 1 }, time.Minute, 20*time.Millisecond)
	assert.Equal(s, many[1499:], s.list("tug", "", 2))
}
