package main

import (
	"context"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/relay/internal/service"
	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
	"github.com/stepwire/stepwire/session"
)

type serveCommand struct{ settings.Serve }

func (*serveCommand) Help() string {
	return "Each flag has an environment variable, which it overrides: --max-rooms is STEPWIRE_RELAY_MAX_ROOMS.\n\n" +
		cli.Examples(
			"relay serve --public relay.example.com",
			"relay serve --acme relay.example.com --listen :443 --access token --token-key backend.pub",
		)
}

func (c *serveCommand) Run(ctx context.Context, con *cli.Console) error {
	return service.Run(ctx, c.Serve, con.Err, func(invite session.URL) error {
		return printInvite(con, invite, c.HideKey)
	})
}
