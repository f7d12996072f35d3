package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheReadmesClientIsTheCompiledExample(t *testing.T) {
	code := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(read(t, "../README.md"))
	require.NotNil(t, code)
	assert.Contains(t, strings.ReplaceAll(read(t, "../relay/example_test.go"), "\n\t", "\n"), code[1])
}

func TestEveryPageIsInTheReadmeAndEveryLinkLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	readme := read(t, "../README.md")
	for _, page := range pages {
		assert.True(t, strings.Contains(readme, "(docs/"+page+")"), "the README does not lead to %s", page)
	}
	local := regexp.MustCompile(`\]\(([\w./-]+\.\w+)[#)]`)
	for _, page := range append(pages, "../README.md") {
		for _, link := range local.FindAllStringSubmatch(read(t, page), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err, "a link in %s", page)
		}
	}
}

func TestTheGuidesMenuIsTheCompiledExampleInUnder40Lines(t *testing.T) {
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "matchmaking.md"), -1)
	require.Len(t, snippets, 2)
	menu, nearest, examples := snippets[0][1], snippets[1][1], read(t, "../relay/example_menu_test.go")
	assert.Contains(t, examples, menu)
	assert.Less(t, strings.Count(menu, "\n"), 40)
	assert.Contains(t, strings.ReplaceAll(examples, "\n\t", "\n"), nearest)
}

func TestTheSnippetsAboutRoomsAreFromCompiledExamples(t *testing.T) {
	examples := strings.ReplaceAll(read(t, "../relay/example_host_test.go")+read(t, "../lockstep/local_test.go"), "\n\t", "\n")
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "rooms.md"), -1)
	require.NotEmpty(t, snippets)
	for _, code := range snippets {
		assert.Contains(t, examples, code[1])
	}
}
