package cmdtest

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Process is a program that runs until its test ends, at the latest. If the
// test fails, the program's output goes into its log.
type Process struct {
	T *testing.T

	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// starting is held while a process starts, and so has a copy of every socket,
// which would keep a port busy after [FreePort] has closed it.
var starting sync.RWMutex

// Start runs cmd, and collects its output.
func Start(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{T: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	starting.RLock()
	err := cmd.Start()
	starting.RUnlock()
	require.NoError(t, err)
	go func() {
		_ = cmd.Wait() // Process.Wait reports the status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if log := p.Stderr(); strings.Contains(log, "DATA RACE") || t.Failed() {
			t.Errorf("%s:\n%s%s", cmd, p.Stdout(), log[max(0, len(log)-8<<10):])
		}
	})
	return p
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Kill is kill -9, and returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// Signal sends s to the process, which must be running.
func (p *Process) Signal(s os.Signal) {
	p.T.Helper()
	require.NoError(p.T, p.cmd.Process.Signal(s))
}

// Await is [Await] for something that cannot happen once the process has ended.
func (p *Process) Await(what string, done func() bool) {
	p.T.Helper()
	Await(p.T, what, func() bool {
		select {
		case <-p.exited:
			require.True(p.T, done(), "the process ended while the test waited for %s", what)
			return true
		default:
			return done()
		}
	})
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.T.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.T.Fatalf("gave up waiting for the end of %s", p.cmd)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Succeed waits for status 0, and returns the standard output, trimmed.
func (p *Process) Succeed() string {
	p.T.Helper()
	require.Zero(p.T, p.Wait(), "the exit status of %s", p.cmd)
	return strings.TrimSpace(p.Stdout())
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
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
