// Package cli is the shell that Stepwire's commands share: flag parsing, help,
// the version, exit statuses, Ctrl-C, JSON results and progress.
//
// A program describes its flags as a kong grammar and hands it to [App.Main].
// Each command in the grammar has a method
//
//	Run(ctx context.Context, con *cli.Console) error
//
// and a method Help() string that returns [Examples].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

// Exit statuses.
const (
	Done       = 0
	Failed     = 1
	WrongUsage = 2
)

// App is a program with sub-commands whose grammar is the struct G.
type App[G any] struct {
	Name        string
	Description string // usually a sentence, a blank line and [Examples]
}

// Main runs the program and exits. The first Ctrl-C or SIGTERM cancels the
// command's context; a second one ends the process at once.
func (a App[G]) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(a.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Run runs one command line and returns its exit status. A command that is
// cancelled has failed if it returns an error, and is done if it returns nil.
func (a App[G]) Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	con := &Console{Out: stdout, Err: stderr}
	var global struct {
		Version kong.VersionFlag `help:"Print the version and exit."`
	}
	// Kong goes on parsing after --help or --version has asked it to exit.
	answered := false
	parser := kong.Must(new(G),
		kong.Name(a.Name),
		kong.Description(a.Description),
		kong.Embed(&global),
		kong.Vars{"version": a.Name + " " + Version()},
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeText)),
		kong.Bind(con),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if len(args) == 0 && parser.Model.DefaultCmd == nil {
		parser.Stdout = stderr
		_, _ = parser.Parse([]string{"--help"}) // the help is all that is wanted
		return WrongUsage
	}
	parsed, err := parser.Parse(args)
	if answered {
		return Done
	}
	if err != nil {
		var syntax *kong.ParseError
		if errors.As(err, &syntax) {
			parsed = syntax.Context
		}
		return a.fail(con, parsed, usageError{err})
	}
	if err = parsed.Run(); err == nil {
		return Done
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	return a.fail(con, parsed, err)
}

// decodeText reads a string as kong does, but refuses bytes that are not UTF-8. Kong would
// replace them unseen, and so make one name of two. The error omits the text: it may be a secret.
func decodeText(ctx *kong.DecodeContext, target reflect.Value) error {
	if text, ok := ctx.Scan.Peek().Value.(string); ok && !utf8.ValidString(text) {
		return errors.New("must be UTF-8")
	}
	return ctx.Scan.PopValueInto("string", target.Addr().Interface())
}

func (a App[G]) fail(con *Console, parsed *kong.Context, err error) int {
	fmt.Fprintf(con.Err, "%s: %s\n", a.Name, Printable(err.Error()))
	if !errors.As(err, new(usageError)) {
		con.reportFailure(err)
		return Failed
	}
	command := a.Name
	if parsed != nil && parsed.Selected() != nil {
		command += " " + parsed.Selected().Path()
	}
	fmt.Fprintf(con.Err, "Run '%s --help' for the flags and an example.\n", command)
	return WrongUsage
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef returns an error that ends the program with status [WrongUsage]. An
// error from a command's Validate method does that without this wrapper.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// Examples formats command lines for a Help method or a description.
func Examples(lines ...string) string {
	return "Example:\n\n\t" + strings.Join(lines, "\n\t")
}

// Version describes this build: the module's version, Go's and the platform.
func Version() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
