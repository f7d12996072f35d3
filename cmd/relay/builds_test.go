package main

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

const moduleRoot = "../.."

// A build is the relay and the example game of one version. They are compiled
// once, for the first test that needs them.
type build struct {
	commit string // empty for the working tree

	once sync.Once
	dir  string // a temporary one, which holds the programs
	err  error
}

var (
	today = &build{}

	buildDirs   []string
	buildDirsMu sync.Mutex
)

func removeBuilds() {
	for _, dir := range buildDirs {
		_ = os.RemoveAll(dir) // It is only a temporary directory.
	}
}

// serve is [serve] with this build's relay.
func (b *build) serve(t *testing.T, stateDir string, flags ...string) *server {
	t.Helper()
	cmd := serveCommandLine(t, stateDir, flags...)
	if b != today {
		cmd.Path = b.program(t, "relay")
		cmd.Args[0] = cmd.Path
	}
	return listening(cmdtest.Start(t, cmd))
}

func (b *build) arena(t *testing.T, args ...string) *cmdtest.Process {
	t.Helper()
	cmd, home := exec.Command(b.program(t, "arena"), args...), t.TempDir()
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home, "LocalAppData="+home)
	return cmdtest.Start(t, cmd)
}

func (b *build) program(t *testing.T, name string) string {
	t.Helper()
	b.once.Do(func() { b.err = b.compile() })
	require.NoError(t, b.err)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(b.dir, name)
}

func (b *build) compile() (err error) {
	b.dir, err = os.MkdirTemp("", "stepwire")
	if err != nil {
		return err
	}
	buildDirsMu.Lock()
	buildDirs = append(buildDirs, b.dir)
	buildDirsMu.Unlock()

	source, programs := moduleRoot, []string{"./cmd/arena"} // The test binary itself is today's relay.
	if b != today {
		programs = append(programs, "./cmd/relay")
		source, err = sourceOf(b.commit)
		if err != nil {
			return fmt.Errorf("exporting commit %s: %w", b.commit, err)
		}
	}
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", b.dir}, programs...)...)
	cmd.Dir = source
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// sourceOf returns a directory with a commit's files. It is the same one in
// every run, because Go's build cache knows a package by its directory.
func sourceOf(commit string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "stepwire-releases", commit)
	if exists(dir) {
		return dir, nil
	}
	// The rename keeps a run that is interrupted from leaving half of the files.
	partial := dir + "." + rand.Text()
	defer os.RemoveAll(partial) //nolint:errcheck // A leftover is never read.
	if err := export(commit, partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// export writes a commit's files to a new directory, and leaves the repository
// as it was.
func export(commit, dir string) error {
	archive, err := exec.Command("git", "-C", moduleRoot, "archive", "--format=zip", "-0", commit).Output()
	if err != nil {
		return err
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
