package knock

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTriesThinOutUntilOneOpens(t *testing.T) {
	var g Gate
	var start time.Time
	var tried []int64
	for at := time.Duration(0); at < 20*time.Second; at += 50 * time.Millisecond {
		if now := start.Add(at); g.Admit(now, "relay") {
			tried = append(tried, at.Milliseconds())
			g.Failed(now, "relay")
		}
	}
	assert.Equal(t, []int64{0, 250, 750, 1750, 3750, 7750, 12750, 17750}, tried)

	now := start.Add(20 * time.Second)
	assert.True(t, g.Admit(now, "another"))
	g.Opened("relay")
	assert.True(t, g.Admit(now, "relay"))
	assert.True(t, g.Admit(now, "relay"))
}

func TestTheListOfServersIsBounded(t *testing.T) {
	var g Gate
	for i := range 3 * maxHosts {
		g.Failed(time.Time{}, strconv.Itoa(i))
	}
	assert.Len(t, g.failing, maxHosts)
}
