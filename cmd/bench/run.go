package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// A benchmark measures something, and describes what it found.
type benchmark func(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error)

// runFlags belong to every command.
type runFlags struct {
	Seed uint64       `default:"1" help:"Chooses the messages and, on TUN devices, the losses."`
	Out  string       `placeholder:"DIR" help:"Also write report.html, results.json and SVG charts to this folder."`
	JSON cli.JSONFlag `help:"Print the results as JSON."`
}

// run runs benchmarks in turn. If one fails or is interrupted, those before it are still saved.
func (f *runFlags) run(ctx context.Context, con *cli.Console, benchmarks ...benchmark) error {
	r := report.Report{Command: commandLine(os.Args[1:]), Started: time.Now(), Seed: f.Seed, Machine: report.ThisMachine()}
	if err := prepareFolder("--out", f.Out); err != nil {
		return err
	}
	for _, measure := range benchmarks {
		section, err := measure(ctx, con, f.Seed)
		if err != nil {
			return errors.Join(err, f.save(con, r))
		}
		r.Sections = append(r.Sections, section)
	}
	return errors.Join(con.Report(r, r.WriteText), f.save(con, r))
}

func (f *runFlags) save(con *cli.Console, r report.Report) error {
	if f.Out == "" || len(r.Sections) == 0 {
		return nil
	}
	if err := r.Save(f.Out); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	fmt.Fprintln(con.Err, "Wrote", cli.Printable(filepath.Join(f.Out, report.PageName)))
	return nil
}

// prepareFolder makes a folder, if one is named, and finds out now rather than minutes later whether
// it can be written to.
func prepareFolder(flag, dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	probe, err := os.CreateTemp(dir, ".bench")
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	probe.Close()
	return os.Remove(probe.Name())
}

var shellSafe = regexp.MustCompile(`^[\w%+,./:=@-]+$`)

// commandLine spells the command so that it can be pasted into a shell.
func commandLine(args []string) string {
	words := []string{"bench"}
	for _, arg := range args {
		if !shellSafe.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
