package netsim

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/stepwire/stepwire/udp/netsim/textfile"
)

// errorCell matches what a spreadsheet saves for a value that it lacks, such as
// #N/A, #DIV/0! or #NAME?. To take that for a comment would lose a sample unseen.
var errorCell = regexp.MustCompile(`^#\p{Lu}+(/[\p{Lu}0]!?|[!?])$`)

// parseFile reads a recording, and names the file in any error.
func parseFile[T any](path string, parse func(io.Reader) (T, error)) (T, error) {
	var none T
	f, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer f.Close()
	recording, err := parse(f)
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return recording, nil
}

// eachLine gives f every line that holds more than spaces and a comment, and
// names the line in any error.
func eachLine(r io.Reader, f func(line string) error) error {
	return textfile.EachLine(r, func(line string) error {
		if errorCell.MatchString(line) {
			return fmt.Errorf("%.40q is a spreadsheet's error; put a number there, or remove the line", line)
		}
		value, _, _ := strings.Cut(line, "#")
		if value == "" {
			return nil
		}
		return f(strings.TrimSpace(value))
	})
}
