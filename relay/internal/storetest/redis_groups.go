package storetest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Node is a real redis-server on a loopback port.
type Node struct {
	Port string

	t       *testing.T
	busPort string
	process *exec.Cmd
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// startNode runs a server with some lines of configuration until the test ends.
func startNode(t *testing.T, config string, args ...string) *Node {
	program := findRedis(t)
	n, dir := &Node{t: t, Port: freePort(t)}, t.TempDir()
	file := filepath.Join(dir, "redis.conf")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "bind 127.0.0.1\nport %s\ndir %q\n%s\n", n.Port, dir, config), 0o600))
	n.process = exec.Command(program, append([]string{file}, args...)...)
	require.NoError(t, n.process.Start())
	t.Cleanup(n.Kill)
	n.Await("PONG", "ping")
	return n
}

// Addr returns the node's host and port.
func (n *Node) Addr() string { return "127.0.0.1:" + n.Port }

// Do runs a command through redis-cli, and returns what that prints.
func (n *Node) Do(command ...string) string {
	out, _ := exec.Command("redis-cli", append([]string{"-h", "127.0.0.1", "-p", n.Port}, command...)...).CombinedOutput() // It prints its errors.
	return strings.TrimSpace(string(out))
}

// Await repeats a command until its answer contains want.
func (n *Node) Await(want string, command ...string) {
	n.t.Helper()
	for start := time.Now(); !strings.Contains(n.Do(command...), want); time.Sleep(25 * time.Millisecond) {
		require.Less(n.t, time.Since(start), time.Minute, "%q never gave %q", command, want)
	}
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	if n.process != nil {
		require.NoError(n.t, n.process.Process.Kill())
		require.Error(n.t, n.process.Wait())
		n.process = nil
	}
}

const replicating = "save \"\"\nrepl-diskless-sync-delay 0\n"

// StartRedisCluster returns the two primaries of a Redis Cluster, which have half of
// the slots each, and a replica of the first.
func StartRedisCluster(t *testing.T) (first, second, replica *Node) {
	start := func() *Node {
		bus := freePort(t)
		n := startNode(t, replicating+"cluster-enabled yes\ncluster-port "+bus)
		n.busPort = bus
		return n
	}
	first, second, replica = start(), start(), start()
	first.Await("OK", "cluster", "addslotsrange", "0", "8191")
	second.Await("OK", "cluster", "addslotsrange", "8192", "16383")
	for _, pair := range [][2]*Node{{first, second}, {first, replica}, {second, replica}} {
		pair[0].Await("OK", "cluster", "meet", "127.0.0.1", pair[1].Port, pair[1].busPort)
	}
	replica.Await("OK", "cluster", "replicate", first.Do("cluster", "myid"))
	replica.Await("master_link_status:up", "info", "replication")
	for _, n := range []*Node{first, second, replica} {
		n.Await("cluster_state:ok", "cluster", "info")
	}
	return first, second, replica
}

// StartSentinel returns a Sentinel that watches a primary under the name "rooms",
// and knows of its replica.
func StartSentinel(t *testing.T) (sentinel, primary, replica *Node) {
	primary = startNode(t, replicating)
	replica = startNode(t, replicating+"replicaof 127.0.0.1 "+primary.Port)
	replica.Await("master_link_status:up", "info", "replication")
	sentinel = startNode(t, "sentinel monitor rooms 127.0.0.1 "+primary.Port+" 1\nsentinel down-after-milliseconds rooms 1000\nsentinel failover-timeout rooms 5000", "--sentinel")
	sentinel.Await("master-link-status\nok", "sentinel", "replicas", "rooms")
	return sentinel, primary, replica
}
