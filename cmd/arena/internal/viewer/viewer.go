// Package viewer moves through a replay by the clock and by keys. It uses no terminal.
package viewer

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

// KeyHelp lists the keys that a [Viewer] knows.
const KeyHelp = "space pause   ← → 5 s   , . one tick   ↑ ↓ speed   0-9 jump   Q quit"

const (
	scrubTicks       = 5 * game.TickRate
	slowest, fastest = 0.125, 32
	barCells         = 30
)

type state uint8

const (
	// unattended plays, and is over at the end, since nobody has pressed a key.
	unattended state = iota
	// playing stays at the end, so that the user can go back.
	playing
	paused
	// over has reached the end unattended, or a checksum that differs.
	over
)

// A Viewer is not safe for concurrent use.
type Viewer struct {
	playback *replay.Playback
	length   lockstep.Tick // zero if it is not known
	state    state
	speed    float64
	owed     float64 // ticks
	stopped  error   // why the playback cannot go on from here, or nil
	refusal  string  // why the last key did nothing
}

// New starts to play at the match's own pace.
func New(p *replay.Playback, length lockstep.Tick) *Viewer {
	return &Viewer{playback: p, length: length, speed: 1}
}

// Pass plays the ticks that fall into so much time.
func (v *Viewer) Pass(elapsed time.Duration) {
	if v.state == paused {
		return
	}
	for v.owed += elapsed.Seconds() * game.TickRate * v.speed; v.owed >= 1; v.owed-- {
		v.step()
	}
}

// Press takes a key's lower-case letter, with the arrows as WASD.
func (v *Viewer) Press(key rune) {
	if v.state == unattended {
		v.state = playing
	}
	v.refusal = ""
	now := v.playback.Tick()
	switch {
	case key == ' ' && v.state == paused:
		v.state = playing
	case key == ' ':
		v.state = paused
	case key == '.':
		v.state = paused
		v.step()
	case key == ',':
		v.state = paused
		v.seek(now - 1)
	case key == 'a':
		v.seek(now - scrubTicks)
	case key == 'd':
		v.seek(now + scrubTicks)
	case key == 'w':
		v.speed = min(v.speed*2, fastest)
	case key == 's':
		v.speed = max(v.speed/2, slowest)
	case key >= '0' && key <= '9':
		v.seek(v.length * lockstep.Tick(key-'0') / 10)
	}
}

func (v *Viewer) step() {
	if v.stopped == nil {
		_, err := v.playback.Step()
		v.arrive(err)
	}
}

func (v *Viewer) seek(tick lockstep.Tick) {
	err := v.playback.Seek(max(tick, 0))
	switch {
	case errors.Is(err, replay.ErrNoRewind):
		v.refusal = "a replay in a pipe cannot go back"
	case errors.Is(err, replay.ErrNoState) && !errors.Is(err, lockstep.ErrDesync):
		v.refusal = "the recording lacks that part"
		v.arrive(nil)
	default:
		v.arrive(err)
	}
}

func (v *Viewer) arrive(err error) {
	v.stopped = err
	if errors.Is(err, lockstep.ErrDesync) || err != nil && v.state == unattended {
		v.state = over
	}
}

// Over reports whether there is no more to show.
func (v *Viewer) Over() bool { return v.state == over }

// Err returns the playback's error at the present tick: io.EOF at the end, and nil before.
func (v *Viewer) Err() error { return v.stopped }

// Notice says why nothing moves, unless the user has paused.
func (v *Viewer) Notice() string {
	switch {
	case v.refusal != "":
		return v.refusal
	case errors.Is(v.stopped, io.EOF):
		return "the end"
	case v.stopped != nil:
		return v.stopped.Error()
	}
	return ""
}

// Readout returns a line with the time, the tick and the speed.
func (v *Viewer) Readout() []string {
	tick := v.playback.Tick()
	line := clock(tick)
	if v.length > 0 {
		done := int(min(tick*barCells/v.length, barCells))
		line += fmt.Sprintf(" [%s%s] %s", strings.Repeat("=", done), strings.Repeat("-", barCells-done), clock(v.length))
	}
	pace := fmt.Sprintf("%gx", v.speed)
	if v.state == paused {
		pace += ", paused"
	}
	return []string{fmt.Sprintf("%s   tick %-7d %-14s", line, tick, pace)}
}

func clock(tick lockstep.Tick) string {
	seconds := tick / game.TickRate
	return fmt.Sprintf("%2d:%02d", seconds/60, seconds%60)
}
