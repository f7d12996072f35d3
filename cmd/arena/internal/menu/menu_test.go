package menu

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/relay"
)

// press types the text, in which arrows, a backspace and a newline stand for those keys.
func press(m *Menu, text string) (choices []Choice) {
	keys := map[rune]tcell.Key{'↑': tcell.KeyUp, '↓': tcell.KeyDown, '←': tcell.KeyLeft, '→': tcell.KeyRight, '\b': tcell.KeyBackspace, '\n': tcell.KeyEnter}
	for _, r := range text {
		event := tcell.NewEventKey(tcell.KeyRune, r, 0)
		if key, named := keys[r]; named {
			event = tcell.NewEventKey(key, 0, 0)
		}
		if choice, made := m.Press(event); made {
			choices = append(choices, choice)
		}
	}
	return choices
}

func TestKeysLeadToChoices(t *testing.T) {
	for keys, want := range map[string][]Choice{
		"\n":             {{Action: Quick}},
		"↓↓\n":           {{Action: CreateListed}},
		"Q":              {{Action: Quit}},
		"↓↓↓ \n":         nil,
		"↓↓↓\bqbé\b-2\n": {{Join, "qb-2"}},
		"↓↓↓" + strings.Repeat("é", 99) + "\n": {{Join, strings.Repeat("é", 64)}},
		"↑\n↑\n": {{Watch, "full"}, {Join, "den"}},
	} {
		m := New(2)
		m.SetRooms([]relay.ListedRoom{{Name: "den", Free: 1}, {Name: "full"}}, nil)
		assert.Equal(t, want, press(m, keys), keys)
	}
}

func TestTheNumberOfPlayersStaysInRange(t *testing.T) {
	m := New(2)
	press(m, "←←←→")
	assert.Equal(t, 2, m.Players)
	press(m, strings.Repeat("→", 99))
	assert.Equal(t, 64, m.Players)
}

func TestTheSelectionStaysWithItsRoom(t *testing.T) {
	m := New(2)
	m.SetRooms([]relay.ListedRoom{{Name: "den", Free: 1}}, nil)
	press(m, "↑")
	m.SetRooms([]relay.ListedRoom{{Name: "attic", Free: 1}, {Name: "den", Free: 1}}, nil)
	assert.Equal(t, []Choice{{Join, "den"}}, press(m, "\n"))

	m.SetRooms(nil, relay.ErrStoreDown)
	assert.Contains(t, fmt.Sprint(m.Page()), "The server is having trouble.")
}
