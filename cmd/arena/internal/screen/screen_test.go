package screen

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
)

func simulated(t *testing.T, quit func()) (*Screen, tcell.SimulationScreen) {
	term := tcell.NewSimulationScreen("")
	s, err := open(term, quit, playKeys(quit, nil))
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s, term
}

func scene() Scene {
	w, rest := game.New(2, 1), make([]byte, game.InputSize)
	w.Advance([][]byte{rest, rest})
	w.Score = [2]uint32{3, 1}
	return Scene{Title: "friday \x1b[2J", World: w, Readout: strings.Fields("heading a b c d e f g h")}
}

func TestASceneShowsTheScoreTheBodiesAndTheReadout(t *testing.T) {
	s, term := simulated(t, func() {})
	s.Draw(scene())
	var text strings.Builder
	columns := map[tcell.Color]int{}
	cells, width, _ := term.GetContents()
	for i, cell := range cells {
		text.WriteString(string(cell.Runes))
		ink, paper, _ := cell.Style.Decompose()
		columns[ink], columns[paper] = i%width, i%width
	}
	assert.Contains(t, text.String(), "BLUE 3 : 1 ORANGE")
	assert.Contains(t, text.String(), "and 4 more")
	assert.NotContains(t, text.String(), "\x1b")
	blue, _ := kit(game.Blue)
	orange, _ := kit(game.Orange)
	assert.IsIncreasing(t, []int{0, columns[blue], columns[white], columns[orange]})
}

func TestAnyTerminalSizeWillDo(t *testing.T) {
	s, term := simulated(t, func() {})
	for _, width := range []int{0, 1, 7, 300} {
		for _, height := range []int{0, 1, 5, 9, 90} {
			term.SetSize(width, height)
			assert.NotPanics(t, func() { s.Draw(scene()) }, "%dx%d", width, height)
			assert.NotPanics(t, func() { s.DrawPage(longPage()) }, "%dx%d", width, height)
		}
	}
}

func longPage() Page {
	return Page{Lines: append(slices.Repeat([]Line{{Text: "passed"}}, 60), Line{Text: "chosen \x1b[2J", Look: Selected})}
}

func TestALongPageKeepsItsSelectionInView(t *testing.T) {
	s, term := simulated(t, func() {})
	s.DrawPage(longPage())
	var text strings.Builder
	cells, _, _ := term.GetContents()
	for _, cell := range cells {
		text.WriteString(string(cell.Runes))
	}
	assert.Contains(t, text.String(), `chosen \x1b[2J`)
}

func TestACellHasItsWidthInAnyScript(t *testing.T) {
	for text, want := range map[string]string{"ann": "ann  ", "annabel": "anna…", "花子さん": "花子…", "a花子さ": "a花… ", "e\u0301": "e\u0301    "} {
		assert.Equal(t, want, Cell(text, 5))
	}
}

func TestCtrlCQuits(t *testing.T) {
	quit := make(chan struct{})
	_, term := simulated(t, func() { close(quit) })
	term.InjectKey(tcell.KeyCtrlC, 0, tcell.ModCtrl)
	select {
	case <-quit:
	case <-time.After(time.Minute):
		t.Fatal("no quit")
	}
}

func TestDirectionsLatchAndButtonsLapse(t *testing.T) {
	var k Keyboard
	now := time.Now()
	after := func(d time.Duration, key tcell.Key, r rune) game.Pad {
		now = now.Add(d)
		k.press(now, tcell.NewEventKey(key, r, 0))
		return k.Pad(now)
	}
	const full = game.FullTilt
	assert.Equal(t, game.Stick{Y: full}, after(0, tcell.KeyUp, 0).Move)
	assert.Equal(t, game.Stick{X: full, Y: full}, after(20*time.Millisecond, tcell.KeyRune, 'D').Move, "a chord")
	assert.Equal(t, game.Stick{X: full, Y: full}, after(500*time.Millisecond, tcell.KeyRune, 'd').Move, "its repeat")
	assert.Equal(t, game.Stick{Y: -full}, after(time.Second, tcell.KeyDown, 0).Move)
	assert.Equal(t, game.Kick, after(time.Second, tcell.KeyRune, ' ').Buttons)
	assert.Equal(t, game.Pad{Move: game.Stick{Y: -full}}, k.Pad(now.Add(time.Second)))
}
