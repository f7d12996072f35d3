package screen

import (
	"sync"
	"time"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
)

// KeyHelp lists the keys that a [Keyboard] knows.
const KeyHelp = "arrows or WASD steer   space kick   E boost   X stop   Q quit"

// A terminal reports presses but not releases, and repeats only the last key.
// So a direction stays on until another replaces it, and a button stays down
// for a moment.
const (
	chordTime = 120 * time.Millisecond // directions pressed this close together make a diagonal
	kickTime  = 250 * time.Millisecond
	boostTime = 500 * time.Millisecond
	brakeTime = 300 * time.Millisecond
)

// Keyboard turns key presses into a pad. It is safe for concurrent use.
type Keyboard struct {
	// OnKey, if set before the first press, is given every key's lower-case letter.
	OnKey func(letter rune)

	mu                 sync.Mutex
	move               game.Stick
	steered            time.Time
	kick, boost, brake time.Time // when each is released
}

// Pad returns the controls as they stand.
func (k *Keyboard) Pad(now time.Time) game.Pad {
	k.mu.Lock()
	defer k.mu.Unlock()
	held := func(until time.Time, b game.Buttons) game.Buttons {
		if now.Before(until) {
			return b
		}
		return 0
	}
	return game.Pad{Move: k.move, Buttons: held(k.kick, game.Kick) | held(k.boost, game.Boost) | held(k.brake, game.Brake)}
}

func (k *Keyboard) press(now time.Time, event *tcell.EventKey) {
	if k.OnKey != nil {
		k.OnKey(letter(event))
	}
	k.Press(now, letter(event))
}

// Press takes a key by its lower-case letter.
func (k *Keyboard) Press(now time.Time, letter rune) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch letter {
	case 'w':
		k.steer(now, &k.move.Y, game.FullTilt, &k.move.X)
	case 's':
		k.steer(now, &k.move.Y, -game.FullTilt, &k.move.X)
	case 'a':
		k.steer(now, &k.move.X, -game.FullTilt, &k.move.Y)
	case 'd':
		k.steer(now, &k.move.X, game.FullTilt, &k.move.Y)
	case ' ':
		k.kick = now.Add(kickTime)
	case 'e':
		k.boost = now.Add(boostTime)
	case 'x':
		k.move, k.brake = game.Stick{}, now.Add(brakeTime)
	}
}

func (k *Keyboard) steer(now time.Time, axis *int8, tilt int8, other *int8) {
	// A repeat of half a diagonal keeps the diagonal; a fresh press goes straight.
	const repeatDelay = 700 * time.Millisecond
	since := now.Sub(k.steered)
	if repeat := *axis == tilt && since < repeatDelay; !repeat && since > chordTime {
		*other = 0
	}
	*axis, k.steered = tilt, now
}

// letter returns a key's lower-case letter, reading the arrows as WASD.
func letter(event *tcell.EventKey) rune {
	if event.Key() == tcell.KeyRune {
		return unicode.ToLower(event.Rune())
	}
	return map[tcell.Key]rune{tcell.KeyUp: 'w', tcell.KeyLeft: 'a', tcell.KeyDown: 's', tcell.KeyRight: 'd'}[event.Key()]
}
