package relay_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

const (
	roleVariable = "STEPWIRE_TEST_ROLE" // "relay", or the invite for a player
	publicRelay  = "192.0.2.1:7777"
)

// The relay, two home routers and a player behind each have a network namespace
// apiece, with no route to anywhere else.
func TestDirectPathsThroughRealNATs(t *testing.T) {
	switch role := os.Getenv(roleVariable); role {
	case "":
	case "relay":
		serveInNamespace(t)
		return
	default:
		playInNamespace(t, role)
		return
	}
	t.Parallel()
	for _, c := range []struct {
		nat, uninvited string
		direct         bool
	}{{"masquerade", "drop", true}, {"masquerade", "accept", true}, {"masquerade fully-random", "drop", false}} {
		t.Run(c.nat+" "+c.uninvited, func(t *testing.T) {
			t.Parallel()
			internet := newNamespace(t)
			internet.run("ip addr add 192.0.2.1/32 dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward")
			invite := internet.start("relay")()
			first, second := internet.addHome(1, c.nat, c.uninvited).start(invite), internet.addHome(2, c.nat, c.uninvited).start(invite)
			report := first()
			assert.Regexp(t, fmt.Sprintf("^path udp, direct %v, checksum [1-9]", c.direct), report)
			assert.Equal(t, report, second())
		})
	}
}

func serveInNamespace(t *testing.T) {
	server, err := relay.Listen(publicRelay, relay.Options{})
	require.NoError(t, err)
	defer server.Abort()
	fmt.Println(server.URL().String())
	_, _ = io.ReadAll(os.Stdin) // until the parent is done
}

func playInNamespace(t *testing.T, invite string) {
	room, err := relay.Join(t.Context(), invite, relay.JoinOptions{
		Room: "friday", Rules: duel, Direct: true, Dial: session.DialOptions{Path: session.UDP, Timeout: time.Minute},
	})
	require.NoError(t, err)
	defer room.Abort()
	match, err := lockstep.NewSession(room, &tally{}, lockstep.Config{Input: steer, StopAt: 120})
	require.NoError(t, err)
	var status lockstep.Status
	for direct := false; ; time.Sleep(time.Second / 60) {
		wasDone := status.Done
		status, err = match.Update(time.Now())
		require.NoError(t, err)
		// It plays on afterwards, until the parent is done, for the other's sake.
		direct = direct || room.Stats().Direct != 0
		if status.Done && !wasDone {
			fmt.Printf("path %s, direct %v, checksum %d\n", room.Stats().Path, direct, status.Checksum)
		}
	}
}

// A namespace is a network of its own, which lives as long as its processes.
type namespace struct {
	t   *testing.T
	pid string
}

func newNamespace(t *testing.T) namespace {
	holder := exec.Command("cat")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	for _, tool := range []string{"ip", "nft", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			holder.Err = err
		}
	}
	if err := launch(t, holder); err != nil && os.Getenv("STEPWIRE_REQUIRE_TOOLS") != "1" {
		t.Skip("this test needs root, iproute2 and nftables:", err)
	} else {
		require.NoError(t, err)
	}
	n := namespace{t, strconv.Itoa(holder.Process.Pid)}
	n.run("ip link set lo up")
	return n
}

// launch starts a process that ends with the test.
func launch(t *testing.T, cmd *exec.Cmd) error {
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	})
	return nil
}

func (n namespace) command(args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net", "--target", n.pid}, args...)...)
}

func (n namespace) run(script string) {
	out, err := n.command("sh", "-ec", script).CombinedOutput()
	require.NoError(n.t, err, "%s\n%s", script, out)
}

// connect makes n the gateway of another namespace, on a /24 with that prefix.
func (n namespace) connect(device string, other namespace, prefix string) {
	n.run(fmt.Sprintf("ip link add %s type veth peer name uplink netns %s; ip addr add %s.1/24 dev %[1]s; ip link set %[1]s up", device, other.pid, prefix))
	other.run(fmt.Sprintf("ip addr add %s.2/24 dev uplink; ip link set uplink up; ip route add default via %[1]s.1", prefix))
}

// addHome returns a machine behind a new router, which has those nftables
// statements for what goes out and for what comes uninvited.
func (n namespace) addHome(number int, nat, uninvited string) namespace {
	router, machine := newNamespace(n.t), newNamespace(n.t)
	n.connect(fmt.Sprint("home", number), router, fmt.Sprint("198.18.", number))
	router.connect("lan", machine, "192.168.0")
	router.run(`echo 1 >/proc/sys/net/ipv4/ip_forward; nft 'table ip home {
		chain out { type nat hook postrouting priority srcnat; oifname uplink ` + nat + `; }
		chain in { type filter hook input priority filter; iifname uplink ` + uninvited + `; }
	}'`)
	return machine
}

// start runs this test's binary in a role, and returns a function that waits for
// its first line.
func (n namespace) start(role string) func() string {
	self, err := os.Executable()
	require.NoError(n.t, err)
	cmd := n.command(self, "-test.run=^TestDirectPathsThroughRealNATs$", "-test.timeout=2m")
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(n.t, err)
	require.NoError(n.t, launch(n.t, cmd))
	return func() string {
		out := bufio.NewReader(stdout)
		line, err := out.ReadString('\n')
		if err != nil || strings.HasPrefix(line, "--- FAIL") {
			rest, _ := io.ReadAll(out)
			require.FailNow(n.t, "a process in a namespace failed", "%s%s", line, rest)
		}
		return strings.TrimSpace(line)
	}
}
