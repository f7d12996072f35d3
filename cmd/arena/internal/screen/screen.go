// Package screen shows a match in a terminal, and reads the keyboard.
package screen

import (
	"fmt"
	"image"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

// Scene is one picture. It must not change while it is drawn.
type Scene struct {
	Title   string
	World   *game.World // nil before the match is set up
	Seat    int         // whose craft to mark, or -1
	Sprites []Sprite    // drawn over the world
	Notice  string      // shown across the pitch
	Readout []string    // a heading and then rows, in a fixed-width font
	Help    string
}

// Sprite is a character at a point of the pitch.
type Sprite struct {
	At    fixed.Vec
	Glyph string
	Ink   tcell.Color
}

// Screen is a terminal that has been taken over. It is not safe for concurrent use.
type Screen struct {
	term tcell.Screen
	done chan struct{}
}

// Open takes over the terminal until [Screen.Close]. It calls quit when the
// user presses Q, Escape or Ctrl-C, and passes other keys to keyboard, if any.
func Open(quit func(), keyboard *Keyboard) (*Screen, error) {
	return OpenForKeys(quit, playKeys(quit, keyboard))
}

func playKeys(quit func(), keyboard *Keyboard) func(*tcell.EventKey) {
	return func(event *tcell.EventKey) {
		if key := event.Key(); key == tcell.KeyCtrlC || key == tcell.KeyEscape || letter(event) == 'q' {
			quit()
		} else if keyboard != nil {
			keyboard.press(time.Now(), event)
		}
	}
}

// OpenForKeys is [Open] for a caller that takes every key itself. It calls quit only
// if the terminal goes away.
func OpenForKeys(quit func(), press func(*tcell.EventKey)) (*Screen, error) {
	term, err := tcell.NewScreen()
	if err != nil {
		return nil, fmt.Errorf("opening the terminal: %w", err)
	}
	return open(term, quit, press)
}

func open(term tcell.Screen, quit func(), press func(*tcell.EventKey)) (*Screen, error) {
	if err := term.Init(); err != nil {
		return nil, fmt.Errorf("opening the terminal: %w", err)
	}
	s := &Screen{term: term, done: make(chan struct{})}
	go s.listen(quit, press)
	return s, nil
}

func (s *Screen) listen(quit func(), press func(*tcell.EventKey)) {
	defer close(s.done)
	for {
		switch event := s.term.PollEvent().(type) {
		case nil:
			return
		case *tcell.EventError: // the terminal has gone
			quit()
		case *tcell.EventKey:
			press(event)
		}
	}
}

// Close restores the terminal.
func (s *Screen) Close() {
	s.term.Fini()
	<-s.done
}

// Draw shows a scene, at whatever size the terminal now has.
func (s *Screen) Draw(scene Scene) {
	s.term.Clear()
	width, height := s.term.Size()
	faint := tcell.StyleDefault.Dim(true)

	readout := fit(scene.Readout, max(height/4, 2))
	below := height - 1 - len(readout)
	if w := scene.World; w != nil {
		drawPitch(s.term, image.Rectangle{image.Pt(0, 2), image.Pt(width, below)}, w, scene.Seat, scene.Sprites)
		s.drawScore(w, scene.Seat)
	}
	s.centre(0, scene.Title, faint)
	if scene.Notice != "" {
		s.centre((below+2)/2, "  "+scene.Notice+"  ", tcell.StyleDefault.Reverse(true))
	} else if w := scene.World; w != nil && w.Celebrating > 0 {
		bright, _ := kit(w.Scorer)
		s.centre((below+2)/3, "  GOAL for "+w.Scorer.String()+"!  ", tcell.StyleDefault.Foreground(bright).Reverse(true).Bold(true))
	}
	for i, row := range readout {
		s.term.PutStrStyled(max(width-len(readout[0]), 0)/2, below+i, row, tcell.StyleDefault.Dim(i == 0))
	}
	s.centre(height-1, scene.Help, faint)
	s.term.Show()
}

func (s *Screen) drawScore(w *game.World, seat int) {
	width, _ := s.term.Size()
	blue, _ := kit(game.Blue)
	orange, _ := kit(game.Orange)
	bold := tcell.StyleDefault.Bold(true)
	left := fmt.Sprintf("BLUE %d", w.Score[game.Blue])
	s.term.PutStrStyled(width/2-1-len(left), 1, left, bold.Foreground(blue))
	s.term.PutStr(width/2, 1, ":")
	s.term.PutStrStyled(width/2+2, 1, fmt.Sprintf("%d ORANGE", w.Score[game.Orange]), bold.Foreground(orange))
	if seat >= 0 {
		const cells = 10
		full := int((w.Crafts[seat].Energy.Clamp(0, fixed.One) * cells).Round().Int())
		bright, _ := kit(game.TeamOf(seat))
		s.term.PutStrStyled(width/2+16, 1, "boost "+strings.Repeat("█", full)+strings.Repeat("░", cells-full), tcell.StyleDefault.Foreground(bright))
	}
}

func (s *Screen) centre(y int, text string, style tcell.Style) {
	width, _ := s.term.Size()
	text = cli.Printable(text)
	s.term.PutStrStyled(max(width-len([]rune(text)), 0)/2, y, text, style)
}

// fit cuts rows down to at most limit, and says how many it left out.
func fit(rows []string, limit int) []string {
	if len(rows) <= limit {
		return rows
	}
	return append(rows[:limit-1:limit-1], fmt.Sprintf("and %d more", len(rows)-limit+1))
}
