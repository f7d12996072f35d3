package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

const textWidth = 100

// WriteText writes the report for a terminal.
func (r Report) WriteText(w io.Writer) {
	var out strings.Builder
	fmt.Fprintf(&out, "%s, seed %d\n", r.Machine, r.Seed)
	for _, s := range r.Sections {
		fmt.Fprintf(&out, "\n== %s ==\n%s\n", s.Title, wrap(s.Method))
		for _, t := range s.Tables {
			if t.Markdown {
				t.writeMarkdown(&out)
			} else {
				t.writeText(&out)
			}
		}
		for _, warning := range s.Warnings {
			fmt.Fprintf(&out, "\n%s\n", wrap("Warning: "+warning))
		}
	}
	fmt.Fprint(w, cli.Printable(out.String()))
}

// writeText aligns the first column left and the figures right.
func (t Table) writeText(w io.Writer) {
	rows := slices.Concat([][]string{t.Columns}, t.Rows)
	widths := columnWidths(rows)
	fmt.Fprintf(w, "\n%s\n", t.Title)
	for _, row := range rows {
		fmt.Fprintf(w, "  %-*s", widths[0], row[0])
		for i := 1; i < len(row); i++ {
			fmt.Fprintf(w, "  %*s", widths[i], row[i])
		}
		fmt.Fprintln(w)
	}
}

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`, "*", `\*`, "_", `\_`, "`", "\\`", "&", `\&`, "\n", " ")

// writeMarkdown pads the cells, so that the table also reads well as it is.
func (t Table) writeMarkdown(w io.Writer) {
	var rows [][]string
	for _, row := range slices.Concat([][]string{t.Columns}, t.Rows) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = markdownEscaper.Replace(cell)
		}
		rows = append(rows, cells)
	}
	widths := columnWidths(rows)
	fmt.Fprintf(w, "\n%s\n\n", t.Title)
	for n, row := range rows {
		fmt.Fprintf(w, "| %-*s |", widths[0], row[0])
		for i := 1; i < len(row); i++ {
			fmt.Fprintf(w, " %*s |", widths[i], row[i])
		}
		fmt.Fprintln(w)
		if n == 0 {
			fmt.Fprintf(w, "|%s|", strings.Repeat("-", widths[0]+2))
			for _, width := range widths[1:] {
				fmt.Fprintf(w, "%s:|", strings.Repeat("-", width+1))
			}
			fmt.Fprintln(w)
		}
	}
}

func columnWidths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}

func wrap(text string) string {
	var out strings.Builder
	column := 0
	for word := range strings.FieldsSeq(text) {
		width := utf8.RuneCountInString(word)
		switch {
		case column == 0:
		case column+1+width > textWidth:
			out.WriteByte('\n')
			column = 0
		default:
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += width
	}
	return out.String()
}
