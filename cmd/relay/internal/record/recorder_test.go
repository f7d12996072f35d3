package record

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// recorded returns a directory in which ticks 0 to 999 of a match are recorded, with
// the file's path and bytes.
func recorded(t *testing.T) (dir Dir, path string, data []byte) {
	dir = Dir(t.TempDir())
	play(t, dir.Record("friday", setup), 0, 1000, 'a')
	path = filepath.Join(string(dir), fileName("friday", setup))
	return dir, path, contents(t, path)
}

func contents(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// inputs returns the one byte of each frame in a file.
func inputs(path string) (text string) {
	_ = (&earlier{path: path}).read(func(f *lockstep.Frame) error {
		text += string(f.Inputs[0].Data)
		return nil
	})
	return text
}

func files(t *testing.T, dir Dir) (count int, size int) {
	names, err := filepath.Glob(filepath.Join(string(dir), "*"))
	require.NoError(t, err)
	for _, name := range names {
		size += len(contents(t, name))
	}
	return len(names), size
}

// attempt records until an error, as the relay does.
func attempt(r relay.Recorder, from, to lockstep.Tick) (err error) {
	defer r.Close()
	for tick := from; tick < to && err == nil; tick++ {
		err = r.WriteFrame(frame(tick, 'b'))
	}
	return err
}

func TestAFileThatIsNotWhollyUnderstoodIsLeftAlone(t *testing.T) {
	for name, spoil := range map[string]func(data []byte){
		"a later format": func(data []byte) { data[8]++ },
		"not a replay":   func(data []byte) { data[0]++ },
		"damaged":        func(data []byte) { data[len(data)/2]++ },
	} {
		dir, path, data := recorded(t)
		spoil(data)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		sound := inputs(path)
		play(t, dir.Record("friday", setup), 990, 1010, 'b')
		play(t, dir.Record("friday", setup), 1005, 1020, 'c')

		assert.Equal(t, data, contents(t, path), name)
		assert.Equal(t, sound+strings.Repeat("b", 15)+strings.Repeat("c", 15), inputs(nthFile(path, 2)), name)
		count, _ := files(t, dir)
		assert.Equal(t, 2, count, name)
	}
}

func TestNoFrameIsLostWhereverTheDiskFills(t *testing.T) {
	dir, path, data := recorded(t)
	for spare := 0; spare < len(data)-100; spare += len(data) / 17 {
		for _, first := range []lockstep.Tick{0, 500, 990, 1500} {
			_, used := files(t, dir)
			require.ErrorContains(t, attempt(dir.Within(int64(used+spare)).Record("friday", setup), first, 2000), "quota")
			require.True(t, bytes.Equal(data, contents(t, path)))
		}
	}
	play(t, dir.Record("friday", setup), 990, 1010, 'b')
	assert.Equal(t, strings.Repeat("a", 990)+strings.Repeat("b", 20), inputs(path))
}

func TestAnEarlierFileStaysUntilTheNewOneHasCaughtUp(t *testing.T) {
	dir, path, data := recorded(t)
	play(t, dir.Record("friday", setup), 100, 200, 'b')
	assert.Equal(t, data, contents(t, path))
}

func TestAQuotaStopsRecordingsUntilFilesAreMovedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, path, data := recorded(t)
		limit := len(data) * 3 / 2
		quota := dir.Within(int64(limit))
		assert.ErrorContains(t, attempt(quota.Record("monday", setup), 0, 1000), "quota")
		_, used := files(t, dir)
		assert.InDelta(t, limit-500, used, 500)
		assert.Equal(t, data, contents(t, path))

		require.NoError(t, os.Remove(path))
		time.Sleep(measureInterval)
		assert.NoError(t, attempt(quota.Record("sunday", setup), 0, 900))
	})
}
