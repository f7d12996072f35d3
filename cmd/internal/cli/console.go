package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Console is where a command writes: results to Out, all else to Err. It is
// not safe for concurrent use.
type Console struct {
	Out, Err io.Writer

	json     bool
	reported bool
}

// JSONFlag is the type of a command's --json flag, which switches
// [Console.Report] to JSON. If such a command fails before it has reported,
// its result is an object with the one field "error".
type JSONFlag bool

// AfterApply is called by kong when the flag is given.
func (f JSONFlag) AfterApply(con *Console) error {
	con.json = bool(f)
	return nil
}

// Report writes the command's one result: result as JSON under a [JSONFlag],
// and otherwise whatever text writes.
func (c *Console) Report(result any, text func(w io.Writer)) error {
	c.reported = true
	var out strings.Builder
	if c.json {
		enc := json.NewEncoder(&out)
		enc.SetIndent("", "  ")
		enc.SetEscapeHTML(false)
		if err := enc.Encode(result); err != nil {
			return fmt.Errorf("encoding the result: %w", err)
		}
	} else {
		text(&out)
	}
	if _, err := io.WriteString(c.Out, out.String()); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}

func (c *Console) reportFailure(cause error) {
	if c.json && !c.reported {
		// The cause is already on standard error, so a failure here loses nothing.
		_ = c.Report(map[string]string{"error": cause.Error()}, nil)
	}
}

// Interactive reports whether a command may take over the screen: standard
// output is a terminal, and is not wanted for JSON.
func (c *Console) Interactive() bool {
	_, ok := terminalWidth(c.Out)
	return ok && !c.json
}

// terminalWidth reports whether w is a terminal that can redraw a line.
func terminalWidth(w io.Writer) (columns int, ok bool) {
	f, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
		return columns, true
	}
	return 80, true
}

// Printable escapes what a terminal would obey rather than show, so that text
// from a file or a peer stays text. Newlines and tabs are kept.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if shows(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// shows reports whether r is drawn, or only shapes its neighbours: the joiners of
// emoji and of Persian, and the tags that spell a flag. Emoji newer than this
// program's Unicode tables count as drawn.
func shows(r rune) bool {
	const nonJoiner, joiner = '\u200c', '\u200d'
	tag, emoji := r >= 0xe0020 && r <= 0xe007f, r >= 0x1f300 && r <= 0x1faff
	return unicode.IsGraphic(r) || r == '\n' || r == '\t' || r == nonJoiner || r == joiner || tag || emoji
}
