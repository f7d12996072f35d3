package entity

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

func TestALargeLiveEntityLeavesCatchUpItsHalf(t *testing.T) {
	for _, c := range []struct{ budget, window, size int }{{3000, 0, 2990}, {3000, 0, 9000}, {400, 0, 389}, {100, 0, 600}, {1 << 20, 1000, 2000}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			h := newHost(t)
			board := h.spawn(shared{})
			const crowdBytes = 4000 * 30
			for range 4000 {
				h.spawn(shared{Name: strings.Repeat("n", 20)})
			}
			cl := h.join(ViewerConfig[thing]{Budget: c.budget, Window: c.window})
			for !cl.CaughtUp() {
				h.Edit(board).Name = strings.Repeat(string(rune('a'+h.tick%2)), c.size)
				h.run(1)
				require.Less(t, int(cl.Stats().DiffBytes), 3*crowdBytes)
			}
			assert.InDelta(t, 0.5, crowdBytes/float64(cl.Stats().DiffBytes), 0.06)
		})
	}
}

func TestLargeEntitiesInTheBacklogHoldUpNoLiveChange(t *testing.T) {
	for _, c := range []struct{ budget, size int }{{3000, 4000}, {3000, 30_000}, {400, 1000}} {
		h := newHost(t)
		var movers []ID
		for range c.budget / 15 {
			movers = append(movers, h.spawn(shared{}))
		}
		for range 50 {
			h.spawn(shared{Name: strings.Repeat("n", c.size)})
		}
		cl := h.join(ViewerConfig[thing]{Budget: c.budget})
		for !cl.CaughtUp() {
			for _, id := range movers {
				h.Edit(id).X++
			}
			h.run(1)
			for _, id := range movers {
				if e := cl.Get(id); e != nil {
					require.Equal(t, h.Get(id).X, e.X, c)
				}
			}
		}
		stats := cl.viewer.Stats()
		assert.Less(t, int(stats.DiffBytes+stats.MotionBytes), c.budget*int(h.tick)+c.size+100, c)
	}
}

func TestReviewKeepsItsPromiseWhileTheWorldGrows(t *testing.T) {
	for growAt := range defaultReview {
		h := newHost(t)
		sight := uint16(100)
		c := h.join(ViewerConfig[thing]{Filter: func(_ ID, e *thing) bool { return e.X < sight }})
		for x := range uint16(100) {
			h.spawn(shared{X: x})
		}
		h.run(11)
		sight = 0
		h.run(growAt)
		for range 3000 {
			h.spawn(shared{})
		}
		h.run(defaultReview - growAt)
		assert.Zero(t, c.Len(), growAt)
	}
}

// churn returns the mean bytes of some publications in which every entity moves.
func (h *host) churn(c *client, publications int) float64 {
	before := c.viewer.Stats()
	for range publications {
		for id := range h.All() {
			h.Edit(id).X++
		}
		h.run(1)
	}
	after := c.viewer.Stats()
	return float64(after.DiffBytes+after.MotionBytes-before.DiffBytes-before.MotionBytes) / float64(publications)
}

func TestTheBudgetCanChangeAfterJoining(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Budget: 100})
	for range 1000 {
		h.spawn(shared{})
	}
	assert.InDelta(t, 100, h.churn(c, 20), 2)
	c.viewer.SetBudget(700)
	assert.InDelta(t, 700, h.churn(c, 20), 2)
	c.viewer.SetBudget(0)
	assert.InDelta(t, defaultBudget, h.churn(c, 20), 2)
}

// A meter is a client's link, with a rate that the test sets.
type meter struct {
	lockstep.Link
	viewer    *Viewer[thing]
	available int
	others    uint64 // bytes that the game sends between two publications
	total     uint64
}

func (m *meter) Throughput() (available int, accepted uint64) {
	if m.viewer == nil {
		return m.available, 0
	}
	m.total += m.others
	stats := m.viewer.Stats()
	return m.available, m.total + stats.DiffBytes + stats.MotionBytes
}

func TestTheDefaultBudgetTakesWhatTheGameLeavesOfARatedLink(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	c.viewer.Leave()
	m := &meter{Link: &c.down}
	var err error
	c.viewer, err = h.Join(m, ViewerConfig[thing]{TickRate: 50})
	require.NoError(t, err)
	m.viewer = c.viewer
	h.run(50 * warmUp)
	for range 1000 {
		h.spawn(shared{})
	}
	assert.InDelta(t, defaultBudget, h.churn(c, 10), 2)

	m.available = 50 * 1000
	alone := h.churn(c, 10)
	assert.InDelta(t, 800, alone, 50)
	m.others = 300
	h.churn(c, 150)
	assert.InDelta(t, alone-300, h.churn(c, 10), 5)
	m.others = 2000
	h.churn(c, 50)
	assert.InDelta(t, leastPerTick, h.churn(c, 10), 2)

	m.others = 0
	h.churn(c, 200)
	m.available = 0
	assert.InDelta(t, alone, h.churn(c, 10), 30, "it does not leap at a link that may be as thin as before")
	h.churn(c, 700)
	assert.InDelta(t, defaultBudget, h.churn(c, 10), 2)

	m.available = 50 * 1000
	c.viewer.SetBudget(2000)
	assert.InDelta(t, 2000, h.churn(c, 10), 2)
}

func TestMotionStartsGentlyOnARatedLinkWhileDiffsDoNot(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	c.viewer.Leave()
	var err error
	c.viewer, err = h.Join(&meter{Link: &c.down}, ViewerConfig[thing]{})
	require.NoError(t, err)
	for range 200 {
		h.spawn(shared{})
	}
	h.churn(c, 1)
	assert.Equal(t, 200, c.Len())
	assert.InDelta(t, warmUpMotion/defaultTickRate, h.churn(c, 28), 5)
	h.churn(c, 3)
	for id, e := range h.All() {
		assert.Equal(t, e.X, c.Get(id).X)
	}
}
