package storetest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Redis is a real redis-server on a private socket, which saves nothing.
type Redis struct {
	t       *testing.T
	program string
	socket  string
	process *exec.Cmd
}

// findRedis returns the path of redis-server. Without one it skips the test, or
// fails it if STEPWIRE_REQUIRE_TOOLS is 1.
func findRedis(t *testing.T) string {
	program, err := exec.LookPath("redis-server")
	if err != nil && os.Getenv("STEPWIRE_REQUIRE_TOOLS") != "1" {
		t.Skip("redis-server is not installed")
	}
	require.NoError(t, err)
	return program
}

// StartRedis runs a server until the test ends.
func StartRedis(t *testing.T) *Redis {
	program := findRedis(t)
	dir, err := os.MkdirTemp("", "redis") // t.TempDir is too long for a socket's name
	require.NoError(t, err)
	r := &Redis{t: t, program: program, socket: filepath.Join(dir, "socket")}
	t.Cleanup(func() {
		r.Kill()
		require.NoError(t, os.RemoveAll(dir))
	})
	r.Start()
	return r
}

// URL returns the server's address.
func (r *Redis) URL() string { return "unix://" + r.socket }

// Start starts the server again after Kill, empty.
func (r *Redis) Start() {
	process := exec.Command(r.program, "--port", "0", "--unixsocket", r.socket, "--save", "", "--dir", filepath.Dir(r.socket))
	require.NoError(r.t, process.Start())
	r.process = process
	require.Eventually(r.t, func() bool {
		conn, err := net.Dial("unix", r.socket)
		if err == nil {
			conn.Close()
		}
		return err == nil
	}, time.Minute, 5*time.Millisecond, "redis-server did not start")
}

// Kill ends the server as a crash would.
func (r *Redis) Kill() {
	if r.process != nil {
		require.NoError(r.t, r.process.Process.Kill())
		require.Error(r.t, r.process.Wait())
		r.process = nil
	}
}
