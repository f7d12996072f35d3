package netsim

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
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
	lines := bufio.NewScanner(r)
	n := 1
	for ; lines.Scan(); n++ {
		text := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\ufeff"))
		if errorCell.MatchString(text) {
			return fmt.Errorf("line %d: %.40q is a spreadsheet's error; put a number there, or remove the line", n, text)
		}
		line, _, _ := strings.Cut(text, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if err := f(line); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", n, err)
	}
	return nil
}
