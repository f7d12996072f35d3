package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingGivesTheSameLinesAndNumbers(t *testing.T) {
	const plain = "one\n\n \tcafé au lait\u00a0\n\ufeff\u200bjoined\nlast"
	encodings := map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE":          unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, saved := range encodings {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			for _, text := range []string{plain, plain + "\n"} {
				file, err := saved.NewEncoder().String(strings.ReplaceAll(text, "\n", ending))
				require.NoError(t, err)
				var lines []string
				err = EachLine(iotest.OneByteReader(strings.NewReader(file)), func(line string) error {
					if line == "last" {
						return errors.New("refused")
					}
					lines = append(lines, line)
					return nil
				})
				assert.Equal(t, []string{"one", "café au lait", "joined"}, lines, "%s, %q", name, ending)
				assert.EqualError(t, err, "line 5: refused", "%s, %q", name, ending)
			}
		}
	}
}

func TestFaultsOfTheFileAreReported(t *testing.T) {
	accept := func(string) error { return nil }
	longest := strings.Repeat("x", maxLine)
	assert.NoError(t, EachLine(strings.NewReader(longest+"\r\n"), accept))
	assert.EqualError(t, EachLine(strings.NewReader("a\n"+longest+"xxx"), accept), "line 2: longer than 256 KiB")
	assert.ErrorIs(t, EachLine(iotest.ErrReader(io.ErrClosedPipe), accept), io.ErrClosedPipe)
}
