package search

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRefusedClientsSlowDownAndSpreadOutButMissNoRebuild(t *testing.T) {
	const clients, span = 200, time.Minute
	perTenth, logins := map[time.Duration]int{}, 0
	for client := range clients {
		b := newBackoff(fmt.Sprint(client))
		for lasted := time.Duration(0); lasted < span; logins++ {
			wait := b.wait(lasted, true, false)
			assert.Less(t, wait, 1300*time.Millisecond)
			lasted += wait
			if lasted > 5*time.Second {
				perTenth[lasted.Truncate(100*time.Millisecond)]++
			}
		}
	}
	assert.Less(t, logins, clients*70, "a steady pace would make 150 each")
	for at, n := range perTenth {
		assert.Less(t, n, clients/4, at)
	}
}

func TestARoomThatWasHandedOverIsSoughtSoonerOnlyAtFirst(t *testing.T) {
	b := newBackoff("c")
	assert.Less(t, b.wait(0, true, true), 40*time.Millisecond)
	assert.Less(t, b.wait(200*time.Millisecond, false, true), 130*time.Millisecond)
	assert.GreaterOrEqual(t, b.wait(time.Second, true, true), 300*time.Millisecond)
}
