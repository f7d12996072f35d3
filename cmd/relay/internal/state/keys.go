package state

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/session"
)

// format is the layout's version. Every later release must read this one.
const format = "1"

// tokenKeyID is the "kid" of the tokens that the relay's own key signs.
const tokenKeyID = "stepwire"

const (
	formatFile      = "format"
	certificateFile = "tls.pem"
)

// secretFile is a file of random bytes in hex. Its fixed size shows up a file
// that was cut short, which would otherwise pass for another key.
type secretFile struct {
	name string
	size int
}

var (
	accessFile = secretFile{"access.key", 16}
	ticketFile = secretFile{"ticket.key", 32}
	tokenFile  = secretFile{"token.key", 32}
)

// Keys are a relay's secrets.
type Keys struct {
	Access      string
	Ticket      auth.TicketKey
	Token       auth.TokenKey
	Certificate tls.Certificate
}

func newKeyFiles() (map[string]string, error) {
	cert, err := session.NewCertificate()
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		return nil, err
	}
	pair := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	files := map[string]string{formatFile: format, certificateFile: strings.TrimSpace(pair)}
	for _, file := range []secretFile{accessFile, ticketFile, tokenFile} {
		secret := make([]byte, file.size)
		_, _ = rand.Read(secret) // It never fails.
		files[file.name] = hex.EncodeToString(secret)
	}
	return files, nil
}

func readKeys(dir string) (keys Keys, err error) {
	version, err := keyfile.Line(filepath.Join(dir, formatFile))
	if err != nil {
		return Keys{}, remedy(err)
	}
	if version != format {
		return Keys{}, fmt.Errorf("%s says format %.20q, and this relay reads format %s; upgrade the relay",
			filepath.Join(dir, formatFile), version, format)
	}
	keys.Access, _, err = accessFile.read(dir)
	if err != nil {
		return Keys{}, remedy(err)
	}
	_, ticket, err := ticketFile.read(dir)
	if err != nil {
		return Keys{}, remedy(err)
	}
	keys.Ticket = auth.TicketKey(ticket)
	token, _, err := tokenFile.read(dir)
	if err != nil {
		return Keys{}, remedy(err)
	}
	// The secret is the file's text, which is how a JWT library would take it.
	keys.Token, err = auth.NewHS256Key(tokenKeyID, []byte(token))
	if err != nil {
		return Keys{}, err
	}
	pair := filepath.Join(dir, certificateFile)
	keys.Certificate, err = keyfile.Certificate(pair, pair)
	if err != nil {
		return Keys{}, remedy(err)
	}
	return keys, nil
}

func (f secretFile) read(dir string) (text string, secret []byte, err error) {
	path := filepath.Join(dir, f.name)
	text, err = keyfile.Line(path)
	if err != nil {
		return "", nil, err
	}
	secret, err = hex.DecodeString(text)
	if err != nil || len(secret) != f.size {
		return "", nil, fmt.Errorf("%s is damaged: it must hold %d hex digits", path, 2*f.size)
	}
	return text, secret, nil
}

func remedy(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run as the user who owns the state directory", err)
	}
	return fmt.Errorf("%w; restore it from a copy, or move the state directory away to start with new keys and a new invite", err)
}

// Exposed returns the path of a key that every user of the machine can read,
// as happens in a careless copy, or "".
func (d Dir) Exposed() string {
	allows := func(path string, bit fs.FileMode) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode()&bit != 0
	}
	if runtime.GOOS == "windows" || !allows(string(d), 0o001) || !allows(d.keys(), 0o001) {
		return ""
	}
	for _, name := range []string{accessFile.name, ticketFile.name, tokenFile.name, certificateFile} {
		if path := filepath.Join(d.keys(), name); allows(path, 0o004) {
			return path
		}
	}
	return ""
}
