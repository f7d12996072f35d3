package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

type replayCommand struct {
	File   string       `arg:"" help:"A replay, from --record or from a relay."`
	Frames string       `placeholder:"FILE" help:"Write its frames as text."`
	Watch  bool         `xor:"output" help:"Show the match in this terminal, at its own pace."`
	JSON   cli.JSONFlag `xor:"output" help:"Print the result as JSON."`
}

func (*replayCommand) Help() string {
	return "The match is simulated again and checked against every recorded checksum. " +
		"A file that is cut short or damaged plays up to that point, gives its result so far, and fails.\n\n" +
		cli.Examples("arena replay friday.replay --watch")
}

type replayResult struct {
	Ticks    lockstep.Tick `json:"ticks"`
	Hash     player.Hash   `json:"hash"`
	Score    [2]uint32     `json:"score"`
	Verified int           `json:"verified"` // checksums
	Complete bool          `json:"complete"`
	Error    string        `json:"error,omitempty"`
}

func (r replayResult) print(w io.Writer) {
	fmt.Fprintf(w, "%s. After %s the hash is %v, with %s verified.\n",
		scoreline(r.Score), count(int(r.Ticks), "tick"), r.Hash, count(r.Verified, "checksum"))
}

func (c *replayCommand) Run(ctx context.Context, con *cli.Console) (err error) {
	if c.Watch && !con.Interactive() {
		return cli.Usagef("--watch needs a terminal")
	}
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	files := outputs{inUse: []string{c.File}}
	defer func() { err = cmp.Or(err, files.close()) }()
	frames, err := files.open("--frames", c.Frames)
	if err != nil {
		return err
	}
	p, err := newPlayback(file, frames)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}

	if c.Watch {
		err = p.watch(ctx, "arena · replay "+c.File)
	} else {
		err = p.verify(ctx)
	}
	result := replayResult{Ticks: p.Tick(), Hash: player.Hash(p.Checksum()), Score: p.world.Score, Verified: p.Verified()}
	if result.Complete = errors.Is(err, io.EOF); result.Complete || err == nil {
		err = nil
	} else {
		result.Error, err = err.Error(), fmt.Errorf("%s: %w", c.File, err)
	}
	return cmp.Or(p.frames.Flush(), con.Report(result, result.print), err)
}

type playback struct {
	*replay.Playback
	world  *game.World
	frames *player.FrameLog
}

func newPlayback(file io.Reader, frames io.Writer) (*playback, error) {
	reader, err := replay.NewReader(file)
	if err != nil {
		return nil, err
	}
	// A relay does not know which game it records.
	if name := reader.Header().Game; name != "" && name != game.Name {
		return nil, fmt.Errorf("this is a replay of %q, and this program plays %q", name, game.Name)
	}
	world, err := game.ForMatch(reader.Header().Setup)
	if err != nil {
		return nil, err
	}
	return &playback{replay.NewPlayback(reader, world), world, player.NewFrameLog(frames)}, nil
}

func (p *playback) step() error {
	f, err := p.Step()
	if f != nil {
		p.frames.Add(f)
	}
	return err
}

// verify plays as fast as it can, and returns io.EOF at the end.
func (p *playback) verify(ctx context.Context) (err error) {
	for err == nil {
		err = cmp.Or(p.step(), ctx.Err())
	}
	return err
}

// watch returns io.EOF at the end, and nil if the user quits before.
func (p *playback) watch(ctx context.Context, title string) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	term, err := screen.Open(quit, nil)
	if err != nil {
		return err
	}
	defer term.Close()
	ticker := time.NewTicker(drawInterval)
	defer ticker.Stop()
	for start, played := time.Now(), 0; ; {
		for ; float64(played) < time.Since(start).Seconds()*game.TickRate; played++ {
			if err := p.step(); err != nil {
				return err
			}
		}
		term.Draw(screen.Scene{Title: title, World: p.world, Seat: -1, Help: fmt.Sprintf("tick %d   Q quit", p.Tick())})
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}
