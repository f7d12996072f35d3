// Package names decides when two texts are one name, and makes room codes.
package names

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Clean returns the spelling that all names share which look like this one: in
// Unicode's composed form, with nothing invisible, and single spaces between words.
// Case is kept. A name of which nothing would be left stays as it is.
func Clean(name string) string {
	visible := strings.Map(func(r rune) rune {
		if invisible(r) {
			return -1
		}
		return r
	}, name)
	clean := strings.Join(strings.Fields(norm.NFC.String(visible)), " ")
	if clean == "" {
		return name
	}
	return clean
}

// invisible reports whether r is one of the marks that text picks up when it is
// copied. The joiners are not among them, since they shape emoji and several scripts.
func invisible(r rune) bool {
	const softHyphen, zeroWidthSpace, wordJoiner, byteOrderMark = '\u00ad', '\u200b', '\u2060', '\ufeff'
	return r == softHyphen || r == zeroWidthSpace || r == wordJoiner || r == byteOrderMark || unicode.Is(unicode.Bidi_Control, r)
}

// Same reports whether two names look the same.
func Same(a, b string) bool { return a == b || Clean(a) == Clean(b) }

// Spellings returns the names under which the room that a player typed may be open,
// best first. The first release opened rooms under whatever was typed.
func Spellings(typed string) []string {
	clean := Clean(typed)
	spellings := []string{typed}
	for _, other := range []string{clean, norm.NFD.String(clean), asCode(clean)} {
		if other != "" && !slices.Contains(spellings, other) {
			spellings = append(spellings, other)
		}
	}
	return spellings
}

// Means reports whether a player who typed one name may mean the room of the other.
func Means(typed, room string) bool {
	return Same(typed, room) || room != "" && asCode(Clean(typed)) == room
}
