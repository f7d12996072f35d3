package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func describeSource(t *testing.T, source string) []string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p;"+source, 0)
	require.NoError(t, err)
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return describe(pkg)
}

func TestOnlyABreakingChangeLosesALineOfTheRecord(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"type S struct{ A int }", "type S struct{ A, B, c int }; func (S) M() {}", false},
		{"type S struct{ Hook func(a int) }", "type S struct{ Hook func(b int) }", false},
		{"func F() {}", "func f() {}", true},
		{"func F(int) {}", "func F(int64) {}", true},
		{"func F([]int) {}", "func F(...int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V int", "var V uint", true},
		{"type N uint8", "type N uint16", true},
		{"type S struct{ A int }", "type S struct{ B int }", true},
		{"type S struct{ s }; type s struct{ A int }", "type S struct{ s }; type s struct{}", true},
		{"type S struct{}; func (S) M() {}", "type S struct{}; func (*S) M() {}", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
		{"type I interface{ A() }", "type I interface{ A() int }", true},
	} {
		lost := without(describeSource(t, c.before), describeSource(t, c.after))
		assert.Equal(t, c.breaks, len(lost) > 0, "from %q to %q loses %q", c.before, c.after, lost)
	}
}
