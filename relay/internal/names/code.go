package names

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The alphabet has no vowels, so that a code spells no word, and none of 0, O, 1, I
// and L. There are 27^8, or 282 billion, codes.
const (
	codeAlphabet = "23456789BCDFGHJKMNPQRSTVWXZ"
	codeLength   = 8
)

// NewCode returns the room code for a random number.
func NewCode(random uint64) string {
	code := make([]byte, codeLength)
	for i := range code {
		code[i] = codeAlphabet[random%uint64(len(codeAlphabet))]
		random /= uint64(len(codeAlphabet))
	}
	return string(code)
}

// asCode returns the code that was typed, or "" if the text is none. Players type
// codes in either case, in groups, and in the wide letters of East Asian keyboards.
func asCode(typed string) string {
	code := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Dash, r) {
			return -1
		}
		return unicode.ToUpper(r)
	}, norm.NFKC.String(typed))
	if len(code) != codeLength || strings.Trim(code, codeAlphabet) != "" {
		return ""
	}
	return code
}
