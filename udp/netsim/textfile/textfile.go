// Package textfile reads the lines of a file that a person saved, whichever editor,
// shell or spreadsheet did so. The simulator's recordings and the commands' files
// are all read by it, so that they accept the same forms.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the size of the longest line, in bytes.
const maxLine = 256 << 10

// EachLine calls f with each line that is not blank, without the spaces and
// invisible characters around it. It stops at the first error, and adds the line's
// number to it.
//
// The text is UTF-8, or UTF-16 after a byte-order mark, which is how Windows
// PowerShell saves output. Lines end in LF, CRLF or CR, and have at most 256 KiB.
func EachLine(r io.Reader, f func(line string) error) error {
	lines := bufio.NewScanner(transform.NewReader(r, encoding.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine+len("\r\n"))
	lines.Split(scanLine)
	number := 1
	for ; lines.Scan(); number++ {
		line := strings.TrimFunc(lines.Text(), isBlank)
		if line == "" {
			continue
		}
		if err := f(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: longer than %d KiB", number, maxLine>>10)
	}
	return lines.Err()
}

// scanLine is a [bufio.SplitFunc] for lines that end in LF, CRLF or CR.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// isBlank includes the invisible characters that come along when text is pasted
// from a web page, or when files with byte-order marks are joined.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
