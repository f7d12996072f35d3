package main

import (
	"bytes"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. It is long because the machine may be busy: these
// tests check what happens, not how soon.
const patience = time.Minute

// asRelay makes the test binary act as the relay command, which saves building
// it, and puts it under the race detector with the tests.
const asRelay = "RUN_AS_RELAY"

func TestMain(m *testing.M) {
	if os.Getenv(asRelay) != "" {
		main()
	}
	// These tests mostly wait, so run more at once than there are cores. A flag
	// on the command line still wins.
	_ = flag.Set("test.parallel", "10")
	m.Run()
	removeArena()
}

// output collects what a process writes.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a program that runs until its test ends, at the latest.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // wait reports the status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if log := p.stderr.String(); strings.Contains(log, "DATA RACE") || t.Failed() {
			t.Errorf("%s:\n%s%s", cmd, &p.stdout, log[max(0, len(log)-8<<10):])
		}
	})
	return p
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

func (p *process) signal(s os.Signal) { require.NoError(p.t, p.cmd.Process.Signal(s)) }

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	await(p.t, "the end of "+p.cmd.String(), func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

// succeed waits for status 0, and returns the standard output, trimmed.
func (p *process) succeed() string {
	p.t.Helper()
	require.Zero(p.t, p.wait())
	return strings.TrimSpace(p.stdout.String())
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// lacks skips a test that this machine cannot run, or fails it where every
// test must run.
func lacks(t *testing.T, what string) {
	t.Helper()
	require.NotEqual(t, "1", os.Getenv("STEPWIRE_REQUIRE_TOOLS"), "this test needs %s", what)
	t.Skipf("this test needs %s", what)
}

// tool returns the command line of an outside program.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return exec.Command(path, args...)
		}
	}
	lacks(t, name)
	return nil
}

// freePort returns a loopback port for a program that cannot choose its own.
func freePort(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

func awaitPort(t *testing.T, port string) {
	t.Helper()
	await(t, "port "+port, func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}
