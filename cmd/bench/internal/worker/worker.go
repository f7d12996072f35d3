// Package worker runs parts of a benchmark in processes of their own, so that each has its own
// network namespace, garbage collector and CPU bill.
//
// A worker is this same program started again. It exits when its parent does, however that
// happens, and its namespace, which has no name, vanishes with it: there is nothing to clean up.
package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	jobVariable = "STEPWIRE_BENCH_WORKER"
	lifelineFD  = 3 // a pipe that the parent holds open and never writes to
)

// The reasons why a machine cannot run workers.
var (
	ErrNotLinux = errors.New("the benchmarks need Linux's network namespaces: " +
		"run bench on Linux, in a virtual machine or in WSL 2")
	ErrNoNamespace = errors.New("not allowed to make a network namespace: " +
		"run bench with sudo, or start its container with --privileged")
)

// A Pipe carries values between a worker and its parent, in the order that both expect them.
// One goroutine may send while another receives.
type Pipe struct {
	out *gob.Encoder
	in  *gob.Decoder
}

// NewPipe returns a pipe that reads from in and writes to out.
func NewPipe(in io.Reader, out io.Writer) *Pipe {
	return &Pipe{gob.NewEncoder(out), gob.NewDecoder(in)}
}

// Send passes a value that encoding/gob can encode.
func (p *Pipe) Send(value any) error { return p.out.Encode(value) }

// Receive waits for the next value and stores it through a pointer.
func (p *Pipe) Receive(pointer any) error { return p.in.Decode(pointer) }

// A Job is what a worker does. Goroutines that it started run on until the parent stops the worker.
type Job func(parent *Pipe) error

// Serve returns at once unless this process is a worker; then it does its job and never returns.
// Call it first in main, and in TestMain.
func Serve(jobs map[string]Job) {
	job, ok := jobs[os.Getenv(jobVariable)]
	if !ok {
		return
	}
	go func() {
		if err := job(NewPipe(os.Stdin, os.Stdout)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}()
	_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline")) // any end means the parent is gone
	os.Exit(0)
}

// Options say where a worker runs. The zero value shares the parent's network and CPUs.
type Options struct {
	Isolated bool  // in a new, empty network namespace
	CPUs     []int // on these CPUs alone
}

// A Process is a running worker, seen from its parent.
type Process struct {
	pipe     *Pipe
	cmd      *exec.Cmd
	stderr   tail
	lifeline *os.File
	stop     sync.Once
}

// Start runs the named job in a new process, which lasts until Stop or the end of ctx.
func Start(ctx context.Context, job string, opts Options) (*Process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, to start a worker: %w", err)
	}
	far, near, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	p := &Process{cmd: exec.CommandContext(ctx, program), lifeline: near}
	p.cmd.Env = append(os.Environ(), jobVariable+"="+job)
	p.cmd.ExtraFiles = []*os.File{far}
	p.cmd.Stderr = &p.stderr
	if err := p.start(opts); err != nil {
		near.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) start(opts Options) error {
	in, err := p.cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	p.pipe = NewPipe(out, in)
	return launch(p.cmd, opts)
}

// PID returns the worker's process id, which also names its network namespace.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Send is [Pipe.Send]. If it fails the worker is stopped, and the error holds its last words.
func (p *Process) Send(value any) error { return p.explain(p.pipe.Send(value)) }

// Receive is [Pipe.Receive]. If it fails the worker is stopped, and the error holds its last words.
func (p *Process) Receive(pointer any) error { return p.explain(p.pipe.Receive(pointer)) }

func (p *Process) explain(err error) error {
	if err == nil {
		return nil
	}
	p.Stop()
	if words := strings.TrimSpace(p.stderr.kept.String()); words != "" {
		return Error(words)
	}
	return fmt.Errorf("a worker ended (%s): %w", p.cmd.ProcessState, err)
}

// Stop ends the worker and waits for it to go. It may be called more than once.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.lifeline.Close()
		_ = p.cmd.Process.Kill() // it may have gone already
		_ = p.cmd.Wait()         // a killed process has no status worth reporting
	})
}

// An Error is what a failed worker wrote to its standard error.
type Error string

func (e Error) Error() string { return string(e) }

// tail keeps the last tailSize bytes written to it.
type tail struct{ kept bytes.Buffer }

const tailSize = 16 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.kept.Write(p)
	t.kept.Next(max(0, t.kept.Len()-tailSize))
	return len(p), nil
}

// RunAttached runs another program, which is killed if this process ends first, however that
// happens. It returns how the program ended and its last words, and so never nil.
func RunAttached(cmd *exec.Cmd) error {
	var words tail
	cmd.Stderr = &words
	cmd.WaitDelay = time.Second // its own children may hold the stream open
	if err := runAttached(cmd); cmd.ProcessState == nil {
		return err
	}
	return fmt.Errorf("%s: %s", cmd.ProcessState, strings.TrimSpace(words.kept.String()))
}
