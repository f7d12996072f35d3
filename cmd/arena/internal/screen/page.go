package screen

import (
	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// A Page is a screen of text, such as a menu.
type Page struct {
	Title string
	Lines []Line
	Help  string
}

// A Line is one line of a [Page].
type Line struct {
	Text string
	Look Look
}

// A Look is how a [Line] stands out.
type Look uint8

// The looks.
const (
	Plain Look = iota
	Faint
	Strong
	Alarm
	Selected // kept in view on a page that is too long
)

var styles = [...]tcell.Style{
	Faint:    tcell.StyleDefault.Dim(true),
	Strong:   tcell.StyleDefault.Bold(true),
	Alarm:    tcell.StyleDefault.Foreground(tcell.ColorRed).Bold(true),
	Selected: tcell.StyleDefault.Reverse(true),
}

// pageWidth is the column that pages are laid out in, in the middle of the terminal.
const pageWidth = 72

// DrawPage shows a page, at whatever size the terminal now has.
func (s *Screen) DrawPage(page Page) {
	s.term.Clear()
	width, height := s.term.Size()
	const top = 2
	rows, skip := max(height-top-2, 1), 0
	for i, line := range page.Lines {
		if line.Look == Selected {
			skip = max(i+1-rows, 0)
		}
	}
	for i, line := range page.Lines[skip:min(skip+rows, len(page.Lines))] {
		s.term.PutStrStyled(max(width-pageWidth, 0)/2, top+i, cli.Printable(line.Text), styles[line.Look])
	}
	s.centre(0, page.Title, styles[Faint])
	s.centre(height-1, page.Help, styles[Faint])
	s.term.Show()
}
