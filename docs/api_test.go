package docs_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheExportedAPIIsAsRecorded(t *testing.T) {
	var lines []string
	for _, pkg := range publicPackages(t) {
		lines = append(lines, describe(pkg)...)
	}
	checkRecord(t, "api.txt", lines)
}

// publicPackages returns the packages that another module can import, as the compiler sees them.
func publicPackages(t *testing.T) []*types.Package {
	imports(t) // reading the sources makes go test notice when they change
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for folder := range mayImport {
		if folder != "cmd" {
			args = append(args, module+"/"+folder+"/...")
		}
	}
	list := exec.Command("go", args...)
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)

	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var packages []*types.Package
	for path := range exports {
		if within(path, module) && !isInternal(path) {
			pkg, err := compiled.Import(path)
			require.NoError(t, err)
			packages = append(packages, pkg)
		}
	}
	return packages
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// An api lists what a program can rely on in one package. A compatible change only adds lines, and
// any other removes one: a new method of an interface, say, changes the line that lists them all.
type api struct {
	pkg   *types.Package
	lines []string
}

func describe(pkg *types.Package) []string {
	a := &api{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			a.add("const " + name + " " + a.spell(obj.Type()) + " = " + obj.Val().ExactString())
		case *types.Var:
			a.add("var " + name + " " + a.spell(obj.Type()))
		case *types.Func:
			a.add("func " + name + a.signature(obj.Signature()))
		case *types.TypeName:
			a.addType(name, obj)
		}
	}
	return a.lines
}

func (a *api) add(line string) {
	a.lines = append(a.lines, strings.TrimPrefix(a.pkg.Path(), module+"/")+": "+line)
}

func (a *api) addType(name string, obj *types.TypeName) {
	t := types.Unalias(obj.Type())
	named, isNamed := t.(*types.Named)
	if obj.IsAlias() && (!isNamed || !isInternal(named.Obj().Pkg().Path())) {
		a.add("type " + name + " = " + a.spell(t))
		return
	}
	head := "type " + name + a.typeParams(named.TypeParams())
	switch u := t.Underlying().(type) {
	case *types.Struct:
		a.add(head + " struct")
		a.addFields(name, u)
	case *types.Interface:
		var methods []string
		for m := range u.Methods() {
			methods = append(methods, m.Name())
		}
		a.add(head + " interface { " + strings.Join(methods, ", ") + " }")
	default:
		a.add(head + " " + a.spell(u))
	}
	byValue := types.NewMethodSet(t)
	for m := range byValue.Methods() {
		a.addMethod(name, m)
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if byValue.Lookup(m.Obj().Pkg(), m.Obj().Name()) == nil {
			a.addMethod("*"+name, m)
		}
	}
}

func (a *api) addFields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		switch f := s.Field(i); {
		case f.Exported() && f.Embedded():
			a.add("field " + name + " embeds " + a.spell(f.Type()))
		case f.Exported():
			a.add(strings.TrimSpace("field " + name + "." + f.Name() + " " + a.spell(f.Type()) + " " + s.Tag(i)))
		case f.Embedded():
			if promoted, ok := f.Type().Underlying().(*types.Struct); ok {
				a.addFields(name, promoted)
			}
		}
	}
}

func (a *api) addMethod(receiver string, m *types.Selection) {
	if m.Obj().Exported() {
		a.add("method (" + receiver + ") " + m.Obj().Name() + a.signature(m.Type().(*types.Signature)))
	}
}

// signature leaves out the names of parameters, which no caller depends on.
func (a *api) signature(s *types.Signature) string {
	params, results := a.spellAll(s.Params()), a.spellAll(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := a.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

func (a *api) typeParams(list *types.TypeParamList) string {
	var params []string
	for p := range list.TypeParams() {
		params = append(params, fmt.Sprint(p, " ", a.spell(p.Constraint())))
	}
	if params == nil {
		return ""
	}
	return "[" + strings.Join(params, ", ") + "]"
}

func (a *api) spellAll(tuple *types.Tuple) (spelt []string) {
	for v := range tuple.Variables() {
		spelt = append(spelt, a.spell(v.Type()))
	}
	return spelt
}

func (a *api) spell(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return "func" + a.signature(s)
	}
	return types.TypeString(t, func(p *types.Package) string {
		if p == a.pkg {
			return ""
		}
		return p.Name()
	})
}
