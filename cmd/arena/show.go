package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
)

const (
	drawInterval     = time.Second / 30
	progressInterval = time.Second / 10

	// A wait shorter than this is not worth a notice that flickers.
	noticeAfter = time.Second / 2
)

// show runs players or a spectator, and presents the match as the first of them sees it.
type show struct {
	title    string
	ticks    lockstep.Tick // zero for no end
	players  []*player.Player
	keyboard *screen.Keyboard // nil unless a person is playing
	help     []string         // if set, the lines under the pitch, in place of the connections and the usual keys
	inRoom   bool             // among others: show the room's name, its lobby and their connections
}

// run plays until all have finished or one fails, and calls present meanwhile.
// Each plays on its own goroutine, so that a slow terminal delays no input.
func (s show) run(ctx context.Context, interval time.Duration, present func()) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range s.players {
		group.Go(func() error { return p.Run(ctx) })
	}
	return presentWhile(group.Wait, interval, present)
}

// presentWhile calls present at intervals for as long as work takes.
func presentWhile(work func() error, interval time.Duration, present func()) error {
	done := make(chan error)
	go func() { done <- work() }()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			present()
		case err := <-done:
			return err
		}
	}
}

func (s show) asProgress(ctx context.Context, con *cli.Console) error {
	progress := con.Progress("tick", int(s.ticks))
	defer progress.Done()
	return s.run(ctx, progressInterval, func() {
		r := s.players[0].Report()
		note := r.Notice
		if note == "" {
			note = fmt.Sprintf("on %s, round trip %.0f ms, loss %.0f%%, %d rollbacks", r.Path, r.RTT, 100*r.Loss, r.Rollbacks)
		}
		progress.Set(int(r.Ticks), note)
	})
}

// onScreen returns context.Canceled if the user quits.
func (s show) onScreen(ctx context.Context) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	term, err := screen.Open(quit, s.keyboard)
	if err != nil {
		return err
	}
	defer term.Close()
	var flowing time.Time // when play was last not held up
	return s.run(ctx, drawInterval, func() {
		reports := reportsOf(s.players)
		scene := screen.Scene{Title: s.title, World: s.players[0].World(), Seat: -1, Readout: readout(reports), Help: "Q quit"}
		if s.inRoom {
			status, seats := s.players[0].Status(), s.players[0].Seats()
			if status.Phase <= lockstep.Lobby {
				term.DrawPage(lobbyPage(reports[0].Room, reports[0].Notice, status, seats))
				return
			}
			scene.Title = "arena · room " + reports[0].Room
			scene.Readout = append(scene.Readout, othersReadout(status.Seats, seats)...)
		}
		if s.keyboard != nil {
			scene.Seat, scene.Help = reports[0].Seat, screen.KeyHelp
		}
		if last := len(s.help) - 1; last >= 0 {
			scene.Readout, scene.Help = s.help[:last], s.help[last]
		}
		if reports[0].Notice == "" {
			flowing = time.Now()
		} else if time.Since(flowing) > noticeAfter {
			scene.Notice = reports[0].Notice
		}
		term.Draw(scene)
	})
}

func reportsOf(players []*player.Player) []player.Report {
	reports := make([]player.Report, len(players))
	for i, p := range players {
		reports[i] = p.Report()
	}
	return reports
}
