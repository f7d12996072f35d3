// Package keyfile reads the small text files that hold an operator's secrets,
// keys and certificates, whichever editor or shell saved them, and notices
// when they change. Its errors name the file and never quote its contents.
package keyfile

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stepwire/stepwire/udp/netsim/textfile"
)

// maxSize is far above a certificate chain or a bundle of every public CA.
const maxSize = 4 << 20

// Text returns a file's text as UTF-8, without a byte-order mark, blank lines
// or spaces around its lines, which are joined by "\n".
func Text(path string) (string, error) {
	raw, err := read(path)
	if err != nil {
		return "", err
	}
	text, err := clean(raw)
	if err != nil {
		return "", fmt.Errorf("%s %w", path, err)
	}
	return text, nil
}

// Line returns the text of a file that must hold a single line.
func Line(path string) (string, error) {
	text, err := Text(path)
	if err != nil {
		return "", err
	}
	if n := strings.Count(text, "\n") + 1; n > 1 {
		return "", fmt.Errorf("%s has %d lines; it must hold one value on one line", path, n)
	}
	return text, nil
}

// PEM returns the text of a file of PEM blocks, all of which are whole.
func PEM(path string) ([]byte, error) {
	text, err := Text(path)
	if err != nil {
		return nil, err
	}
	if _, err := blocks(text); err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return []byte(text + "\n"), nil
}

func read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, Cause(err))
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, Cause(err))
	}
	if len(raw) > maxSize {
		return nil, fmt.Errorf("%s is over %d MiB, too large for a key or a certificate", path, maxSize>>20)
	}
	return raw, nil
}

// Cause strips the operation and the path from a file system error, for a
// message that names the file itself.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func clean(raw []byte) (string, error) {
	var lines []string
	err := textfile.EachLine(bytes.NewReader(raw), func(line string) error {
		lines = append(lines, line)
		return nil
	})
	text := strings.Join(lines, "\n")
	if err != nil || !utf8.ValidString(text) || strings.ContainsFunc(text, isBinary) {
		return "", errors.New("is not text; it is damaged, or holds raw bytes that need encoding as hex or PEM")
	}
	if len(lines) == 0 {
		return "", errors.New("is empty")
	}
	return text, nil
}

func isBinary(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// blocks is stricter than pem.Decode, which skips a damaged block and would
// quietly shorten a certificate chain.
func blocks(text string) ([]*pem.Block, error) {
	var found []*pem.Block
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		found = append(found, block)
	}
	switch begun := max(strings.Count(text, "-----BEGIN"), strings.Count(text, "-----END")); {
	case begun == 0:
		return nil, errors.New(`is not in PEM form: it has no "-----BEGIN" line`)
	case begun != len(found):
		return nil, errors.New("has a PEM block that is damaged or cut short")
	}
	return found, nil
}
