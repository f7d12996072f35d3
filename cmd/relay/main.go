// Command relay runs a Stepwire relay, prints its invite, mints its join
// tokens, and tests the way to it. The manual is docs/relay.md.
package main

import (
	"os"

	"github.com/alecthomas/kong"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
)

type commands struct {
	Serve  serveCommand  `cmd:"" help:"Run a relay, and print its invite URL."`
	Invite inviteCommand `cmd:"" help:"Print the invite URL again."`
	Token  tokenCommand  `cmd:"" help:"Mint a token that lets one player into one room."`
	Check  checkCommand  `cmd:"" help:"Test whether TCP, TLS, the key and UDP work from here to a relay."`
}

// BeforeResolve is called by kong once the command line has been read.
func (*commands) BeforeResolve(ctx *kong.Context) error {
	return settings.UseEnvironment(ctx, os.Environ())
}

var app = cli.App[commands]{
	Name:        "relay",
	Description: "The Stepwire relay hosts rooms and confirms their frames.\n\n" + cli.Examples("relay serve"),
}

func main() { app.Main() }
