package locksteptest_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/locksteptest"
	"github.com/stepwire/stepwire/lockstep/snapshot"
)

// A siege is a sound game, until one of its bugs is switched on. Its state is nested
// and unexported, with cycles, a map, an interface and a function.
type siege struct {
	bug     string
	console *console
	army    army
	stock   map[string]int
	terrain [1 << 15]uint8
	weather weather
	phase   func(*siege)
	score   int64

	drawn int // a harmless count of steps
}

type console struct {
	pads  [2]pad
	dice  fixed.Rand
	owner *siege
}

type pad struct{ index uint8 }

type army struct {
	units  []unit
	target *unit
}

type unit struct {
	health, cooldown int
	home             *army
}

type weather interface{ wind() int64 }

type calm struct{}

type storm struct{ force float64 }

func (calm) wind() int64     { return 0 }
func (s *storm) wind() int64 { return int64(s.force * 1e12) }

func (s *siege) attack() { s.score += 3 }
func (s *siege) rest()   { s.score-- }

func newSiege(bug string) *siege {
	s := &siege{bug: bug, stock: map[string]int{}, weather: calm{}, phase: (*siege).rest}
	s.console = &console{owner: s}
	s.army.units = slices.Repeat([]unit{{health: 100, home: &s.army}}, 5)
	s.army.target = &s.army.units[0]
	return s
}

var goods = []string{"wood", "stone", "gold"}

var stepsOfAllCopies int

func (s *siege) Step(f *lockstep.Frame) {
	s.drawn++
	a, b := int(f.Inputs[0].Data[0]), int(f.Inputs[1].Data[0])
	s.console.pads[1].index += uint8(b)
	s.score += int64(s.console.pads[1].index) + int64(s.console.dice.IntN(9))
	s.army.target.health--
	if a%4 == 0 {
		s.army.target = &s.army.units[b%len(s.army.units)]
	}
	if u := &s.army.units[3]; u.cooldown == 0 {
		u.cooldown = 1 + a%5
		s.score += int64(u.health)
	}
	s.army.units[3].cooldown--
	s.stock[goods[a%3]]++
	s.score += int64(len(s.stock))
	if b%8 == 0 {
		delete(s.stock, goods[b%3])
	}
	s.terrain[a%4*9000]++
	s.score += int64(s.terrain[b%4*9000]) + s.weather.wind()%7
	if a%5 == 0 {
		s.weather = &storm{force: float64(b) / 7}
	}
	s.phase(s)
	if b%4 == 1 {
		s.phase = [...]func(*siege){(*siege).rest, (*siege).attack}[a%2]
	}
	switch {
	case s.bug == "a global" && f.Tick == 40:
		stepsOfAllCopies++
		s.army.units[2].health += stepsOfAllCopies
	case s.bug == "timing" && f.Timing.Rollback:
		s.stock["sounds"] = 1
	}
}

type savedSiege struct {
	Index     uint8
	Dice      fixed.Rand
	Health    []int
	Cooldown  int
	Target    int
	Goods     []string
	Amounts   []int
	Terrain   [4]uint8
	Storm     *float64
	Attacking bool
	Score     int64
}

func (s *siege) Save(dst []byte) []byte {
	probe := new(siege)
	s.phase(probe)
	v := savedSiege{Cooldown: s.army.units[3].cooldown, Score: s.score, Attacking: probe.score > 0}
	if s.bug != "never saved" {
		v.Index = s.console.pads[1].index
	}
	if s.bug != "the generator" {
		v.Dice = s.console.dice
	}
	for i := range s.army.units {
		v.Health = append(v.Health, s.army.units[i].health)
		if s.army.target == &s.army.units[i] {
			v.Target = i
		}
	}
	v.Goods = slices.Sorted(maps.Keys(s.stock))
	for _, good := range v.Goods {
		v.Amounts = append(v.Amounts, s.stock[good])
	}
	for i := range v.Terrain {
		v.Terrain[i] = s.terrain[i*9000]
	}
	if w, ok := s.weather.(*storm); ok {
		force := w.force
		if s.bug == "a narrowed float" {
			force = float64(float32(force))
		}
		v.Storm = &force
	}
	text, _ := json.Marshal(v)
	return append(dst, text...)
}

func (s *siege) Load(state []byte) error {
	var v savedSiege
	if err := json.Unmarshal(state, &v); err != nil {
		return err
	}
	s.score = v.Score
	if s.bug != "never saved" {
		s.console.pads[1].index = v.Index
	}
	s.console.dice = v.Dice
	for i, health := range v.Health {
		s.army.units[i].health = health
	}
	if s.bug != "never loaded" {
		s.army.units[3].cooldown = v.Cooldown
	}
	s.army.target = &s.army.units[v.Target]
	if s.bug == "a copied pointer" {
		s.army.target = new(s.army.units[v.Target])
	}
	if s.bug != "a map that is not cleared" {
		clear(s.stock)
	}
	for i, good := range v.Goods {
		s.stock[good] = v.Amounts[i]
	}
	for i, height := range v.Terrain {
		if i < 3 || s.bug != "the end of an array" {
			s.terrain[i*9000] = height
		}
	}
	if v.Storm != nil {
		s.weather = &storm{*v.Storm}
	} else if s.bug != "an interface that is not reset" {
		s.weather = calm{}
	}
	if s.bug != "a function" {
		s.phase = map[bool]func(*siege){false: (*siege).rest, true: (*siege).attack}[v.Attacking]
	}
	if s.bug == "a slice that grows" {
		s.army.units = append(s.army.units, unit{})
		s.army.target = &s.army.units[v.Target]
	}
	return nil
}

func optionsFor(newGame func() lockstep.Stepper) locksteptest.Options {
	return locksteptest.Options{
		Rules: lockstep.Rules{Seats: 2, InputSize: 1}, Ticks: 100,
		NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return newGame(), nil },
	}
}

func faultOf(t *testing.T, opts locksteptest.Options) (fault *locksteptest.FaultError) {
	t.Helper()
	require.ErrorAs(t, locksteptest.Check(opts), &fault)
	return fault
}

func TestEachPlantedBugIsNamedByItsFieldAndNoOther(t *testing.T) {
	require.NoError(t, locksteptest.Check(optionsFor(func() lockstep.Stepper { return newSiege("") })), "a harmless field is no fault")
	for bug, want := range map[string]string{
		"never saved":                    `siege\.console\.pads\[1\]\.index: \d+, and \d+ after Load`,
		"never loaded":                   `siege\.army\.units\[3\]\.cooldown: \d, and \d after Load`,
		"the generator":                  `siege\.console\.dice: \d+, and 0 after Load`,
		"a copied pointer":               `siege\.army\.target: a pointer to siege\.army\.units\[0\], and a pointer to an object of its own after Load`,
		"a map that is not cleared":      `siege\.stock\["\w+"\]: absent, and \d+ after Load`,
		"the end of an array":            `siege\.terrain\[27000\]: \d+, and \d+ after Load`,
		"a narrowed float":               `siege\.weather\.force: [\d.]+, and [\d.]+ after Load`,
		"an interface that is not reset": `siege\.weather: locksteptest_test\.calm\({}\), and \*locksteptest_test\.storm\(&{[\d.]+}\) after Load`,
		"a function":                     `siege\.phase: \S+\.(rest|attack), and \S+\.(rest|attack) after Load`,
		"a slice that grows":             `len\(siege\.army\.units\): 5, and 7 after Load`,
		"a global":                       `siege\.army\.units\[2\]\.health: \d+, and \d+ in the other copy`,
		"timing":                         `siege\.stock\["sounds"\]: absent, and 1 in the other copy`,
	} {
		t.Run(bug, func(t *testing.T) {
			opts := optionsFor(func() lockstep.Stepper { return newSiege(bug) })
			opts.Ignore = []string{"drawn"}
			fault := faultOf(t, opts)
			assert.Regexp(t, want, fault.Error())
			assert.Len(t, fault.Fields, 1, fault.Error())
		})
	}
}

func TestADesyncInPlayIsExplained(t *testing.T) {
	for bug, want := range map[string]string{
		"never loaded": `siege\.army\.units\[3\]\.cooldown: \d, and \d after Load`,
		"a global":     `siege\.army\.units\[2\]\.health: \d+ for seat \d, and \d+ for seat \d`,
	} {
		opts := optionsFor(func() lockstep.Stepper { return newSiege(bug) })
		opts.Link = "loss20"
		_, err := locksteptest.Play(opts)
		require.ErrorIs(t, err, lockstep.ErrDesync)
		assert.Regexp(t, want, err.Error())
	}
}

func TestACacheIsListedUnlessItIsIgnored(t *testing.T) {
	assert.ErrorContains(t, faultOf(t, optionsFor(func() lockstep.Stepper { return newSiege("never saved") })), "siege.drawn: ")
}

// A quarry is built from the parts of package snapshot.
type quarry struct {
	snapshot.Group

	cells *snapshot.Array[struct{ Depth, Ore uint16 }]
	rest  struct{ Carts [3]struct{ Load int32 } }
	race  Race
	bug   func(*quarry, *lockstep.Frame)
}

func (q *quarry) Step(f *lockstep.Frame) {
	q.cells.Edit(int(f.Inputs[0].Data[0])*100).Depth++
	q.rest.Carts[0].Load++
	q.bug(q, f)
}

func TestPartsAreNamedByTheGamesOwnFields(t *testing.T) {
	for want, bug := range map[string]func(*quarry, *lockstep.Frame){
		"quarry.cells[99999].Ore":   func(q *quarry, f *lockstep.Frame) { q.cells.Edit(99_999).Ore += uint16(rolledBack(f)) },
		"quarry.rest.Carts[2].Load": func(q *quarry, f *lockstep.Frame) { q.rest.Carts[2].Load += rolledBack(f) },
		"quarry.race.speed":         func(q *quarry, f *lockstep.Frame) { q.race.Step(f) },
	} {
		fault := faultOf(t, optionsFor(func() lockstep.Stepper {
			q := &quarry{cells: snapshot.NewArray[struct{ Depth, Ore uint16 }](100_000), bug: bug}
			q.Group = snapshot.Group{q.cells, snapshot.Value(&q.rest), snapshot.Serialized(&q.race)}
			return q
		}))
		require.Len(t, fault.Fields, 1, fault.Error())
		assert.Equal(t, want, fault.Fields[0].Path)
		assert.Zero(t, fault.Fields[0].More)
	}
}

func rolledBack(f *lockstep.Frame) int32 {
	if f.Timing.Rollback {
		return 1
	}
	return 0
}

// ownSlots keeps its slots in a field, and leaves the speed out of them.
type ownSlots struct {
	slots [16]int64
	race  Race
}

func (g *ownSlots) Step(f *lockstep.Frame)       { g.race.Step(f) }
func (g *ownSlots) SaveSlot(slot int)            { g.slots[slot] = g.race.distance }
func (g *ownSlots) LoadSlot(slot int)            { g.race.distance = g.slots[slot] }
func (g *ownSlots) ChecksumSlot(slot int) uint64 { return uint64(g.slots[slot]) }

func TestOldGuessesInAGamesOwnSlotsAreNotListed(t *testing.T) {
	fault := faultOf(t, optionsFor(func() lockstep.Stepper { return new(ownSlots) }))
	require.Len(t, fault.Fields, 1, fault.Error())
	assert.Equal(t, "ownSlots.race.speed", fault.Fields[0].Path)
}

// lazy builds its table on tick 0, which a latecomer never runs.
type lazy struct {
	Race
	table map[int]bool
}

func (g *lazy) Step(f *lockstep.Frame) {
	if f.Tick == 0 {
		g.table = map[int]bool{}
	}
	g.table[1] = true
}

func TestAPanicThatOnlyALatecomerMeetsIsAFault(t *testing.T) {
	fault := faultOf(t, optionsFor(func() lockstep.Stepper { return new(lazy) }))
	assert.ErrorIs(t, fault, locksteptest.ErrUnserializedState)
	assert.ErrorContains(t, fault, "nil map")
	assert.ErrorContains(t, fault, "lazy.table[1]: true, and absent after Load")
}

// captive has a counter in a closure, where no comparison can see it.
type captive struct {
	Race
	next func() int64
}

func (g *captive) Step(*lockstep.Frame) { g.distance += g.next() }

func TestStateOutOfSightIsNotBlamedOnItsSymptom(t *testing.T) {
	fault := faultOf(t, optionsFor(func() lockstep.Stepper {
		var count int64
		return &captive{next: func() int64 { count++; return count }}
	}))
	assert.Regexp(t, `look in closures.*\s+captive.Race.distance: 1, and 3 in the other copy`, fault.Error())
}

// unsorted saves a map in the map's order.
type unsorted struct{ seen map[lockstep.Tick]bool }

func (g *unsorted) Step(f *lockstep.Frame) { g.seen[f.Tick] = true }
func (g *unsorted) Load([]byte) error      { return nil }

func (g *unsorted) Save(dst []byte) []byte {
	out := bytes.NewBuffer(dst)
	_ = gob.NewEncoder(out).Encode(g.seen)
	return out.Bytes()
}

func TestEqualGamesThatSaveDifferentlyAreToldSo(t *testing.T) {
	fault := faultOf(t, optionsFor(func() lockstep.Stepper { return &unsorted{map[lockstep.Tick]bool{}} }))
	assert.ErrorContains(t, fault, "no field differs, but the saved states do, at byte")
}
