package state

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
)

func used(t *testing.T) (Dir, Keys) {
	t.Helper()
	dir := Dir(filepath.Join(t.TempDir(), "new", "state"))
	keys, err := dir.Init()
	require.NoError(t, err)
	require.NoError(t, dir.SaveInvite(session.URL{Host: "127.0.0.1:7777", Key: keys.Access}))
	return dir, keys
}

// files returns the text of every file under dir.
func files(t *testing.T, dir Dir) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		all[path] = string(text)
		return err
	}))
	return all
}

func TestKeysAndInviteSurviveARestart(t *testing.T) {
	dir, keys := used(t)
	again, err := dir.Init()
	require.NoError(t, err)
	assert.Equal(t, keys, again)
	invite, err := dir.Invite()
	require.NoError(t, err)
	assert.Equal(t, keys.Access, invite.Key)

	_, other := used(t)
	assert.NotEqual(t, keys.Access, other.Access)
	assert.NotEqual(t, keys.Ticket, other.Ticket)
	assert.NotEqual(t, keys.Token, other.Token)
}

func TestRelaysThatStartTogetherGetTheSameKeys(t *testing.T) {
	dir := Dir(t.TempDir())
	keys := make([]Keys, 8)
	var relays sync.WaitGroup
	for i := range keys {
		relays.Go(func() {
			var err error
			keys[i], err = dir.Init()
			assert.NoError(t, err)
		})
	}
	relays.Wait()
	for _, k := range keys {
		assert.Equal(t, keys[0], k)
	}
	assert.Len(t, files(t, dir), 5, "the losers leave nothing behind")
}

func TestOnlyTheOwnerCanReadTheState(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir, _ := used(t)
	for path := range files(t, dir) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode(), path)
	}
	ticket := filepath.Join(dir.keys(), "ticket.key")
	for _, path := range []string{ticket, dir.keys(), string(dir)} {
		assert.Empty(t, dir.Exposed())
		require.NoError(t, os.Chmod(path, 0o755))
	}
	assert.Equal(t, ticket, dir.Exposed())
}

func TestDamageIsReportedAndNeverRepaired(t *testing.T) {
	damage := map[string]func(path string) error{
		"removed": os.Remove,
		"emptied": func(path string) error { return os.Truncate(path, 0) },
		"cut":     func(path string) error { return os.Truncate(path, 30) },
		"garbled": func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("z", 32)), 0o600) },
	}
	for _, name := range []string{"format", "access.key", "ticket.key", "token.key", "tls.pem"} {
		for how, spoil := range damage {
			dir, _ := used(t)
			path := filepath.Join(dir.keys(), name)
			require.NoError(t, spoil(path))
			before := files(t, dir)
			_, err := dir.Init()
			require.ErrorContains(t, err, path, how)
			assert.NotContains(t, err.Error(), "\n")
			assert.Equal(t, before, files(t, dir))
		}
	}
}

func TestLostKeysAreNotReplaced(t *testing.T) {
	dir, _ := used(t)
	require.NoError(t, os.RemoveAll(dir.keys()))
	_, err := dir.Init()
	assert.ErrorContains(t, err, "a relay has run here")
	assert.NoDirExists(t, dir.keys())
}

func TestReadingAnUnusedDirectoryCreatesNothing(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "mistyped"))
	_, err := dir.Keys()
	assert.ErrorIs(t, err, ErrUnused)
	_, err = dir.Invite()
	assert.ErrorIs(t, err, ErrUnused)
	assert.NoDirExists(t, string(dir))
}

// The keys in testdata guard nothing. They must never be made afresh: they
// stand for the state directories that operators already have.
func TestAFormat1DirectoryOpensAsItAlwaysDid(t *testing.T) {
	dir := Dir(filepath.Join("testdata", "format1"))
	keys, err := dir.Keys()
	require.NoError(t, err)
	assert.Equal(t, "000102030405060708090a0b0c0d0e0f", keys.Access)
	assert.Equal(t, strings.Repeat("1a", 32), hex.EncodeToString(keys.Ticket[:]))
	token, err := auth.NewHS256Key("stepwire", []byte(strings.Repeat("2b", 32)))
	require.NoError(t, err)
	assert.Equal(t, token, keys.Token)
	invite, err := dir.Invite()
	require.NoError(t, err)
	assert.Equal(t, session.URL{Host: "127.0.0.1:7777", Key: keys.Access, Fingerprint: session.Fingerprint(keys.Certificate.Leaf)}, invite)
}

func TestANewerFormatAsksForAnUpgrade(t *testing.T) {
	dir, _ := used(t)
	require.NoError(t, writeLine(filepath.Join(dir.keys(), formatFile), "2"))
	_, err := dir.Init()
	assert.ErrorContains(t, err, "upgrade the relay")
}

func FuzzAChangedFileIsReadOrNamed(f *testing.F) {
	names := []string{"keys/format", "keys/access.key", "keys/ticket.key", "keys/token.key", "keys/tls.pem", "invite"}
	for i, name := range names {
		text, err := os.ReadFile("testdata/format1/" + name)
		require.NoError(f, err)
		f.Add(uint8(i), text)
	}
	f.Fuzz(func(t *testing.T, file uint8, text []byte) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
		path := filepath.Join(dir, names[int(file)%len(names)])
		require.NoError(t, os.WriteFile(path, text, 0o600))
		_, keysErr := Dir(dir).Keys()
		_, inviteErr := Dir(dir).Invite()
		if err := errors.Join(keysErr, inviteErr); err != nil {
			assert.ErrorContains(t, err, path)
		}
	})
}
