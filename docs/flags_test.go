package docs_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCommandsAndFlagsAreAsRecorded(t *testing.T) {
	imports(t) // reading the sources makes go test notice when they change
	dir := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", dir, module+"/cmd/...")
	build.Stderr = t.Output()
	require.NoError(t, build.Run())
	var lines []string
	for _, program := range []string{"relay", "arena", "bench"} {
		lines = append(lines, usage(t, dir, program)...)
	}
	checkRecord(t, "flags.txt", lines)
}

var (
	helpFlag    = regexp.MustCompile(`(?m)^(?:  -\w, | {2,6})(--[\w\[\]-]+)`)
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
)

// usage lists a command, its flags and the same of its subcommands, as --help shows them.
func usage(t *testing.T, dir string, command ...string) []string {
	out, err := exec.Command(filepath.Join(dir, command[0]), append(command[1:], "--help")...).Output()
	require.NoError(t, err)
	name := strings.Join(command, " ")
	lines := []string{name}
	_, flags, _ := strings.Cut(string(out), "\nFlags:\n") // what comes before has examples
	flags, commands, _ := strings.Cut(flags, "\nCommands:\n")
	for _, flag := range helpFlag.FindAllStringSubmatch(flags, -1) {
		if len(command) == 1 || flag[1] != "--help" && flag[1] != "--version" {
			lines = append(lines, name+" "+flag[1])
		}
	}
	for _, sub := range helpCommand.FindAllStringSubmatch(commands, -1) {
		lines = append(lines, usage(t, dir, append(command, sub[1])...)...)
	}
	return lines
}
