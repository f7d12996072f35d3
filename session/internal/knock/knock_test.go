package knock

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var start time.Time

// outage returns when WebSockets are tried, in milliseconds, while all of them fail.
func outage(g *Gate, length time.Duration) (tried []int64) {
	for at := time.Duration(0); at < length; at += 50 * time.Millisecond {
		if now := start.Add(at); g.Admit(now, "relay") {
			tried = append(tried, at.Milliseconds())
			g.Failed(now, "relay")
		}
	}
	return tried
}

func TestTriesThinOutUntilOneOpens(t *testing.T) {
	var g Gate
	assert.Equal(t, []int64{0, 250, 750, 1750, 3750, 7750, 12750, 17750}, outage(&g, 20*time.Second))

	now := start.Add(20 * time.Second)
	assert.True(t, g.Admit(now, "another"))
	g.Opened("relay")
	assert.True(t, g.Admit(now, "relay"))
	assert.True(t, g.Admit(now, "relay"))
}

func TestAServerThatAnswersKnocksIsSeldomTriedWithoutOne(t *testing.T) {
	var g Gate
	g.Answered("relay")
	assert.Equal(t, []int64{0, 20000, 40000}, outage(&g, time.Minute))

	g.Opened("relay") // by an older release, which answers none
	assert.Equal(t, []int64{0, 250, 750}, outage(&g, time.Second))
}

func TestTheListOfServersIsBounded(t *testing.T) {
	var g Gate
	for i := range 3 * maxHosts {
		g.Failed(time.Time{}, strconv.Itoa(i))
	}
	assert.Len(t, g.servers, maxHosts)
}
