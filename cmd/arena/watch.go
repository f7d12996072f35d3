package main

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/arena/internal/viewer"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

// waitingKeys is how many presses may wait while a seek is under way. More are dropped.
const waitingKeys = 64

// watch returns io.EOF at the end, and nil if the user quits before.
func watch(ctx context.Context, p *playback, title string, length lockstep.Tick) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	keys := make(chan rune, waitingKeys)
	term, err := screen.Open(quit, &screen.Keyboard{OnKey: func(key rune) {
		select {
		case keys <- key:
		default:
		}
	}})
	if err != nil {
		return err
	}
	defer term.Close()
	p.game.once = true
	v := viewer.New(p.Playback, length)
	ticker := time.NewTicker(drawInterval)
	defer ticker.Stop()
	for last := time.Now(); !v.Over(); {
		term.Draw(screen.Scene{Title: title, World: p.game.World, Seat: -1, Notice: v.Notice(), Readout: v.Readout(), Help: viewer.KeyHelp})
		select {
		case now := <-ticker.C:
			v.Pass(now.Sub(last))
			last = now
		case key := <-keys:
			v.Press(key)
		case <-ctx.Done():
			return v.Err()
		}
	}
	return v.Err()
}

// lengthOf returns how many ticks a replay has, or zero if it is in a pipe.
func lengthOf(file io.ReaderAt) (length lockstep.Tick) {
	reader, err := replay.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return 0
	}
	for entry, err := reader.Next(); err == nil; entry, err = reader.Next() {
		if entry.Frame != nil {
			length = entry.Frame.Tick + 1
		}
	}
	return length
}
