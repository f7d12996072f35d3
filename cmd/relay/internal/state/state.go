// Package state keeps what a relay must remember across restarts: its keys,
// its own certificate and its invite.
//
// A state directory holds:
//
//	keys/format      the version of this layout
//	keys/access.key  the invite's access key
//	keys/ticket.key  signs seat tickets
//	keys/token.key   signs the tokens of "relay token"
//	keys/tls.pem     the self-made certificate and its private key
//	invite           the invite of the relay that started last
//	acme/            ACME accounts and certificates, if any
//
// The keys are written once, all together, and never again, so any number of
// relays can share a directory, and damage is reported rather than repaired.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/stepwire/stepwire/cmd/internal/atomicfile"
	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/session"
)

// ErrUnused means that no relay has run on a state directory yet.
var ErrUnused = errors.New(`run "relay serve" first, or give its --state-dir`)

// Dir is the path of a state directory.
type Dir string

// Locate returns the directory at path, or the user's default one for "".
func Locate(path string) (Dir, error) {
	if path != "" {
		return Dir(path), nil
	}
	base, err := userDir()
	if err != nil {
		return "", fmt.Errorf("no default state directory (%w); give --state-dir", err)
	}
	return Dir(filepath.Join(base, "stepwire")), nil
}

func userDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

func (d Dir) keys() string   { return filepath.Join(string(d), "keys") }
func (d Dir) invite() string { return filepath.Join(string(d), "invite") }

// ACME returns a writable directory for the account and certificates of one
// authority, so that a staging certificate is never served in production.
func (d Dir) ACME(directoryURL string) (string, error) {
	sum := sha256.Sum256([]byte(directoryURL))
	path := filepath.Join(string(d), "acme", hex.EncodeToString(sum[:4]))
	err := os.MkdirAll(path, 0o700)
	if err == nil {
		// Written every time: a certificate that could not be saved would be
		// ordered again at each start, until the authority refused.
		err = writeLine(filepath.Join(path, "directory"), directoryURL)
	}
	if err != nil {
		return "", d.unwritable(err)
	}
	return path, nil
}

// Init returns the directory's keys, after making them if no relay has used it.
func (d Dir) Init() (Keys, error) {
	keys, err := d.Keys()
	if !errors.Is(err, ErrUnused) {
		return keys, err
	}
	if err := d.createKeys(); err != nil {
		return Keys{}, d.unwritable(err)
	}
	return d.Keys()
}

// Keys returns the directory's keys, and writes nothing.
func (d Dir) Keys() (Keys, error) {
	// The invite is looked for first, because it is written after the keys:
	// another relay's first start must not look like lost keys.
	_, inviteErr := os.Lstat(d.invite())
	_, err := os.Lstat(d.keys())
	switch {
	case err == nil:
		return readKeys(d.keys())
	case !errors.Is(err, fs.ErrNotExist):
		return Keys{}, fmt.Errorf("cannot read the state directory %s: %w", d, keyfile.Cause(err))
	case inviteErr == nil:
		return Keys{}, fmt.Errorf("%s is missing, though a relay has run here; restore it, or remove %s to start with new keys and a new invite",
			d.keys(), d.invite())
	}
	return Keys{}, fmt.Errorf("%s has no keys: %w", d, ErrUnused)
}

// createKeys fills a temporary directory and renames it into place. Of several
// relays that race, one rename wins, and the others use the winner's keys.
func (d Dir) createKeys() error {
	files, err := newKeyFiles()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	tmp, err := os.MkdirTemp(string(d), ".keys-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp) //nolint:errcheck // A leftover is never read.
	for name, text := range files {
		if err := writeLine(filepath.Join(tmp, name), text); err != nil {
			return err
		}
	}
	if err := atomicfile.Rename(tmp, d.keys()); err != nil {
		if _, statErr := os.Lstat(d.keys()); statErr != nil {
			return err
		}
	}
	return nil
}

// SaveInvite records the invite of a relay that has started.
func (d Dir) SaveInvite(invite session.URL) error {
	if saved, err := d.Invite(); err == nil && saved == invite {
		return nil // A full disk must not stand in the way of a restart.
	}
	if err := writeLine(d.invite(), invite.String()); err != nil {
		return d.unwritable(err)
	}
	return nil
}

// Invite returns the invite of the relay that started last.
func (d Dir) Invite() (session.URL, error) {
	line, err := keyfile.Line(d.invite())
	if errors.Is(err, fs.ErrNotExist) {
		return session.URL{}, fmt.Errorf("%s has no invite: %w", d, ErrUnused)
	}
	if err != nil {
		return session.URL{}, err
	}
	invite, err := session.ParseURL(line)
	if err != nil {
		return session.URL{}, fmt.Errorf("%s is damaged; restart the relay to write it again", d.invite())
	}
	return invite, nil
}

func (d Dir) unwritable(err error) error {
	return fmt.Errorf("cannot write to the state directory %s: %w; correct that, or choose another with --state-dir", d, keyfile.Cause(err))
}

func writeLine(path, line string) error { return atomicfile.Write(path, line+"\n") }
