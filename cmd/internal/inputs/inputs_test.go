package inputs

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const plain = "0100000000ab 000000000000\n0200000000cd 00000000ff00\n"

func TestEverySpellingGivesTheSameTable(t *testing.T) {
	want := &Table{fields: 2, data: []byte{
		1, 0, 0, 0, 0, 0xab, 0, 0, 0, 0, 0, 0,
		2, 0, 0, 0, 0, 0xcd, 0, 0, 0, 0, 0xff, 0,
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":            plain,
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"no final newline": strings.TrimSpace(plain),
		"byte-order marks": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\n\uFEFF"),
		"UTF-16":           utf16,
		"upper case":       strings.ToUpper(plain),
		"tabs":             strings.ReplaceAll(plain, " ", "\t \t"),
		"blank lines":      "\n" + strings.ReplaceAll(plain, "\n", "\n \n"),
		"comments":         "# caf\xe9\n" + strings.ReplaceAll(plain, "\n", "# note\n"),
	} {
		got, err := Read(iotest.OneByteReader(strings.NewReader(text)))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestTicksAndSeatsWrapRound(t *testing.T) {
	table, err := Read(strings.NewReader(plain))
	require.NoError(t, err)
	assert.Equal(t, []byte{2, 0, 0, 0, 0, 0xcd}, table.At(5, 4))
	assert.Equal(t, []byte{0, 0, 0, 0, 0xff, 0}, table.At(1, 3))
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"# a\r\n\r\n0100000000zz":          `line 3: field 1 is "0100000000zz"`,
		plain + "000000000000 0000":        `line 3: field 2 is "0000"`,
		plain + "000000000000":             "line 3: the lines above have 2 fields each, but this one has 1",
		"000000000000,000000000000":        "line 1: field 1",
		plain + strings.Repeat("0", 1<<20): "line 3: longer than",
		"# nothing\n":                      "no inputs",
	} {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
	_, err := Load(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(plain))
	f.Fuzz(func(t *testing.T, file []byte) {
		if table, err := Read(bytes.NewReader(file)); err == nil {
			assert.Len(t, table.At(table.Ticks()-1, table.Fields()-1), Size)
		}
	})
}
