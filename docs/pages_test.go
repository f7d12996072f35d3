package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

func unindent(code string) string { return strings.ReplaceAll(code, "\n\t", "\n") }

func readmesClient(t *testing.T) string {
	code := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(read(t, "../README.md"))
	require.NotNil(t, code)
	return code[1]
}

func TestTheReadmesClientIsTheCompiledExample(t *testing.T) {
	assert.Contains(t, unindent(read(t, "../relay/example_test.go")), readmesClient(t))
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

func TestEveryLinkToASectionLeadsToAHeading(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	toSection := regexp.MustCompile(`\]\(([\w./-]+\.md)?#([\w-]+)\)`)
	for _, page := range append(pages, "../README.md") {
		for _, link := range toSection.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			assert.Contains(t, anchors(read(t, target)), link[2], "a link from %s to %s", page, target)
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(page, -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func snippets(t *testing.T, page string) (code []string) {
	for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		code = append(code, block[1])
	}
	return code
}

func TestTheGuidesMenuHasUnder40Lines(t *testing.T) {
	code := snippets(t, "matchmaking.md")
	menu := slices.IndexFunc(code, func(snippet string) bool { return strings.Contains(snippet, "func menu(") })
	require.NotEqual(t, -1, menu)
	assert.Less(t, strings.Count(code[menu], "\n"), 40)
}

func TestTheGuidesSnippetsAreFromCompiledExamples(t *testing.T) {
	files := []string{"../lockstep/local_test.go"}
	for _, pattern := range []string{"../*/example*_test.go", "../*/*/example*_test.go", "../*/*/*/example*_test.go"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		files = append(files, found...)
	}
	indent := regexp.MustCompile(`(?m)^\t+`)
	var examples strings.Builder
	for _, file := range files {
		examples.WriteString(indent.ReplaceAllString(read(t, file), ""))
	}
	for _, page := range []string{"desyncs.md", "entities.md", "matchmaking.md", "replays.md", "rooms.md", "sequencer.md"} {
		code := snippets(t, page)
		require.NotEmpty(t, code, page)
		for _, snippet := range code {
			compiled := strings.Contains(examples.String(), indent.ReplaceAllString(snippet, ""))
			assert.True(t, compiled, "no example has this snippet of %s:\n%s", page, snippet)
		}
	}
}
