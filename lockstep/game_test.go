package lockstep_test

import (
	"encoding/binary"
	"errors"

	"github.com/stepwire/stepwire/lockstep"
)

// A mixer is a game whose state depends on all that a step may read.
type mixer struct {
	tick lockstep.Tick
	hash uint64

	saves, loads int
	anyOrder     bool
	onStep       func(g *mixer, f *lockstep.Frame)
}

func mix(hash, v uint64) uint64 {
	hash = (hash ^ v) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

func (g *mixer) Step(f *lockstep.Frame) {
	if f.Tick != g.tick && !g.anyOrder {
		panic("a step out of order")
	}
	g.tick++
	g.hash = mix(g.hash, f.Seed)
	for _, input := range f.Inputs {
		g.mixIn(input.Data, uint64(input.Status), input.Joined, input.Left)
	}
	for _, c := range f.Commands {
		g.mixIn(c.Data, uint64(c.Seat), false, false)
	}
	g.mixIn(nil, 0, f.Paused, f.Last)
	if g.onStep != nil {
		g.onStep(g, f)
	}
}

func (g *mixer) mixIn(data []byte, n uint64, a, b bool) {
	for _, v := range data {
		g.hash = mix(g.hash, uint64(v))
	}
	if a {
		n += 100
	}
	if b {
		n += 200
	}
	g.hash = mix(g.hash, n)
}

func (g *mixer) Save(dst []byte) []byte {
	g.saves++
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(g.tick)), g.hash)
}

func (g *mixer) Load(state []byte) error {
	if len(state) < 16 {
		return errors.New("too short")
	}
	g.loads++
	g.tick, g.hash = lockstep.Tick(binary.BigEndian.Uint64(state)), binary.BigEndian.Uint64(state[8:])
	return nil
}

// pad is a controller that changes on about two ticks in five, a few bytes at a
// time, as a person's does.
func pad(tick lockstep.Tick, seat int, dst []byte) {
	for tick > 0 && mix(mix(1, uint64(tick)), uint64(seat))%5 >= 2 {
		tick--
	}
	for i := range min(len(dst), 4) {
		dst[i] = byte(mix(mix(uint64(i), uint64(tick)), uint64(seat)))
	}
}

// noise is a controller whose every byte changes on every tick.
func noise(tick lockstep.Tick, seat int, dst []byte) {
	for i := range dst {
		dst[i] = byte(mix(mix(uint64(i), uint64(tick)), uint64(seat)))
	}
}
