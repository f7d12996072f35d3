// Page is the clients' side of a benchmark, compiled for a browser.
package main

import (
	"context"
	"log"
	"os"

	"github.com/coder/websocket"

	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
)

func main() {
	log.SetFlags(0)
	host, experiment := os.Args[1], os.Args[2]
	conn, _, err := websocket.Dial(context.Background(), host, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		log.Fatal(err)
	}
	pipe := websocket.NetConn(context.Background(), conn, websocket.MessageBinary)
	if err := rig.ServePage(experiment, pipe, latency.Experiment, match.Experiment); err != nil {
		log.Fatal(err)
	}
	select {} // the senders go on until the server has finished too
}
