package match

import (
	"encoding/binary"
	"errors"
	"hash/crc64"
	"math/rand/v2"
	"path/filepath"

	"github.com/stepwire/stepwire/cmd/internal/inputs"
	"github.com/stepwire/stepwire/lockstep"
)

// game is the smallest one in which every input matters: its state is a hash of them all. So the
// match's checksums prove that the players agree, and the figures are the library's alone.
type game struct {
	hash uint64
	eye  *eye
}

var hashTable = crc64.MakeTable(crc64.ECMA)

func (g *game) Step(f *lockstep.Frame) {
	g.eye.stepped(f)
	for _, input := range f.Inputs {
		g.hash = crc64.Update(g.hash, hashTable, input.Data)
	}
}

func (g *game) Save(dst []byte) []byte { return binary.BigEndian.AppendUint64(dst, g.hash) }

func (g *game) Load(state []byte) error {
	if len(state) != 8 {
		return errors.New("the game's state is 8 bytes")
	}
	g.hash = binary.BigEndian.Uint64(state)
	return nil
}

// A Script is the inputs that players give, by tick and then by field.
type Script struct {
	Name   string
	Fields int
	Data   []byte
}

// LoadScript reads a file of inputs. Without a path it makes them up.
func LoadScript(path string, seed uint64) (Script, error) {
	if path == "" {
		return randomScript(seed), nil
	}
	table, err := inputs.Load(path)
	if err != nil {
		return Script{}, err
	}
	s := Script{Name: "the inputs of " + filepath.Base(path), Fields: table.Fields()}
	for tick := range table.Ticks() {
		for field := range s.Fields {
			s.Data = append(s.Data, table.At(tick, field)...)
		}
	}
	return s, nil
}

// randomScript changes an input about as often as players of a fast fighting game do: mostly by
// moving the main stick, and sometimes by pressing or releasing a button.
func randomScript(seed uint64) Script {
	const ticks, stickMoves, buttonChanges = 10 * 60 * tickRate, 0.33, 0.1
	random := rand.New(rand.NewPCG(seed, 0))
	s := Script{Name: "random inputs that change on 40% of ticks", Fields: 1}
	var input [inputs.Size]byte
	for range ticks {
		if random.Float64() < stickMoves {
			input[2], input[3] = byte(random.Uint32()), byte(random.Uint32())
		}
		if random.Float64() < buttonChanges {
			input[random.IntN(2)] ^= 1 << random.IntN(8)
		}
		s.Data = append(s.Data, input[:]...)
	}
	return s
}

// part returns the inputs of one of n players. Those who share a field start at different places in
// it, so that no two players move alike and a short run samples the whole script.
func (s Script) part(player, n int) func(tick lockstep.Tick) []byte {
	ticks := int64(len(s.Data) / inputs.Size / s.Fields)
	sharing := (n + s.Fields - 1) / s.Fields
	start := ticks * int64(player/s.Fields) / int64(sharing)
	return func(tick lockstep.Tick) []byte {
		line := int((start + int64(tick)) % ticks)
		return s.Data[(line*s.Fields+player%s.Fields)*inputs.Size:][:inputs.Size]
	}
}
