package docs_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var record = flag.Bool("record", false, "add what is new to api.txt and flags.txt")

// checkRecord compares what the code offers with the file that lists what it has promised. With
// -record it adds to the file, but it never takes anything out.
func checkRecord(t *testing.T, file string, offered []string) {
	promised := strings.FieldsFunc(read(t, file), func(r rune) bool { return r == '\n' })
	if broken := without(promised, offered); len(broken) > 0 {
		t.Fatalf("%s promises these, which have gone or changed. Keep them working; see compatibility.md.\n%s", file, strings.Join(broken, "\n"))
	}
	if *record {
		slices.Sort(offered)
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(offered, "\n")+"\n"), 0o644))
	} else if added := without(offered, promised); len(added) > 0 {
		t.Fatalf("These are not in %s. If they are to be kept for ever, run: go test ./docs -record\n%s", file, strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
