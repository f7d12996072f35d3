package replay_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/locksteptest"
	"github.com/stepwire/stepwire/lockstep/replay"
)

type Counter struct{ total uint64 }

func (c *Counter) Step(f *lockstep.Frame) { c.total += uint64(f.Inputs[0].Data[0]) }

func (c *Counter) Save(dst []byte) []byte { return binary.BigEndian.AppendUint64(dst, c.total) }

func (c *Counter) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &c.total)
	return err
}

func Example() {
	dir, err := os.MkdirTemp("", "replays")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "match.replay")

	// Record. Here the test kit makes the session that cfg is for.
	var recorder *replay.Recorder
	_, err = locksteptest.Play(locksteptest.Options{
		Rules:   lockstep.Rules{Seats: 1, InputSize: 1},
		NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return new(Counter), nil },
		Configure: func(_ int, cfg *lockstep.Config) {
			recorder = replay.Record(cfg, "counter/1", func(lockstep.Setup) (io.WriteCloser, error) { return os.Create(path) })
		},
	})
	check(err)
	check(recorder.Close())

	// Play back and verify.
	file, err := os.Open(path)
	check(err)
	defer file.Close()
	reader, err := replay.NewReader(file)
	check(err)
	playback := replay.NewPlayback(reader, new(Counter))
	check(playback.Run())
	fmt.Println(reader.Header().Game, playback.Tick(), "ticks,", playback.Verified(), "checksums")

	// Go back a second.
	check(playback.Seek(playback.Tick() - 60))
	fmt.Println("at tick", playback.Tick())
	// Output:
	// counter/1 600 ticks, 600 checksums
	// at tick 540
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
