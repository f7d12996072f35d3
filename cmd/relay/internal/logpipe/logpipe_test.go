package logpipe

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestLinesThatAStuckReaderMissesAreCountedAndReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 3000
		p, line := New(), strings.Repeat("x", 1023)+"\n"
		reader, writer := io.Pipe()
		go func() {
			p.Run(writer, func(lost uint64) { fmt.Fprintln(p, "lost", lost) })
			writer.Close()
		}()
		for range lines {
			fmt.Fprint(p, line)
		}
		kept := maxBytes / len(line)
		assert.EqualValues(t, lines-kept, p.Dropped())

		read := make(chan []byte)
		go func() {
			text, _ := io.ReadAll(reader)
			read <- text
		}()
		synctest.Wait()
		p.Close()
		assert.Equal(t, fmt.Sprintln("lost", lines-kept), strings.TrimPrefix(string(<-read), strings.Repeat(line, kept)))
	})
}
