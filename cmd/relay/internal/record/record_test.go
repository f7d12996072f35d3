package record

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
	"github.com/stepwire/stepwire/relay"
)

var setup = lockstep.Setup{Match: 1, Seed: 0xabc, Rules: lockstep.Rules{Seats: 1, InputSize: 1}}

func frame(tick lockstep.Tick, input byte) *lockstep.Frame {
	return &lockstep.Frame{Tick: tick, Inputs: []lockstep.Input{{Data: []byte{input}, Status: lockstep.Present}}}
}

func play(t *testing.T, r relay.Recorder, from, to lockstep.Tick, input byte) {
	t.Helper()
	for tick := from; tick < to; tick++ {
		require.NoError(t, r.WriteFrame(frame(tick, input)))
	}
	require.NoError(t, r.Close())
}

func TestARebuiltMatchGoesOnInTheFileThatACrashCut(t *testing.T) {
	path := t.TempDir()
	dir, err := Open(path)
	require.NoError(t, err)
	play(t, dir.Record("friday", setup), 0, 100, 'a')
	name := filepath.Join(path, "friday-1-0000000000000abc.replay")
	info, err := os.Stat(name)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(name, info.Size()-10))
	play(t, dir.Record("friday", setup), 70, 120, 'b')

	data, err := os.ReadFile(name)
	require.NoError(t, err)
	reader, err := replay.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	for tick, input := range strings.Repeat("a", 70) + strings.Repeat("b", 50) {
		entry, err := reader.Next()
		require.NoError(t, err)
		require.EqualValues(t, tick, entry.Frame.Tick)
		require.EqualValues(t, input, entry.Frame.Inputs[0].Data[0])
	}
	_, err = reader.Next()
	assert.ErrorIs(t, err, io.EOF)
	files, err := os.ReadDir(path)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestARoomsNameCannotChooseWhereItsFileGoes(t *testing.T) {
	for room, want := range map[string]string{
		"../../etc/x":              "______etc_x",
		`-rf C:\a` + "\n\x1b":      "_rf_C__a__",
		"金曜日":                      "金曜日",
		strings.Repeat("𐐀", 1<<10): strings.Repeat("𐐀", 48),
	} {
		name := fileName(room, setup)
		assert.Equal(t, want+"-1-0000000000000abc.replay", name)
		assert.LessOrEqual(t, len(nthFile(name, maxFiles)), 255)
	}
}

func TestADirectoryThatHasGoneIsAnErrorOfTheRecordingAlone(t *testing.T) {
	r := Dir(filepath.Join(t.TempDir(), "gone")).Record("friday", setup)
	assert.ErrorIs(t, r.WriteFrame(frame(0, 0)), os.ErrNotExist)
	assert.NoError(t, r.Close())
}
