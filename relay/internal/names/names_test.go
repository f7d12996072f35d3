package names

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichNamesAreTheSame(t *testing.T) {
	for typed, want := range map[string]string{
		"cafe\u0301":                 "café",
		"cafe\u200b\u0301":           "café",
		"\u1112\u1161\u11ab":         "한",
		"\u3000a \u00a0b ":           "a b",
		"\ufeff\u202ea\u00adb":       "ab",
		"Friday":                     "Friday",
		"\U0001f469\u200d\U0001f680": "\U0001f469\u200d\U0001f680",
		" ":                          " ",
	} {
		assert.Equal(t, want, Clean(typed))
	}
}

func TestWhatAPlayerMayMean(t *testing.T) {
	assert.Equal(t, []string{"friday"}, Spellings("friday"))
	assert.Equal(t, []string{"BCDF2345"}, Spellings("BCDF2345"))
	assert.Equal(t, []string{"café ", "café", "cafe\u0301"}, Spellings("café "))
	for _, typed := range []string{"bcdf2345", "BCDF–2345", "bc df 23 45", "ｂｃｄｆ２３４５"} {
		assert.Contains(t, Spellings(typed), "BCDF2345")
		assert.True(t, Means(typed, "BCDF2345"), typed)
	}
	assert.False(t, Means("bcda2345", "BCDA2345"), "no code has a vowel, so case counts")
	assert.False(t, Means("friday", ""))
}

func TestCodesUseTheirWholeAlphabetInEveryPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	codes, seen := map[string]bool{}, map[[2]int]bool{}
	for range 2000 {
		code := NewCode(random.Uint64())
		require.Equal(t, code, asCode(strings.ToLower(code)))
		codes[code] = true
		for place, letter := range code {
			seen[[2]int{place, int(letter)}] = true
		}
	}
	assert.Len(t, codes, 2000)
	assert.Len(t, seen, 8*27)
}

func FuzzClean(f *testing.F) {
	f.Add(" cafe\u0301\u200b")
	f.Add("a \u0301")
	f.Fuzz(func(t *testing.T, typed string) {
		clean := Clean(typed)
		require.Equal(t, clean, Clean(clean))
		require.Equal(t, typed == "", clean == "")
		require.Contains(t, Spellings(typed), clean)
	})
}
