package snapshot

import (
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/stepwire/stepwire/lockstep"
)

// Value returns a Part that keeps copies of *live.
//
// T must be plain: booleans and numbers of a fixed size (so not int), and
// arrays and structs of those with exported fields. Only then is a copy
// complete and its encoding the same on every machine. Any other T panics.
func Value[T any](live *T) Part {
	return &value[T]{live: live, size: plainSize[T]()}
}

type value[T any] struct {
	live    *T `locksteptest:"state"` // the test kit compares only the field with this tag
	size    int
	slots   []T
	scratch []byte
}

func (v *value[T]) SaveSlot(slot int) { *slotOf(&v.slots, slot) = *v.live }

func (v *value[T]) LoadSlot(slot int) { *v.live = v.slots[slot] }

func (v *value[T]) ChecksumSlot(slot int) uint64 {
	v.scratch = v.AppendSlot(v.scratch[:0], slot)
	return lockstep.Checksum(v.scratch)
}

func (v *value[T]) AppendSlot(dst []byte, slot int) []byte {
	return appendPlain(dst, v.slots[slot:slot+1])
}

func (v *value[T]) Load(state []byte) error {
	if len(state) != v.size {
		return fmt.Errorf("%w: a %T takes %d bytes, not %d", ErrMismatch, *v.live, v.size, len(state))
	}
	_, err := binary.Decode(state, binary.LittleEndian, v.live)
	return err
}

// Serializer is state with the Save and Load of a lockstep.Game.
type Serializer interface {
	Save(dst []byte) []byte
	Load(state []byte) error
}

// Serialized returns a Part that keeps what s saves. Its LoadSlot panics if s
// refuses bytes that it saved itself.
func Serialized(s Serializer) Part { return &serialized{Serializer: s} }

type serialized struct {
	Serializer `locksteptest:"state"`

	slots [][]byte
}

func (s *serialized) SaveSlot(slot int) {
	saved := slotOf(&s.slots, slot)
	*saved = s.Save((*saved)[:0])
}

func (s *serialized) LoadSlot(slot int) {
	if err := s.Load(s.slots[slot]); err != nil {
		panic(fmt.Errorf("snapshot: %T cannot load what it saved: %w", s.Serializer, err))
	}
}

func (s *serialized) ChecksumSlot(slot int) uint64 { return lockstep.Checksum(s.slots[slot]) }

func (s *serialized) AppendSlot(dst []byte, slot int) []byte { return append(dst, s.slots[slot]...) }

// plainSize returns the encoded size of a T, and panics unless T is plain.
func plainSize[T any]() int {
	t := reflect.TypeFor[T]()
	if fault := notPlain(t); fault != "" {
		panic(fmt.Sprintf("snapshot: %v is not plain data: %s", t, fault))
	}
	return binary.Size(new(T))
}

func notPlain(t reflect.Type) (fault string) {
	switch t.Kind() {
	case reflect.Bool, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Float32, reflect.Float64:
		return ""
	case reflect.Array:
		return notPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() && field.Name != "_" {
				return "export the field " + field.Name
			}
			if fault := notPlain(field.Type); fault != "" {
				return fault
			}
		}
		return ""
	}
	return fmt.Sprintf("%v has no fixed size; use numbers such as int32, or snapshot.Serialized", t)
}

func appendPlain[T any](dst []byte, items []T) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, items) // only a type that is not plain can fail
	return dst
}
