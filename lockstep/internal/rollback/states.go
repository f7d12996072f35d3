package rollback

import (
	"errors"
	"hash/crc32"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of state above its IEEE CRC-32. Common
// processors compute both in hardware.
func Checksum(state []byte) uint64 {
	return uint64(crc32.Checksum(state, castagnoli))<<32 | uint64(crc32.ChecksumIEEE(state))
}

// These mirror lockstep's exported interfaces, which document them.
type (
	loader interface{ Load(state []byte) error }
	saver  interface {
		loader
		Save(dst []byte) []byte
	}
	slotSaver interface {
		SaveSlot(slot int)
		LoadSlot(slot int)
	}
	slotSerializer interface {
		loader
		AppendSlot(dst []byte, slot int) []byte
	}
	summer     interface{ Checksum() uint64 }
	slotSummer interface{ ChecksumSlot(slot int) uint64 }
)

// States keeps a game's states in numbered slots, whichever of lockstep's ways
// of saving the game offers. Slots are preferred to Save and Load.
type States struct {
	saver      saver
	slots      slotSaver
	serializer slotSerializer
	summer     summer
	slotSummer slotSummer

	saved   []savedState
	scratch []byte
}

type savedState struct {
	data []byte
	sum  uint64
}

// NewStates finds out what game can do.
func NewStates(game any) *States {
	s := new(States)
	s.slots, _ = game.(slotSaver)
	if s.slots != nil {
		s.serializer, _ = game.(slotSerializer)
		s.slotSummer, _ = game.(slotSummer)
	} else {
		s.saver, _ = game.(saver)
	}
	if s.slotSummer == nil {
		s.summer, _ = game.(summer)
	}
	return s
}

// CanRewind reports whether Load works.
func (s *States) CanRewind() bool { return s.saver != nil || s.slots != nil }

// CanSerialize reports whether Append and Restore work.
func (s *States) CanSerialize() bool { return s.saver != nil || s.serializer != nil }

// CanChecksum reports whether Checksum works.
func (s *States) CanChecksum() bool {
	return s.summer != nil || s.slotSummer != nil || s.CanSerialize()
}

// Save puts the live state, or what the game can tell of it, in slot.
func (s *States) Save(slot int) {
	for len(s.saved) <= slot {
		s.saved = append(s.saved, savedState{})
	}
	saved := &s.saved[slot]
	if s.slots != nil {
		s.slots.SaveSlot(slot)
	} else if s.saver != nil {
		saved.data = s.saver.Save(saved.data[:0])
	}
	if s.summer != nil {
		saved.sum = s.summer.Checksum()
	}
}

// Load makes the state in slot the live one.
func (s *States) Load(slot int) error {
	switch {
	case s.slots != nil:
		s.slots.LoadSlot(slot)
		return nil
	case s.saver != nil:
		return s.saver.Load(s.saved[slot].data)
	}
	return errors.New("the game has neither Save and Load nor SaveSlot and LoadSlot")
}

// Checksum sums the state in slot. It returns 0 if the game cannot be summed.
func (s *States) Checksum(slot int) uint64 {
	switch {
	case s.slotSummer != nil:
		return s.slotSummer.ChecksumSlot(slot)
	case s.summer != nil:
		return s.saved[slot].sum
	case s.saver != nil:
		return Checksum(s.saved[slot].data)
	case s.serializer != nil:
		s.scratch = s.serializer.AppendSlot(s.scratch[:0], slot)
		return Checksum(s.scratch)
	}
	return 0
}

// Append appends the state in slot, or nothing if the game cannot serialise.
func (s *States) Append(dst []byte, slot int) []byte {
	if s.serializer != nil {
		return s.serializer.AppendSlot(dst, slot)
	}
	return append(dst, s.saved[slot].data...)
}

// Restore makes a state written by Append the live one.
func (s *States) Restore(state []byte) error {
	switch {
	case s.serializer != nil:
		return s.serializer.Load(state)
	case s.saver != nil:
		return s.saver.Load(state)
	}
	return errors.New("the game cannot load a serialised state")
}

// Serialize returns the live state, or nil if the game cannot serialise. It may
// use slot 0.
func (s *States) Serialize() []byte {
	switch {
	case s.serializer != nil:
		s.slots.SaveSlot(0)
		return s.serializer.AppendSlot(nil, 0)
	case s.saver != nil:
		return s.saver.Save(nil)
	}
	return nil
}
