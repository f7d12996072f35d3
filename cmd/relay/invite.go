package main

import (
	"fmt"
	"io"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
	"github.com/stepwire/stepwire/session"
)

type inviteCommand struct {
	settings.State
	NoKey bool `help:"Leave the access key out, for players who get a token."`
}

func (*inviteCommand) Help() string {
	return cli.Examples("relay invite --state-dir /var/lib/stepwire")
}

func (c *inviteCommand) Run(con *cli.Console) error {
	dir, err := c.Dir()
	if err != nil {
		return err
	}
	invite, err := dir.Invite()
	if err != nil {
		return err
	}
	return printInvite(con, invite, c.NoKey)
}

func printInvite(con *cli.Console, invite session.URL, hideKey bool) error {
	if hideKey {
		invite.Key = ""
	}
	return con.Report(nil, func(w io.Writer) { fmt.Fprintln(w, invite.String()) })
}
