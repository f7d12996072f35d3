// Package menu is the first screen of arena: it turns keys into a way to find a match.
// It does no I/O.
package menu

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/relay"
)

// An Action is what the player wants.
type Action uint8

// The actions. Those up to Quit are the menu's fixed rows, in order.
const (
	Quick Action = iota
	Create
	CreateListed
	Join // Choice.Room
	Offline
	Quit
	Watch // Choice.Room, which has no seat free
)

var labels = [...]string{
	Quick:        "Quick match",
	Create:       "Open a private room, and get its code",
	CreateListed: "Open a listed room",
	Join:         "Join by code or name: ",
	Offline:      "Play offline",
	Quit:         "Quit",
}

// maxTyped is the most bytes in a room's name.
const maxTyped = 128

// A Choice is the menu's outcome.
type Choice struct {
	Action Action
	Room   string
}

// A Menu is not safe for concurrent use.
type Menu struct {
	Players int    // the seats of a room that it opens or matches
	Trouble string // why the last choice failed; a key clears it

	rooms     []relay.ListedRoom
	listState string // shown in place of no rooms
	row       int    // the fixed rows, and then the rooms
	typed     []rune
}

// New returns a menu whose list of rooms is yet to come.
func New(players int) *Menu { return &Menu{Players: players, listState: "Looking…"} }

// SetRooms shows the answer to a request for the list. The selection stays with its room.
func (m *Menu) SetRooms(rooms []relay.ListedRoom, err error) {
	if selected, ok := m.selectedRoom(); ok {
		if i := slices.IndexFunc(rooms, func(r relay.ListedRoom) bool { return r.Name == selected.Name }); i >= 0 {
			m.row = len(labels) + i
		}
	}
	m.rooms = rooms
	m.row = min(m.row, m.rows()-1)
	m.listState = "Nobody has listed a room."
	if err != nil {
		m.listState = relay.Explain(err)
	}
}

func (m *Menu) rows() int { return len(labels) + len(m.rooms) }

func (m *Menu) selectedRoom() (relay.ListedRoom, bool) {
	if m.row < len(labels) {
		return relay.ListedRoom{}, false
	}
	return m.rooms[m.row-len(labels)], true
}

// Press takes a key, and returns the choice if that makes one.
func (m *Menu) Press(key *tcell.EventKey) (_ Choice, made bool) {
	m.Trouble = ""
	typing := m.row == int(Join)
	switch key.Key() {
	case tcell.KeyEscape, tcell.KeyCtrlC:
		return Choice{Action: Quit}, true
	case tcell.KeyEnter:
		return m.choose()
	case tcell.KeyUp, tcell.KeyBacktab:
		m.row = (m.row + m.rows() - 1) % m.rows()
	case tcell.KeyDown, tcell.KeyTab:
		m.row = (m.row + 1) % m.rows()
	case tcell.KeyLeft:
		m.Players = max(m.Players-1, 1)
	case tcell.KeyRight:
		m.Players = min(m.Players+1, game.MaxSeats)
	case tcell.KeyBackspace, tcell.KeyBackspace2:
		if typing && len(m.typed) > 0 {
			m.typed = m.typed[:len(m.typed)-1]
		}
	case tcell.KeyRune:
		if !typing {
			return Choice{Action: Quit}, unicode.ToLower(key.Rune()) == 'q'
		}
		if len(string(m.typed))+utf8.RuneLen(key.Rune()) <= maxTyped {
			m.typed = append(m.typed, key.Rune())
		}
	}
	return Choice{}, false
}

func (m *Menu) choose() (_ Choice, made bool) {
	room, isRoom := m.selectedRoom()
	switch {
	case isRoom && room.Free == 0:
		return Choice{Watch, room.Name}, true
	case isRoom:
		return Choice{Join, room.Name}, true
	case m.row != int(Join):
		return Choice{Action: Action(m.row)}, true
	case strings.TrimSpace(string(m.typed)) == "":
		m.Trouble = "Type the room's code first."
		return Choice{}, false
	}
	return Choice{Join, string(m.typed)}, true
}

// Page returns the menu as it stands.
func (m *Menu) Page() screen.Page {
	page := screen.Page{Title: "arena", Help: "↑ ↓ choose   ← → players   Enter go   Esc quit"}
	add := func(look screen.Look, text string) {
		page.Lines = append(page.Lines, screen.Line{Text: text, Look: look})
	}
	addRow := func(row int, text string) {
		if row == m.row {
			add(screen.Selected, "> "+text+" ")
		} else {
			add(screen.Plain, "  "+text)
		}
	}

	add(screen.Strong, fmt.Sprintf("  Players: %d", m.Players))
	add(screen.Plain, "")
	for row, label := range labels {
		if row == int(Join) {
			label += string(m.typed) + "_"
		}
		addRow(row, label)
	}
	add(screen.Plain, "")
	add(screen.Alarm, m.Trouble)
	add(screen.Strong, "  Listed rooms")
	if len(m.rooms) == 0 {
		add(screen.Faint, "  "+m.listState)
	}
	for i, r := range m.rooms {
		seats := fmt.Sprintf("%d of %d seats free", r.Free, r.Rules.Seats)
		if r.Free == 0 {
			seats = "watch"
		}
		addRow(len(labels)+i, fmt.Sprintf("%s %s %-8v %s", screen.Cell(r.Name, 20), screen.Cell(r.Values[HostValue], 16), r.Phase, seats))
	}
	return page
}

// HostValue is the value of a listed room that names whoever opened it.
const HostValue = "host"
