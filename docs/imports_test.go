// Package docs_test keeps the manual and the code true to each other.
package docs_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/stepwire/stepwire"

// mayImport says which of our other folders each one may use outside its tests.
// The packages of one top-level folder may use each other.
var mayImport = map[string][]string{
	"auth":                       {},
	"ack":                        {},
	"udp":                        {},
	"session":                    {"auth", "ack", "udp"},
	"lockstep":                   {},
	"lockstep/locksteptest":      {"udp/netsim"},
	"lockstep/internal/netmodel": {"udp/netsim"},
	"relay":                      {"session", "lockstep", "auth"},
	"cmd":                        {"auth", "ack", "udp", "session", "lockstep", "relay"},
}

// confined says where each heavy dependency may be imported outside tests.
var confined = map[string][]string{
	"github.com/pion":        {"session/dtls", "session/webrtc", "session/internal/virtual"},
	"github.com/redis":       {"relay/redisstore", "cmd/relay"},
	"github.com/prometheus":  {"cmd"},
	"github.com/mholt/acmez": {"cmd/relay"},
	"github.com/xtaci":       {"cmd/bench"},
	"github.com/quic-go":     {"cmd/bench"},
}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(f string) bool { return pkg == f || strings.HasPrefix(pkg, f+"/") })
}

// imports returns what each source file imports, whatever system it is for.
func imports(t *testing.T) map[string][]string {
	files, root := map[string][]string{}, os.DirFS("..")
	require.NoError(t, fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && (d.Name()[0] == '.' || d.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		f, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files[name] = []string{}
		for _, spec := range f.Imports {
			files[name] = append(files[name], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	}))
	require.Contains(t, files, "udp/socket.go")
	return files
}

func TestPackagesImportOnlyTheLayersBelowThem(t *testing.T) {
	for file, paths := range imports(t) {
		top, _, _ := strings.Cut(file, "/")
		assert.Contains(t, mayImport, top, "%s is outside the package map", file)
		allowed := []string{top}
		for folder, more := range mayImport {
			if within(file, folder) {
				allowed = append(allowed, more...)
			}
		}
		for _, p := range paths {
			if ours, ok := strings.CutPrefix(p, module+"/"); ok {
				assert.True(t, within(ours, allowed...), "%s must not import %s", file, ours)
			}
		}
	}
}

func TestHeavyDependenciesStayInTheirPackages(t *testing.T) {
	for file, paths := range imports(t) {
		for dependency, folders := range confined {
			if slices.ContainsFunc(paths, func(p string) bool { return within(p, dependency) }) {
				assert.True(t, within(file, folders...), "%s imports %s, which belongs in %v", file, dependency, folders)
			}
		}
	}
}

func TestAGameLinksOnlyTheWebSocketAndTokenLibraries(t *testing.T) {
	imports(t) // reading the sources makes go test notice when they change
	for _, target := range []string{"linux/amd64", "windows/amd64", "darwin/arm64", "js/wasm"} {
		system, arch, _ := strings.Cut(target, "/")
		list := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", module+"/relay", module+"/lockstep")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+arch), t.Output()
		out, err := list.Output()
		require.NoError(t, err)
		linked := strings.Fields(string(out))
		require.Contains(t, linked, module+"/session")
		for _, p := range linked {
			assert.True(t, within(p, module, "golang.org/x", "github.com/coder/websocket", "github.com/golang-jwt/jwt"), "%s links %s", target, p)
			assert.False(t, system == "js" && within(p, "github.com/coder/websocket"), "a page links a WebSocket beside the browser's")
			assert.False(t, within(p, module+"/udp/netsim"), "%s links the simulator", target)
		}
	}
}
