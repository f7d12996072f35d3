package docs_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const smallestGame = "../relay/testdata/smallest"

// When this fails, build the game with -ldflags=-dumpdep, which prints what links what.
func TestAPageIsSmallAndLinksNoServer(t *testing.T) {
	imports(t) // reading the sources makes go test notice when they change
	assert.Contains(t, unindent(read(t, smallestGame+"/main.go")), readmesClient(t))

	file := filepath.Join(t.TempDir(), "game.wasm")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", file, smallestGame)
	build.Env, build.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0"), t.Output()
	require.NoError(t, build.Run())
	game, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Less(t, len(game), 9_000_000, "bytes of WebAssembly")

	// The runtime keeps each function's name, for stack traces.
	linksMethodOf := func(typ string) bool { return bytes.Contains(game, []byte(typ+".")) }
	require.True(t, linksMethodOf(module+"/relay.(*Client)"))
	for _, typ := range []string{
		module + "/relay.(*Server)", module + "/session.(*Listener)", module + "/lockstep.(*Sequencer)",
		"net/http.(*Server)", "net/http.(*Transport)", "crypto/tls.(*Conn)", "github.com/golang-jwt/jwt/v5.(*Parser)",
	} {
		assert.False(t, linksMethodOf(typ), "a page links %s", typ)
	}
}
