package keyfile

import (
	"bytes"
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestALineReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"bare":             "abc",
		"trailing newline": "abc\n",
		"CRLF":             "abc\r\n",
		"CR":               "abc\r",
		"byte-order mark":  "\ufeffabc\r\n",
		"UTF-16 LE":        "\xff\xfea\x00b\x00c\x00\r\x00\n\x00",
		"UTF-16 BE":        "\xfe\xff\x00a\x00b\x00c",
		"blanks":           "\n\n \tabc \n\n",
		"pasted":           "\u00a0abc\u200b",
	} {
		line, err := Line(write(t, "key", text))
		require.NoError(t, err, name)
		assert.Equal(t, "abc", line, name)
	}
}

func TestABadFileIsNamedButNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "is empty",
		"\t \r\n":                      "is empty",
		"hunter2\nhunter3":             "has 2 lines",
		"hunter2\x00\x00":              "is not text",
		"hunter2\xff":                  "is not text",
		strings.Repeat("x", maxSize+1): "over 4 MiB",
	} {
		path := write(t, "key", text)
		_, err := Line(path)
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
		assert.NotContains(t, err.Error(), "hunter")
	}
	_, err := Line(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestADamagedPEMBlockIsNotSkipped(t *testing.T) {
	const block = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	text, err := PEM(write(t, "chain", "\ufeff"+block+"\ufeff"+strings.ReplaceAll(block, "\n", "\r\n  ")))
	require.NoError(t, err)
	assert.Equal(t, block+block, string(text))

	for _, damaged := range []string{block + block[:35], block[10:] + block, strings.Replace(block, "AAAA", "A?", 1) + block} {
		_, err = PEM(write(t, "chain", damaged))
		assert.ErrorContains(t, err, "damaged or cut short")
	}
	_, err = PEM(write(t, "chain", "AAAA"))
	assert.ErrorContains(t, err, "not in PEM form")
}

func TestAWatchedValueFollowsGoodChangesAndOutlivesBadOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := write(t, "key", "one")
		w, err := Watch([]string{path}, func() (string, error) { return Line(path) })
		require.NoError(t, err)
		var logs bytes.Buffer
		var changes []string
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go w.Run(ctx, slog.New(slog.NewTextHandler(&logs, nil)), func(line string) { changes = append(changes, line) })

		for _, step := range []struct{ text, want string }{{"two", "two"}, {"", "two"}, {"six", "six"}} {
			require.NoError(t, os.WriteFile(path, []byte(step.text), 0o600))
			time.Sleep(3 * pollInterval)
			synctest.Wait()
			assert.Equal(t, step.want, w.Get())
		}
		assert.Equal(t, []string{"two", "six"}, changes)
		assert.Equal(t, 1, strings.Count(logs.String(), "is empty"))
	})
}

func FuzzCleanTextIsStableAndLosesNoPEMBlock(f *testing.F) {
	private, public := pemPair(f)
	f.Add([]byte("\ufeff " + private + "\r\n" + public))
	f.Add([]byte("\xff\xfek\x00\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := clean(raw)
		if err != nil {
			return
		}
		again, err := clean([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, text, again)
		if found, err := blocks(text); err == nil {
			assert.Len(t, found, strings.Count(text, "-----BEGIN"))
		}
	})
}
