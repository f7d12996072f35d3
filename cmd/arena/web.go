package main

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/stepwire/stepwire/cmd/arena/internal/web"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/internal/wasm"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

type webCommand struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where to serve the page and the relay (default: ${default})."`
}

func (*webCommand) Help() string {
	return "The page is compiled to WebAssembly at the start, which needs Go and Stepwire's source. " +
		"There is no TLS, and anybody who can load the page can join the relay.\n\n" +
		cli.Examples("arena web")
}

func (c *webCommand) Run(ctx context.Context, con *cli.Console) error {
	fmt.Fprintln(con.Err, "compiling the page; the first time takes a while")
	program, err := wasm.Build(ctx, web.Package)
	if err != nil {
		return err
	}
	key := rand.Text()
	server, err := relay.Listen(c.Listen, relay.Options{
		AccessKey: key,
		Listen: session.ListenOptions{
			Options: sessionOptions(), Plain: true, HTTP: web.Handler(program, key),
			// A page from this machine may reach the relay through a proxy, on another port.
			Origins: []string{"127.0.0.1:*", "localhost:*"},
		},
	})
	if err != nil {
		return err
	}
	invite := server.URL()
	fmt.Fprintf(con.Out, "http://%s/\n", invite.Host)
	fmt.Fprintf(con.Err, "Open that in a browser. To be its opponent in a quick match, from a terminal:\n  arena bot %s --quick\n", invite)
	<-ctx.Done()
	return server.Close()
}
