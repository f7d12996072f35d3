package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/arena/internal/swarm"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// authorityDemo is a swarm match, and the players' connections.
type authorityDemo struct {
	*swarm.Match
	conns []*session.Conn
}

func (c *demoCommand) runAuthority(ctx context.Context, con *cli.Console, stage *stage, controls player.Controls) (err error) {
	var keyboard screen.Keyboard
	config := swarm.Config{Ticks: c.Ticks, Seed: c.Seed, Controls: controls, Person: keyboard.Pad}
	d := authorityDemo{conns: make([]*session.Conn, c.seats())}
	defer d.hangUp()
	if err := d.open(ctx, stage, c.Path, config); err != nil {
		return err
	}

	if con.Interactive() {
		keyboard.OnKey = d.Press
		err = d.onScreen(ctx, &keyboard)
	} else {
		err = d.asProgress(ctx, con, c.Ticks)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	result, finished := d.result(), err == nil
	if reportErr := con.Report(result, func(w io.Writer) { result.print(w, finished) }); reportErr != nil {
		return reportErr
	}
	if finished && !result.Agreed {
		return errors.New("the players did not come to agree with the host")
	}
	return c.unlessWatched(con, err)
}

// open starts a host on the stage, and connects each player through a link of its own.
func (d *authorityDemo) open(ctx context.Context, stage *stage, path session.Path, config swarm.Config) error {
	listener, err := listenForSeats()
	if err != nil {
		return fmt.Errorf("starting the host: %w", err)
	}
	stage.server = listener
	err = stage.logIn(ctx, listener.URL(), len(d.conns), func(ctx context.Context, seat int, url string) (err error) {
		opts := session.DialOptions{Options: sessionOptions(), Path: path, Hello: []byte(strconv.Itoa(seat)), Timeout: loginTimeout}
		d.conns[seat], err = session.Dial(ctx, url, opts)
		return err
	})
	if err != nil {
		return err
	}

	accepted := map[string]*session.Conn{}
	for len(accepted) < len(d.conns) {
		conn, err := listener.Accept(ctx)
		if err != nil {
			return err
		}
		accepted[conn.Identity()] = conn
	}
	for _, conn := range d.conns {
		config.Hosts, config.Players = append(config.Hosts, accepted[conn.Identity()]), append(config.Players, conn)
	}
	d.Match, err = swarm.NewMatch(config)
	return err
}

// listenForSeats names each connection after its hello.
func listenForSeats() (*session.Listener, error) {
	return session.Listen("127.0.0.1:0", session.ListenOptions{
		Options:         sessionOptions(),
		Key:             rand.Text(),
		LoginsPerMinute: 10 * game.MaxSeats,
		Login: func(_ context.Context, r *session.Request) (session.Admission, error) {
			return session.Admission{Identity: string(r.Hello)}, nil
		},
	})
}

func (d *authorityDemo) hangUp() {
	for _, conn := range d.conns {
		if conn != nil {
			conn.Abort()
		}
	}
}

func (d *authorityDemo) asProgress(ctx context.Context, con *cli.Console, ticks lockstep.Tick) error {
	progress := con.Progress("tick", int(ticks))
	defer progress.Done()
	return presentWhile(func() error { return d.Run(ctx) }, progressInterval, func() {
		r := d.result()
		first := r.Players[0]
		progress.Set(int(r.Ticks), fmt.Sprintf("on %s, round trip %.0f ms, %d corrections, %d entities",
			first.Path, first.RTT, first.Corrections, first.Entities))
	})
}

func (d *authorityDemo) onScreen(ctx context.Context, keyboard *screen.Keyboard) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	term, err := screen.Open(quit, keyboard)
	if err != nil {
		return err
	}
	defer term.Close()
	return presentWhile(func() error { return d.Run(ctx) }, drawInterval, func() {
		scene := d.Scene()
		scene.Readout = d.result().rows()
		term.Draw(scene)
	})
}

type authorityResult struct {
	Agreed  bool              `json:"agreed"` // after the last tick, with the host
	Ticks   lockstep.Tick     `json:"ticks"`
	Score   [2]uint32         `json:"score"`
	Players []authorityReport `json:"players"`
}

type authorityReport struct {
	swarm.Report
	Ticks lockstep.Tick `json:"ticks"`
	player.Link
}

func (d *authorityDemo) result() authorityResult {
	s := d.Standing()
	r := authorityResult{Agreed: s.Agreed, Ticks: s.Ticks, Score: s.Score}
	for seat, report := range s.Seats {
		r.Players = append(r.Players, authorityReport{report, s.Ticks, player.LinkOf(d.conns[seat].Stats())})
	}
	return r
}

func (r authorityResult) rows() []string {
	const row = "%4v %-9v %10v %4v %11v %8v %7v %8v %7v"
	rows := []string{fmt.Sprintf(row, "seat", "path", "round trip", "loss", "corrections", "entities", "pending", "forced", "skipped")}
	for _, p := range r.Players {
		rows = append(rows, fmt.Sprintf(row, p.Seat, p.Path, rttOf(p.Link), lossOf(p.Link),
			p.Corrections, p.Entities, p.Pending, p.Forced, p.Skipped))
	}
	return rows
}

func (r authorityResult) print(w io.Writer, finished bool) {
	verdict := "the match was stopped"
	if r.Agreed {
		verdict = "every player agrees with the host"
	} else if finished {
		verdict = "THE PLAYERS DIFFER FROM THE HOST"
	}
	fmt.Fprintf(w, "%s\n\n%s. After %s, %s.\n", strings.Join(r.rows(), "\n"), scoreline(r.Score), count(int(r.Ticks), "tick"), verdict)
}
