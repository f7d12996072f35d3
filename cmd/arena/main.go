// Command arena is Stepwire's example game: craft, a ball and a score, for 1 to
// 64 players. Start with "arena demo".
package main

import "github.com/stepwire/stepwire/cmd/internal/cli"

type commands struct {
	Demo   demoCommand   `cmd:"" help:"Watch bots play through a relay and a bad link, all in this process."`
	Play   playCommand   `cmd:"" help:"Play or watch a match in this terminal."`
	Bot    botCommand    `cmd:"" help:"Join a match as a bot, or with recorded inputs."`
	Rooms  roomsCommand  `cmd:"" help:"List a relay's listed rooms."`
	Replay replayCommand `cmd:"" help:"Verify a recorded match, or watch it."`
	Web    webCommand    `cmd:"" help:"Serve a page that plays in the browser, and a relay for it."`
	Snap   snapCommand   `cmd:"" help:"Measure what stick snapping does to mispredictions."`
}

var app = cli.App[commands]{
	Name: "arena",
	Description: "Stepwire's example game: craft, a ball and a score, for 1 to 64 players.\n\n" +
		cli.Examples("arena demo --players 4 --link loss20"),
}

func main() { app.Main() }
