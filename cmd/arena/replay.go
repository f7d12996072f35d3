package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

type replayCommand struct {
	File   string         `arg:"" help:"A replay, from --record or from a relay."`
	Frames string         `placeholder:"FILE" help:"Write its frames as text."`
	Seek   *lockstep.Tick `placeholder:"TICK" help:"Give the result after ticks 0 to TICK-1, or start to watch there."`
	Watch  bool           `xor:"output" help:"Show the match in this terminal, at its own pace."`
	JSON   cli.JSONFlag   `xor:"output" help:"Print the result as JSON."`
}

func (*replayCommand) Help() string {
	return "The match is simulated again and checked against every recorded checksum. " +
		"A file that is cut short or damaged plays up to that point, gives its result so far, and fails.\n\n" +
		"While you watch, space pauses, left and right move 5 s, comma and full stop move one tick, " +
		"up and down change the speed, 0 to 9 jump to a tenth of the match, and Q quits.\n\n" +
		cli.Examples("arena replay friday.replay --watch --seek 3600")
}

// Validate is called by kong.
func (c *replayCommand) Validate() error {
	if c.Seek != nil && *c.Seek < 0 {
		return fmt.Errorf("--seek must be a tick from 0 on, not %d", *c.Seek)
	}
	return nil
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

	err = c.play(ctx, p, file)
	result := replayResult{Ticks: p.Tick(), Hash: player.Hash(p.Checksum()), Score: p.game.Score, Verified: p.Verified()}
	if result.Complete = errors.Is(err, io.EOF) && !errors.Is(err, lockstep.ErrDesync); result.Complete || err == nil {
		err = nil
	} else {
		result.Error, err = err.Error(), fmt.Errorf("%s: %w", c.File, err)
	}
	return cmp.Or(p.game.frames.Flush(), con.Report(result, result.print), err)
}

// play returns io.EOF if it has reached the end, and nil if it was to stop before.
func (c *replayCommand) play(ctx context.Context, p *playback, file *os.File) error {
	if c.Seek != nil {
		if err := p.seek(*c.Seek); err != nil || !c.Watch {
			return err
		}
	}
	if c.Watch {
		return watch(ctx, p, "arena · replay "+c.File, lengthOf(file))
	}
	return p.verify(ctx)
}

type playback struct {
	*replay.Playback
	game *loggedWorld
}

// A loggedWorld writes down the frames that it is given.
type loggedWorld struct {
	*game.World
	frames *player.FrameLog
	once   bool // leave out the ticks that it has had before
	next   lockstep.Tick
}

func (w *loggedWorld) Step(f *lockstep.Frame) {
	if !w.once || f.Tick >= w.next {
		w.frames.Add(f)
		w.next = f.Tick + 1
	}
	w.World.Step(f)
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
	logged := &loggedWorld{World: world, frames: player.NewFrameLog(frames)}
	return &playback{replay.NewPlayback(reader, logged), logged}, nil
}

// verify plays as fast as it can, and returns io.EOF at the end.
func (p *playback) verify(ctx context.Context) (err error) {
	for err == nil {
		_, err = p.Step()
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

// seek takes the end of the replay for a failure.
func (p *playback) seek(tick lockstep.Tick) error {
	err := p.Seek(tick)
	if errors.Is(err, io.EOF) && !errors.Is(err, lockstep.ErrDesync) {
		return fmt.Errorf("--seek %d is past the end: the replay has %s", tick, count(int(p.Tick()), "tick"))
	}
	return err
}
