package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

type greetCommand struct {
	Name string   `arg:""`
	JSON JSONFlag `help:"Print JSON."`
}

func (greetCommand) Help() string { return Examples("hello greet world") }

func (g greetCommand) Run(ctx context.Context, con *Console) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("greeting: %w", ctx.Err())
	case g.Name == "nobody":
		return Usagef("name somebody")
	case g.Name == "trouble":
		return errors.New("peer said \x1b[2J")
	}
	return con.Report(map[string]string{"name": g.Name}, func(w io.Writer) { fmt.Fprintln(w, "hello", g.Name) })
}

func run(ctx context.Context, line string) (status int, stdout, stderr string) {
	var out, err strings.Builder
	app := App[struct {
		Greet greetCommand `cmd:"" help:"Greet somebody."`
	}]{Name: "hello"}
	return app.Run(ctx, strings.Fields(line), &out, &err), out.String(), err.String()
}

func TestCommandLinesGiveTheirStatusAndOutput(t *testing.T) {
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		{"greet world", Done, "^hello world\n$", "^$"},
		{"greet world --json", Done, `^{\s+"name": "world"\s+}\n$`, "^$"},
		{"greet --help", Done, `Example:\s+hello greet world`, "^$"},
		{"--version", Done, `^hello \S+ go1\.\S+ \w+/\w+\n$`, "^$"},
		{"", WrongUsage, "^$", "Greet somebody"},
		{"greet", WrongUsage, "^$", "'hello greet --help'"},
		{"greet world --loud", WrongUsage, "^$", "unknown flag --loud"},
		{"greet caf\xe9", WrongUsage, "^$", "<name>: must be UTF-8"},
		{"greet café", Done, "^hello café\n$", "^$"},
		{"greet nobody", WrongUsage, "^$", "hello: name somebody"},
		{"greet trouble", Failed, "^$", `^hello: peer said \\x1b\[2J\n$`},
		{"greet trouble --json", Failed, `"error": "peer said`, "peer said"},
	} {
		status, stdout, stderr := run(t.Context(), c.line)
		assert.Equal(t, c.status, status, c.line)
		assert.Regexp(t, c.stdout, stdout, c.line)
		assert.Regexp(t, c.stderr, stderr, c.line)
	}
}

func TestAnInterruptedCommandSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	status, _, stderr := run(ctx, "greet world")
	assert.Equal(t, Failed, status)
	assert.Equal(t, "hello: interrupted\n", stderr)
}

func TestProgressOffATerminalIsAFewPlainLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := (&Console{Err: &out}).Progress("tick", 50)
		for i := range 50 {
			p.Set(i, "fine")
			time.Sleep(100 * time.Millisecond)
		}
		p.Done()
		assert.Equal(t, "tick 0/50 fine\ntick 20/50 fine\ntick 40/50 fine\n", out.String())
	})
}

func TestTheBarFitsTheTerminalAndIsErased(t *testing.T) {
	var out strings.Builder
	p := &Progress{out: &out, label: "tick", total: 2, columns: 21}
	p.Set(1, "a note that does not fit")
	p.Done()
	assert.Equal(t, "\r\rtick ████████████░░░\r"+strings.Repeat(" ", 20)+"\r", out.String())
}
