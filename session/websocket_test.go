package session

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPipeHoldsABufferOnlyWhileItHasSomethingToWrite(t *testing.T) {
	pipe := newWebSocketPipe()
	defer pipe.Abort()
	require.Zero(t, pipe.memory())

	pipe.Write([]byte("ping"))
	pipe.Write(make([]byte, 5000))
	require.Greater(t, pipe.memory(), 5000)

	_, batch := pipe.nextBatch()
	require.Equal(t, "\x00\x00\x00\x04ping", string(batch.Next(8)))
	require.Greater(t, pipe.memory(), 5000, "the writer has yet to write it")

	_, batch = pipe.nextBatch()
	require.Nil(t, batch)
	require.Zero(t, pipe.memory())
}
