package vote

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachPlayerGivesAndGetsOnePieceOfEvidence(t *testing.T) {
	giver, ally, other, earlier, outsider := NewDispute(5, true), NewDispute(5, true), NewDispute(5, false), NewDispute(4, false), Dispute{}
	assert.False(t, outsider.Give(0))
	assert.False(t, giver.Give(4))
	assert.True(t, giver.Give(5))
	assert.False(t, giver.Give(5))
	for _, d := range []Dispute{giver, ally, earlier, outsider} {
		assert.False(t, d.Get(giver))
	}
	assert.True(t, other.Get(giver))
	assert.False(t, other.Get(ally))
}
