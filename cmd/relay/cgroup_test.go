package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

// cgroupVariable names the directory of a cgroup, which whoever runs a test has made and limited.
const cgroupVariable = "STEPWIRE_CGROUP"

// serveInCgroup is serve, with the relay alone in that cgroup if there is one.
func serveInCgroup(t *testing.T, stateDir string, flags ...string) *server {
	t.Helper()
	cgroup := os.Getenv(cgroupVariable)
	if cgroup == "" {
		return serve(t, stateDir, flags...)
	}
	relay := serveCommandLine(t, stateDir, flags...)
	enter := []string{"-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(cgroup, "cgroup.procs")}
	cmd := cmdtest.Tool(t, "sh", append(enter, relay.Args...)...)
	cmd.Env = relay.Env
	return listening(cmdtest.Start(t, cmd))
}
