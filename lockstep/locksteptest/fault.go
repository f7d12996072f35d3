package locksteptest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/locksteptest/internal/fields"
)

// The causes of a [FaultError].
var (
	ErrNondeterministic = errors.New("two copies given the same frames differ: look for map order, the clock, " +
		"global variables, package rand, goroutines or addresses")
	ErrReadsTiming = errors.New("the state depends on Frame.Timing, which differs from player to player: " +
		"use it only for sound and drawing")
	ErrUnsavedState = errors.New("a rollback changes the outcome: a step changes something " +
		"that is not saved, or that loading does not put back")
	ErrUnserializedState = errors.New("a copy that joins late differs: a step reads something " +
		"that is not in the serialised state")
)

// FaultError is a way in which a game would split a match.
type FaultError struct {
	Cause error         // one of this package's errors
	Tick  lockstep.Tick // the first after which the states or the events differ

	// The serialised states after Tick, if the game can serialise: of a copy
	// that simply ran forward, and of the copy that differed.
	Want, Got []byte

	// Fields are where the two live games differ. If loading is at fault, they are
	// from straight after the Load before Tick, so they show the cause and not
	// what came of it. Otherwise they are from after Tick.
	Fields []Difference

	loaded    bool   // the copy that differed had been loaded
	afterLoad bool   // and Fields are from then
	panicked  string // what the copy that differed panicked with, if it did
}

func (f *FaultError) Error() string {
	text := fmt.Sprintf("after tick %d, %v", f.Tick, f.Cause)
	if f.panicked != "" {
		text += "\n\tthat copy panicked: " + f.panicked
	}
	other := "in the other copy"
	if f.afterLoad {
		other = "after Load"
	} else if f.loaded && len(f.Fields) > 0 {
		text += "\n\tno field differs straight after Load, so look in closures and global variables; after the step:"
	}
	return text + listFields(f.Fields, "", other, f.Want, f.Got)
}

// Unwrap returns the cause.
func (f *FaultError) Unwrap() error { return f.Cause }

// A Difference is a field in which two copies of a game differ.
type Difference struct {
	Path      string // from the game's type, such as "World.units[3].cooldown"
	Want, Got string // its value in each, shortened if it is long
	More      int    // how many other items of the same arrays, slices or maps differ in it too
}

func compareGames(want, got lockstep.Stepper, ignore []string) []Difference {
	typ := reflect.TypeOf(want)
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	name, _, _ := strings.Cut(typ.Name(), "[")
	return differences(fields.Compare(cmp.Or(name, "game"), want, got, ignore))
}

func compareEvents(want, got []lockstep.Event) []Difference {
	return differences(fields.Compare("Frame.Events", want, got, nil))
}

func differences(found []fields.Difference) (all []Difference) {
	for _, d := range found {
		all = append(all, Difference{Path: d.Path, Want: d.A, Got: d.B, More: d.More})
	}
	return all
}

// maxListed is how many fields a message shows.
const maxListed = 40

// listFields gives each field a line, and says whose each value is. If there are none, it
// turns to the serialised states.
func listFields(all []Difference, wantsOwner, gotsOwner string, want, got []byte) string {
	var text strings.Builder
	for _, d := range all[:min(len(all), maxListed)] {
		fmt.Fprintf(&text, "\n\t%s: %s, and %s %s", d.Path, strings.TrimSpace(d.Want+" "+wantsOwner), d.Got, gotsOwner)
		if d.More > 0 {
			fmt.Fprintf(&text, " (and %d more like it)", d.More)
		}
	}
	switch {
	case len(all) > maxListed:
		fmt.Fprintf(&text, "\n\tand %d more fields; list those that do not matter in Options.Ignore", len(all)-maxListed)
	case len(all) == 0 && !slices.Equal(want, got):
		at := 0
		for at < min(len(want), len(got)) && want[at] == got[at] {
			at++
		}
		fmt.Fprintf(&text, "\n\tno field differs, but the saved states do, at byte %d: "+
			"look for a Save that follows a map's order, or for state in a global variable or a closure", at)
	}
	return text.String()
}
