// Package tab runs a Go program in a page of a real browser, and gives its caller a stream to it.
package tab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
	"github.com/stepwire/stepwire/cmd/internal/browsers"
	"github.com/stepwire/stepwire/cmd/internal/wasm"
)

//go:embed index.html
var index []byte

// A Browser is ready to run one program. It can be passed between processes.
type Browser struct {
	Name    browsers.Name
	Version string
	Dir     string // holds the page, and a profile for each tab
}

// Prepare finds a browser, and compiles a main package for it. The program's arguments are the URL
// of a WebSocket that leads to its [Tab], and the word that was given to [Browser.Open].
func Prepare(ctx context.Context, name browsers.Name, pkg string) (*Browser, error) {
	path, err := name.Find()
	if err != nil {
		return nil, err
	}
	version, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", path, err)
	}
	program, err := wasm.Build(ctx, pkg)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	b := &Browser{Name: name, Version: strings.TrimSpace(string(version)), Dir: dir}
	for file, content := range map[string][]byte{"index.html": index, "page.wasm": program.Code, "wasm_exec.js": program.Loader} {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			b.Remove()
			return nil, err
		}
	}
	return b, nil
}

// Remove deletes the page and the profiles. A browser's helpers outlive it by a moment, and may
// still be writing there.
func (b *Browser) Remove() {
	for range 20 {
		time.Sleep(100 * time.Millisecond)
		if os.RemoveAll(b.Dir) == nil {
			return
		}
	}
}

// A Tab is the stream to a running page. It lasts, with its browser, as long as this process.
type Tab struct {
	io.ReadWriter
	ended context.Context // its cause says why
}

// Open starts the browser, serves it the page on loopback, and waits for the program to connect.
func (b *Browser) Open(word string) (*Tab, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ended, end := context.WithCancelCause(context.Background())
	streams := make(chan net.Conn)
	server := &http.Server{Handler: b.handler(ended, end, streams), ReadHeaderTimeout: time.Minute}
	go func() { end(server.Serve(listener)) }()
	go func() { end(b.run(fmt.Sprintf("http://%s/#%s", listener.Addr(), word))) }()
	select {
	case stream := <-streams:
		return &Tab{stream, ended}, nil
	case <-ended.Done():
		return nil, context.Cause(ended)
	}
}

func (b *Browser) handler(ended context.Context, end context.CancelCauseFunc, streams chan<- net.Conn) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir(b.Dir)))
	mux.HandleFunc("GET /pipe", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			streams <- websocket.NetConn(ended, conn, websocket.MessageBinary)
		}
	})
	mux.HandleFunc("POST /ended", func(_ http.ResponseWriter, r *http.Request) {
		const most = 16 << 10
		words, err := io.ReadAll(io.LimitReader(r.Body, most))
		end(errors.Join(fmt.Errorf("the page ended: %s", words), err))
	})
	return mux
}

// run returns when the browser has ended, which it should not.
func (b *Browser) run(url string) error {
	home, err := os.MkdirTemp(b.Dir, "")
	if err != nil {
		return err
	}
	if err := b.Name.UseEveryInterface(home); err != nil { // each connection has a link of its own
		return err
	}
	cmd, err := b.Name.Command(home, url)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s ended: %w", b.Name, worker.RunAttached(cmd))
}

// Explain returns the reason why the page or its browser ended, or else err.
func (t *Tab) Explain(err error) error {
	if cause := context.Cause(t.ended); cause != nil {
		return cause
	}
	return err
}
