// Package wasm compiles the Go half of a command's web page.
package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A Program is a page's Go half, compiled.
type Program struct {
	Code   []byte
	Loader []byte // Go's wasm_exec.js, which must be of the compiler's version
}

// Build compiles a main package with the go command. That needs Stepwire's
// source, which it looks for where the command was built, and then in the working
// directory. Go's build cache makes every time but the first quick.
func Build(ctx context.Context, pkg string) (*Program, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("the page is compiled when it is served, so Go must be installed and on the PATH")
	}
	scratch, err := os.MkdirTemp("", "stepwire-page")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // what stays behind is only a copy
	wasm := filepath.Join(scratch, "page.wasm")
	if _, err := runGo(ctx, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", wasm, pkg); err != nil {
		return nil, fmt.Errorf("compiling the page (run this command in a checkout of Stepwire): %w", err)
	}
	root, err := runGo(ctx, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	p := new(Program)
	if p.Code, err = os.ReadFile(wasm); err != nil {
		return nil, err
	}
	p.Loader, err = os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js"))
	return p, err
}

func runGo(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	if _, file, _, ok := runtime.Caller(0); ok {
		if _, err := os.Stat(file); err == nil {
			cmd.Dir = filepath.Dir(file)
		}
	}
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
