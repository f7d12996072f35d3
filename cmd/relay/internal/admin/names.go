package admin

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

var directionMarks = strings.NewReplacer("\u200e", "", "\u200f", "", "\u061c", "")

// shown returns a name as the page has it. The marks that right-to-left keyboards
// add are left out, since the page gives each name its own direction.
func shown(name string) string {
	return cli.Printable(directionMarks.Replace(name))
}

// searchable returns what is left of a text without its case, its choice among
// Unicode's spellings, and whatever cannot be seen.
func searchable(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, text)
	return cases.Fold().String(norm.NFKC.String(visible))
}

// matcher returns a test for the names that a search finds, whether it was typed or
// copied from the page with its escapes.
func matcher(search string) func(name string) bool {
	search = searchable(search)
	escaped := strings.Contains(search, `\`)
	return func(name string) bool {
		return search == "" || strings.Contains(searchable(name), search) || escaped && strings.Contains(searchable(shown(name)), search)
	}
}
