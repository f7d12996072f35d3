package worker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func launch(cmd *exec.Cmd, opts Options) error {
	// In its own process group, a worker is spared the terminal's Ctrl-C and is stopped in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if opts.Isolated {
		isolate(cmd.SysProcAttr)
	}
	err := OnOwnThread(func() error {
		if err := pin(opts.CPUs); err != nil {
			return err
		}
		return cmd.Start() // the child inherits this thread's CPUs
	})
	// ENOSPC and EINVAL are how a kernel says that user namespaces are off or not built in.
	if opts.Isolated && (errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EINVAL)) {
		return fmt.Errorf("%w (%w)", ErrNoNamespace, err)
	}
	return err
}

// isolate asks for a network namespace. Anybody but root needs a user namespace to hold the right
// to make one.
func isolate(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWNET
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
}

func pin(cpus []int) error {
	if len(cpus) == 0 {
		return nil
	}
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(0, &set))
}

// OnOwnThread calls f on a thread that is thrown away afterwards, so f may change the thread's
// namespace, CPUs or priority.
func OnOwnThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread cannot be thrown away, and speaks for the process in /proc. Hold it
		// so that the next attempt gets another.
		defer runtime.UnlockOSThread()
		done <- OnOwnThread(f)
	}()
	return <-done
}

// CPUs lists the CPUs that this process may use.
func CPUs() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	var cpus []int
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// CPUTime returns the time that this process has run for, in user and kernel mode together.
func CPUTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t) // every Linux that Go runs on has this clock
	return time.Duration(t.Nano())
}

// runAttached holds a thread, since the signal comes when the thread that started the child ends.
func runAttached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return OnOwnThread(cmd.Run)
}
