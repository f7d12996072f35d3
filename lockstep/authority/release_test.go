package authority_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const firstRelease = "f4b69534144a4928f32c74db11735c89228a1309"

// An overlay is a folder, crossplay, that the go command sees in the module although it is not there.
type overlay struct {
	Replace map[string]string

	t         *testing.T
	root, dir string
}

func (o *overlay) add(name string, source []byte) {
	file := filepath.Join(o.dir, strconv.Itoa(len(o.Replace)))
	require.NoError(o.t, os.WriteFile(file, source, 0o600))
	o.Replace[filepath.Join(o.root, "crossplay", name)] = file
}

// addReleased adds a file below crossplay/release, where it imports the release's packages.
func (o *overlay) addReleased(name string, source []byte) {
	o.add("release/"+name, bytes.ReplaceAll(source, []byte("stepwire/lockstep"), []byte("stepwire/crossplay/release/lockstep")))
}

// Both builds go into one program, in which each one's host plays with the other's client.
func TestTheFirstReleasePlaysWithToday(t *testing.T) {
	o := &overlay{Replace: map[string]string{}, t: t, root: must(filepath.Abs("../..")), dir: t.TempDir()}
	archive, err := exec.Command("git", "-C", o.root, "archive", "--format=zip", firstRelease, "lockstep").Output()
	if err != nil {
		require.NotEqual(t, "1", os.Getenv("STEPWIRE_REQUIRE_TOOLS"), "this test needs a clone with its whole history")
		t.Skipf("this test needs a clone with its whole history: %v", err)
	}
	files := must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))
	for _, file := range files.File {
		if strings.HasSuffix(file.Name, ".go") {
			o.addReleased(file.Name, must(fs.ReadFile(files, file.Name)))
		}
	}
	source := func(name string) []byte { return must(os.ReadFile("testdata/crossplay/" + name + ".go.txt")) }
	o.addReleased("side/side.go", source("side"))
	o.add("side/side.go", source("side"))
	o.add("side/extras.go", source("extras"))
	o.add("main.go", source("main"))
	list := filepath.Join(o.dir, "overlay.json")
	require.NoError(t, os.WriteFile(list, must(json.Marshal(o)), 0o600))

	run := exec.Command("go", "run", "-overlay", list, "./crossplay")
	run.Dir = o.root
	run.Stderr = t.Output()
	out, err := run.Output()
	require.NoError(t, err)
	assert.Equal(t, "old host: agree true, played true, predicted true\nold client: agree true, played true, predicted true\n", string(out))
}
