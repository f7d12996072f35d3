package ack

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPooledMessageHoldsDataOfAnySizeAndReturnsItsBuffer(t *testing.T) {
	sizes := []int{0, 1, inlineBytes, inlineBytes + 1, smallestBuffer + 1, 1 << 20}
	var p pool
	for _, first := range sizes {
		for _, second := range sizes {
			m := p.message(Message{Data: bytes.Repeat([]byte{1}, first)})
			other := p.message(Message{Data: bytes.Repeat([]byte{2}, first)})
			replacement := bytes.Repeat([]byte{3}, second)
			p.fill(m, replacement)
			assert.True(t, bytes.Equal(replacement, m.data), "%d bytes in place of %d", second, first)
			assert.Equal(t, first, bytes.Count(other.data, []byte{2}))

			data := m.data
			p.free(m)
			p.free(other)
			assert.True(t, bytes.Equal(replacement, data), "a packer may still code against a freed message")
			assert.Zero(t, p.lent)
		}
	}
	assert.Equal(t, blockMessages, p.messages, "one block is enough")
}
