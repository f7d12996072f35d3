package fields

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func lines[T any](a, b T, ignore ...string) (all []string) {
	for _, d := range Compare("g", a, b, ignore) {
		all = append(all, fmt.Sprintf("%s: %s | %s +%d", d.Path, d.A, d.B, d.More))
	}
	return all
}

type node struct {
	value int
	next  *node
	peers []*node
}

// An odd value holds all that cannot be compared with ==, or does not equal itself.
type odd struct {
	nan    float64
	wave   complex64
	byNaN  map[float64]int
	byNode map[*node]int
	hook   func() int
	queue  chan int
	lock   *sync.Mutex
	itself any
	loop   []any
	ring   map[int]any
	none   *struct{}
	text   string
	empty  []int
}

func newOdd() *odd {
	o := &odd{
		nan: math.NaN(), byNaN: map[float64]int{math.NaN(): 1}, byNode: map[*node]int{{value: 1}: 1, {value: 2}: 2},
		queue: make(chan int, 1), lock: new(sync.Mutex), loop: make([]any, 1), ring: map[int]any{}, none: new(struct{}),
		text: strings.Repeat("é", 1000),
	}
	o.hook = o.size
	o.itself, o.loop[0], o.ring[0] = o, o.loop, o.ring
	return o
}

func (o *odd) size() int { return len(o.text) }

// Equal must not be trusted.
func (*odd) Equal(*odd) bool { return true }

func TestOddValuesDifferOnlyIfTheyDo(t *testing.T) {
	alike := newOdd()
	alike.empty = []int{}
	require.Empty(t, lines(newOdd(), alike))

	tail := "…" + strings.Repeat("é", 30)
	for want, change := range map[string]func(*odd){
		"g.nan: NaN | 1 +0": func(o *odd) { o.nan = 1 },
		"g.nan: NaN(0x7ff8000000000001) | NaN(0xfff8000000000001) +0": func(o *odd) { o.nan = math.Copysign(o.nan, -1) },
		"g.wave: (0+0i) | (0+1i) +0":                                  func(o *odd) { o.wave = 1i },
		"g.byNaN[NaN]: absent | 5 +0":                                 func(o *odd) { o.byNaN[math.NaN()] = 5 },
		"g.byNode[&{3 nil []}]: absent | 0 +0":                        func(o *odd) { o.byNode[&node{value: 3}] = 0 },
		"g.hook: fields.(*odd).size | nil +0":                         func(o *odd) { o.hook = nil },
		"g.queue: a channel that holds 0 | a channel that holds 1 +0": func(o *odd) { o.queue <- 1 },
		"g.none: &{} | nil +0":                                        func(o *odd) { o.none = nil },
		"g.ring[1]: absent | int(2) +0":                               func(o *odd) { o.ring[1] = 2 },
		"g.text: " + tail + `" | ` + tail + `\n" +0`:                  func(o *odd) { o.text += "\n" },
	} {
		changed := newOdd()
		change(changed)
		assert.Equal(t, []string{want}, lines(newOdd(), changed))
	}
}

func TestNegativeZeroIsNotZero(t *testing.T) {
	assert.Equal(t, []string{"g: 0 | -0 +0"}, lines(0, math.Copysign(0, -1)))
}

func TestAGraphInWhichAllKnowAllIsWalkedOnce(t *testing.T) {
	graph := func() []*node {
		nodes := make([]*node, 200)
		for i := range nodes {
			nodes[i] = new(node)
		}
		for _, n := range nodes {
			n.peers = append(n.peers, nodes...)
		}
		return nodes
	}
	a, b := graph(), graph()
	b[150].value = 1
	b[7].peers[9] = b[8]
	assert.Equal(t, []string{"g[150].value: 0 | 1 +0", "g[7].peers[9]: a pointer to g[9] | a pointer to g[8] +0"}, lines(a, b))
}

func TestASetOfUnitsIsComparedByWhichUnitsItHolds(t *testing.T) {
	type army struct {
		units    []*node
		selected map[*node]bool
		reserve  map[*node]bool // and nowhere else
	}
	newArmy := func() *army {
		units := []*node{{}, {}, {}}
		return &army{units, map[*node]bool{units[0]: true, units[1]: true}, map[*node]bool{{}: true}}
	}
	for want, change := range map[string]func(*army){
		"g.units[1].value: 0 | 7 +0":                func(a *army) { a.units[1].value = 7 },
		"g.selected[&g.units[1]]: true | absent +0": func(a *army) { delete(a.selected, a.units[1]) },
		"g.reserve[a key].value: 0 | 7 +0":          func(a *army) { a.reserve = map[*node]bool{{value: 7}: true} },
		"g.selected[a key]: a pointer to g.units[1] | a pointer to g.units[2] +0": func(a *army) {
			a.selected = map[*node]bool{a.units[0]: true, a.units[2]: true}
		},
		"g.selected[a key]: a pointer to g.units[1] | a pointer to an object of its own +0": func(a *army) {
			a.units[1] = new(node) // as a Load that forgets the set
		},
	} {
		changed := newArmy()
		change(changed)
		assert.Equal(t, []string{want}, lines(newArmy(), changed))
	}
}

func TestSharedContainersAreComparedByWhatTheyHold(t *testing.T) {
	type world struct {
		scores sync.Map
		level  atomic.Pointer[node]
		Unset  atomic.Pointer[node]
	}
	newWorld := func(value int) *world {
		w := new(world)
		w.scores.Store("red", value)
		w.level.Store(&node{value: value})
		return w
	}
	assert.Empty(t, lines(newWorld(1), newWorld(1)))
	assert.Equal(t, []string{`g.scores[string("red")]: 1 | 2 +0`, "g.level.value: 1 | 2 +0"}, lines(newWorld(1), newWorld(2)))
}

func TestALongListGivesOneShortLine(t *testing.T) {
	list := func(value int) (head *node) {
		for i := range 10_000 {
			head = &node{next: head}
			if i < 5000 {
				head.value = value
			}
		}
		return head
	}
	found := Compare("g", list(0), list(1), nil)
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Path, ".next.(4986 more).next")
	assert.Equal(t, 4999, found[0].More)
}

func TestALargeDifferenceHidesNoSmallOne(t *testing.T) {
	type console struct {
		screen [1 << 18]byte
		units  [3]struct{ route, index int }
	}
	a, b := new(console), new(console)
	for i := 10; i < len(b.screen); i++ {
		b.screen[i] = 1
	}
	b.units[1].route = 4
	b.units[2].index = 3
	screen, route, index := "g.screen[10]: 0 | 1 +262133", "g.units[1].route: 0 | 4 +0", "g.units[2].index: 0 | 3 +0"
	assert.Equal(t, []string{screen, route, index}, lines(a, b))
	assert.Equal(t, []string{index}, lines(a, b, "g.screen", "units.route", "dex"))
}
