package fields

import (
	"reflect"

	"github.com/stepwire/stepwire/lockstep/snapshot"
)

var snapshotPackage = reflect.TypeFor[snapshot.Part]().PkgPath()

// partState returns the game's own state in a part of package snapshot, whose other fields
// are slots and bookkeeping. A tag marks the field that holds it, or that returns it.
func partState(part reflect.Value) (state reflect.Value, ok bool) {
	if part.Type().PkgPath() != snapshotPackage || !part.CanAddr() {
		return state, false
	}
	for field, value := range part.Fields() {
		if field.Tag.Get("locksteptest") != "state" {
			continue
		}
		if value.Kind() == reflect.Func {
			// Reflection calls an unexported field only by way of its address.
			value = reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem().Call(nil)[0]
		}
		return value, true
	}
	return state, false
}
