// Package cmdtest tests a command as its users meet it: in processes of its
// own, beside real servers, and if need be in a network of its own.
//
// A test package calls [Main] from its TestMain, and then runs the command with
// [Self] and [Start].
package cmdtest

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because the machine may be busy: these
// tests check what happens, not how soon.
const Patience = 90 * time.Second

const asCommand = "CMDTEST_AS_COMMAND"

// Main runs the tests or, in a process from [Self], the command's main. That
// saves building the command, and puts it under the race detector with the tests.
//
// The tests mostly wait for a match's clock, so atOnce of them run together,
// whatever the cores. A -parallel flag still wins.
func Main(m *testing.M, main func(), atOnce int) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	if err := flag.Set("test.parallel", strconv.Itoa(atOnce)); err != nil {
		panic(err)
	}
	m.Run()
}

// Self returns a command line of the command under test.
func Self(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Tool returns a command line of an outside program, which the test needs.
func Tool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return exec.Command(path, args...)
		}
	}
	Lacks(t, name)
	return nil
}

// Lacks skips a test that this machine cannot run, or fails it where every
// test must run.
func Lacks(t *testing.T, what string) {
	t.Helper()
	require.NotEqual(t, "1", os.Getenv("STEPWIRE_REQUIRE_TOOLS"), "this test needs %s", what)
	t.Skipf("this test needs %s", what)
}

// Await polls done until it is true, less often the longer that takes.
func Await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); {
		waited := time.Since(start)
		require.Less(t, waited, Patience, "gave up waiting for %s", what)
		time.Sleep(5*time.Millisecond + min(waited/8, 45*time.Millisecond))
	}
}

// WriteFile makes a file in a temporary directory, and returns its path.
func WriteFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// ReadFile returns the text of the file whose path has the given elements.
func ReadFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}
