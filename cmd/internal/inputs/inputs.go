// Package inputs reads recorded controller inputs: one line a tick, and on it
// one hex field a seat.
//
// A file may have any line ending, a byte-order mark (UTF-8 or UTF-16), hex in
// either case, tabs, blank lines and comments that start with '#'.
package inputs

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/stepwire/stepwire/udp/netsim/textfile"
)

// Size is the length of one input in bytes: 16 button bits, big-endian, then
// two sticks as four signed bytes.
const Size = 6

// maxInputs is about five hours of 64 seats at 60 ticks a second.
const maxInputs = 64 << 20

// Table holds a file's inputs. It is safe for concurrent use.
type Table struct {
	fields int
	data   []byte
}

// Ticks returns the number of ticks in the file, at least one.
func (t *Table) Ticks() int { return len(t.data) / Size / t.fields }

// Fields returns the number of inputs on each line, at least one.
func (t *Table) Fields() int { return t.fields }

// At returns a seat's input at a tick. Both wrap round, so any table serves
// any match. The caller must not change the result.
func (t *Table) At(tick, seat int) []byte {
	at := (tick%t.Ticks()*t.fields + seat%t.fields) * Size
	return t.data[at : at+Size : at+Size]
}

// Load reads the file at path.
func Load(path string) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("inputs file: %w", err)
	}
	defer f.Close()
	t, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("inputs file %s: %w", path, err)
	}
	return t, nil
}

// Read reads a table to the end of r. An error names the line at fault.
func Read(r io.Reader) (*Table, error) {
	t := new(Table)
	if err := textfile.EachLine(r, t.add); err != nil {
		return nil, err
	}
	if t.fields == 0 {
		return nil, errors.New("no inputs in it; write one line a tick, such as 010000000000 000000000000")
	}
	return t, nil
}

func (t *Table) add(line string) error {
	line, _, _ = strings.Cut(line, "#")
	fields := strings.Fields(line)
	if len(fields) == 0 {
		return nil
	}
	for i, field := range fields {
		input, err := hex.DecodeString(field)
		if err != nil || len(input) != Size {
			return fmt.Errorf("field %d is %.40q, but an input is %d hex digits, with spaces between inputs", i+1, field, 2*Size)
		}
		t.data = append(t.data, input...)
	}
	if t.fields == 0 {
		t.fields = len(fields)
	}
	if len(fields) != t.fields {
		return fmt.Errorf("the lines above have %d fields each, but this one has %d", t.fields, len(fields))
	}
	if len(t.data) > maxInputs*Size {
		return fmt.Errorf("more than %d inputs; shorten the file, since a match wraps round it", maxInputs)
	}
	return nil
}
