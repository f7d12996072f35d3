package cmdtest

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Host is a network namespace, which starts with loopback alone. It has no
// name, so it goes with its processes however the test ends.
type Host struct {
	t *testing.T
	// PID stands for the host after "netns" in a command of ip.
	PID string
}

// NewHost makes a host, which takes root.
func NewHost(t *testing.T) Host {
	t.Helper()
	keeper := Tool(t, "cat") // It reads until this process ends.
	keeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	stdin, err := keeper.StdinPipe()
	require.NoError(t, err)
	if keeper.Start() != nil {
		Lacks(t, "the right to make network namespaces")
	}
	t.Cleanup(func() {
		stdin.Close()
		require.NoError(t, keeper.Wait())
	})
	h := Host{t: t, PID: strconv.Itoa(keeper.Process.Pid)}
	h.IP("link set lo up")
	return h
}

// Command returns the command line that runs cmd on the host.
func (h Host) Command(cmd *exec.Cmd) *exec.Cmd {
	h.t.Helper()
	inside := Tool(h.t, "nsenter", append([]string{"--net", "--target", h.PID, cmd.Path}, cmd.Args[1:]...)...)
	inside.Env, inside.Stdin = cmd.Env, cmd.Stdin
	return inside
}

// Start is [Start] on the host.
func (h Host) Start(cmd *exec.Cmd) *Process {
	h.t.Helper()
	return Start(h.t, h.Command(cmd))
}

// IP runs commands of ip, and returns their output.
func (h Host) IP(lines ...string) string {
	h.t.Helper()
	return h.feed(Tool(h.t, "ip", "-batch", "-"), lines)
}

// NFT runs commands of nft.
func (h Host) NFT(lines ...string) {
	h.t.Helper()
	h.feed(Tool(h.t, "nft", "-f", "-"), lines)
}

func (h Host) feed(cmd *exec.Cmd, lines []string) string {
	h.t.Helper()
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return h.Start(cmd).Succeed()
}
