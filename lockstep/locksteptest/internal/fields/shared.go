package fields

import (
	"reflect"
	"strings"
	"sync"
)

// sharedContents returns what a sync.Map or an atomic.Pointer holds. Their own fields hide
// that behind unsafe pointers, and a sync.Map's differ from one copy to the next.
func sharedContents(v reflect.Value) (contents reflect.Value, ok bool) {
	switch typ := v.Type(); {
	case !v.CanAddr():
		return contents, false
	case typ == reflect.TypeFor[sync.Map]():
		entries := map[any]any{}
		for key, value := range (*sync.Map)(v.Addr().UnsafePointer()).Range {
			entries[key] = value
		}
		return reflect.ValueOf(entries), true
	case typ.PkgPath() == "sync/atomic" && strings.HasPrefix(typ.Name(), "Pointer["):
		// The linker may have dropped Load, but the first field is an empty array of *T.
		target := typ.Field(0).Type.Elem().Elem()
		return reflect.NewAt(target, v.FieldByName("v").UnsafePointer()), true
	}
	return contents, false
}
