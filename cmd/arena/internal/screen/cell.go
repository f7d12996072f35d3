package screen

import (
	"strings"

	"github.com/rivo/uniseg"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// Cell pads or cuts a player's text to a column of so many cells.
func Cell(text string, width int) string {
	text = cli.Printable(text)
	cut := ""
	if uniseg.StringWidth(text) > width {
		cut = "…"
	}
	fitted := ""
	for glyphs := uniseg.NewGraphemes(text); glyphs.Next() && uniseg.StringWidth(fitted+glyphs.Str()+cut) <= width; {
		fitted += glyphs.Str()
	}
	fitted += cut
	return fitted + strings.Repeat(" ", max(width-uniseg.StringWidth(fitted), 0))
}
