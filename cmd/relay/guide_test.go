package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

// buildGuide builds the program of docs/getting-started.md, and runs its test.
func buildGuide(t *testing.T) (program string) {
	guide, dir := cmdtest.ReadFile(t, "..", "..", "docs", "getting-started.md"), t.TempDir()
	var files []string
	for _, block := range regexp.MustCompile("(?s)`(\\w+\\.go)`.*?```go\r?\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		files = append(files, filepath.Join(dir, block[1]))
		require.NoError(t, os.WriteFile(filepath.Join(dir, block[1]), []byte(block[2]), 0o600))
	}
	require.Len(t, files, 2)
	program = filepath.Join(dir, "race.exe")
	// Files that are named on the command line import from the module of the working directory.
	for _, args := range [][]string{{"build", "-ldflags=-s", "-o", program, files[0]}, {"test", files[0], files[1]}} {
		out, err := exec.Command("go", args...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return program
}

func TestTheGuidesRaceIsWonByWhoeverPressesEnter(t *testing.T) {
	t.Parallel()
	program, s := buildGuide(t), serve(t, t.TempDir())
	idle := cmdtest.Start(t, exec.Command(program, s.url()))
	idle.Await("its seat", func() bool { return strings.Contains(idle.Stdout(), "seat 0") })

	cmd := exec.Command(program, s.url())
	keyboard, err := cmd.StdinPipe()
	require.NoError(t, err)
	runner := cmdtest.Start(t, cmd)
	runner.Await("the finish", func() bool {
		_, _ = io.WriteString(keyboard, "\n") // It fails once the race is over.
		return strings.Contains(runner.Stdout(), "ended")
	})
	assert.Regexp(t, `\rended +you are seat 0, strides \[ 0 20\]$`, idle.Succeed())
	assert.Regexp(t, `\rended +you are seat 1, strides \[ 0 20\]$`, runner.Succeed())
}
