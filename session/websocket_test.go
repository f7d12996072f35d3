package session

import (
	"io"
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

func TestAMessageThatIsLeftUnfinishedCountsAsMemory(t *testing.T) {
	pipe := newWebSocketPipe()
	defer pipe.Abort()
	r, w := io.Pipe()
	held := make(chan int, 1)
	go func() {
		defer w.Close()
		_, _ = w.Write(make([]byte, MaxControlMessage)) // which returns once it has been read
		held <- pipe.memory()
	}()

	msg, err := pipe.readWhole(r)
	require.NoError(t, err)
	require.Equal(t, MaxControlMessage, msg.Len())
	require.GreaterOrEqual(t, <-held, msg.Cap())
	require.Zero(t, pipe.memory())
}
