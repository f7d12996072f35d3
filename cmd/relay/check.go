package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/relay/internal/check"
	"github.com/stepwire/stepwire/session"
)

type checkCommand struct {
	URL     string        `arg:"" help:"The relay's invite."`
	Token   string        `placeholder:"JWT" help:"Log in with this token, for an invite without a key."`
	Pings   int           `default:"100" placeholder:"N" help:"How many UDP packets to send, 100 a second. Default: 100."`
	Timeout time.Duration `default:"5s" placeholder:"TIME" help:"How long to wait at each step. Default: 5s."`
	JSON    cli.JSONFlag  `help:"Print the result as JSON."`
}

func (*checkCommand) Help() string { return cli.Examples(`relay check "$(relay invite)"`) }

// Validate refuses a test that could not run to its end.
func (c *checkCommand) Validate() error {
	if c.Pings < 1 || c.Pings > check.MaxPings {
		return fmt.Errorf("--pings must be from 1 to %d", check.MaxPings)
	}
	if c.Timeout <= 0 {
		return errors.New("--timeout must be longer than zero")
	}
	return nil
}

func (c *checkCommand) Run(ctx context.Context, con *cli.Console) error {
	invite, err := session.ParseURL(c.URL)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	report := check.Run(ctx, invite, check.Options{Token: c.Token, Pings: c.Pings, Timeout: c.Timeout})
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := con.Report(report, report.Print); err != nil {
		return err
	}
	if !report.OK {
		return fmt.Errorf("the %s check failed", report.Failed)
	}
	return nil
}
