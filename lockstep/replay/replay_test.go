package replay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

var update = flag.Bool("update", false, "rewrite testdata/golden.replay")

// tally is a game whose state depends on all that a frame holds.
type tally struct{ sum uint64 }

func (g *tally) Step(f *lockstep.Frame) {
	b := binary.BigEndian.AppendUint64(g.Save(nil), uint64(f.Tick)^f.Seed)
	for _, in := range f.Inputs {
		b = append(append(b, presence(in)), in.Data...)
	}
	for _, c := range f.Commands {
		b = append(append(b, byte(c.Seat)), c.Data...)
	}
	g.sum = lockstep.Checksum(b)
}

func (g *tally) Save(dst []byte) []byte { return binary.BigEndian.AppendUint64(dst, g.sum) }

func (g *tally) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &g.sum)
	return err
}

var header = Header{Game: "tally/1", Setup: lockstep.Setup{
	Match: 2, Seed: 1<<63 + 5, Seats: 0b011, Choices: [][]byte{{1}, {2, 3}, nil},
	Rules: lockstep.Rules{Seats: 3, InputSize: 2, TickRate: 10}.WithDefaults(),
}}

const ticks = 40

func frameAt(tick lockstep.Tick) *lockstep.Frame {
	f := &lockstep.Frame{Tick: tick, Seed: header.Setup.Seed, Paused: tick == 7, Last: tick == ticks-1}
	for seat := range lockstep.Tick(3) {
		dice := fixed.Rand(tick / (seat + 1))
		f.Inputs = append(f.Inputs, lockstep.Input{
			Data: []byte{byte(dice.Uint64()), byte(seat)}, Status: lockstep.InputStatus(dice.IntN(3)),
			Joined: tick == seat, Left: tick == 30+seat,
		})
	}
	if tick%9 == 4 {
		f.Commands = []lockstep.Command{{Seat: 0, Data: []byte("select")}, {Seat: 2, Data: []byte("attack")}}
	}
	return f
}

// record writes the match from a tick on, with a checksum on every other tick.
// It also returns the file's length after each frame.
func record(t testing.TB, from lockstep.Tick) (file []byte, ends []int, final *tally) {
	var out bytes.Buffer
	w, err := NewWriter(&out, header)
	require.NoError(t, err)
	game := new(tally)
	for tick := range lockstep.Tick(ticks) {
		if tick == from && from > 0 {
			require.NoError(t, w.WriteState(lockstep.Restored{Tick: tick, State: game.Save(nil)}))
		}
		game.Step(frameAt(tick))
		if tick >= from {
			require.NoError(t, w.WriteFrame(frameAt(tick), uint64(tick%2)*lockstep.Checksum(game.Save(nil))))
			require.NoError(t, w.Flush())
			ends = append(ends, out.Len())
		}
	}
	require.NoError(t, w.Close())
	return out.Bytes(), ends, game
}

func open(t testing.TB, file []byte, game lockstep.Stepper) *Playback {
	r, err := NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	return NewPlayback(r, game)
}

func TestFramesComeBackAsTheyWent(t *testing.T) {
	file, _, _ := record(t, 0)
	r, err := NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	assert.Equal(t, header, r.Header())
	for tick := range lockstep.Tick(ticks) {
		entry, err := r.Next()
		require.NoError(t, err)
		got := *entry.Frame
		got.Commands = append([]lockstep.Command(nil), got.Commands...)
		require.Equal(t, frameAt(tick), &got)
		clear(got.Inputs[2].Data)
	}
	_, err = r.Next()
	assert.Equal(t, io.EOF, err)
}

// Files of this version must play for ever.
func TestGoldenFile(t *testing.T) {
	const path = "testdata/golden.replay"
	file, _, want := record(t, 5)
	if *update {
		require.NoError(t, os.WriteFile(path, file, 0o644))
	}
	golden, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, golden, file)

	game := new(tally)
	p := open(t, golden, game)
	require.NoError(t, p.Run())
	assert.Equal(t, want, game)
	assert.Equal(t, lockstep.Tick(ticks), p.Tick())
	assert.Equal(t, 18, p.Verified())
}

func framesWithin(ends []int, length int) (n lockstep.Tick) {
	for _, end := range ends {
		if end <= length {
			n++
		}
	}
	return n
}

func TestACutFilePlaysToTheCutAndSaysSo(t *testing.T) {
	file, ends, _ := record(t, 0)
	for length := range file {
		r, err := NewReader(bytes.NewReader(file[:length]))
		var played lockstep.Tick
		if err == nil {
			p := NewPlayback(r, new(tally))
			err, played = p.Run(), p.Tick()
		}
		require.ErrorIs(t, err, ErrCut, "at byte %d", length)
		require.Equal(t, framesWithin(ends, length), played, "at byte %d", length)
	}
	assert.EqualError(t, open(t, file[:ends[11]+1], new(tally)).Run(), "the replay is cut short at tick 12")
}

func TestNoDamagedFrameIsEverPlayed(t *testing.T) {
	file, ends, _ := record(t, 0)
	for at := range 8 * len(file) {
		damaged := bytes.Clone(file)
		damaged[at/8] ^= 1 << (at % 8)
		if r, err := NewReader(bytes.NewReader(damaged)); err == nil {
			p := NewPlayback(r, new(tally))
			// A damaged length may reach past the end, which looks like a cut.
			err = p.Run()
			require.True(t, errors.Is(err, ErrCorrupt) || errors.Is(err, ErrCut), "bit %d: %v", at, err)
			require.Equal(t, framesWithin(ends, at/8), p.Tick(), "bit %d", at)
		}
	}
	missing := append(bytes.Clone(file[:ends[3]]), file[ends[4]:]...)
	assert.EqualError(t, open(t, missing, new(tally)).Run(), "the replay is damaged at tick 4")
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	for file, want := range map[string]error{"0 0100 0000\n": ErrNotReplay, "x": ErrNotReplay, magic + "\x02": ErrVersion} {
		_, err := NewReader(bytes.NewReader([]byte(file)))
		assert.ErrorIs(t, err, want, "%q", file)
	}
}

// handmade returns a replay of the given records.
func handmade(t testing.TB, records ...[]byte) []byte {
	var out bytes.Buffer
	w, err := NewWriter(&out, header)
	require.NoError(t, err)
	for _, record := range records {
		w.writeRecord(record)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestOnlyOptionalRecordsMayBeUnknown(t *testing.T) {
	assert.NoError(t, open(t, handmade(t, []byte{kindOptional, 1}), new(tally)).Run())
	assert.ErrorIs(t, open(t, handmade(t, []byte{kindOptional - 1, 1}), new(tally)).Run(), ErrVersion)
}

func TestAFrameWithUnknownFlagsNeedsANewerProgram(t *testing.T) {
	assert.ErrorIs(t, open(t, handmade(t, []byte{kindFrame, knownFlags + 1, 0}), new(tally)).Run(), ErrVersion)
}

// withHeader returns the start of a replay with any header, and a sound CRC.
func withHeader(text string) io.Reader {
	record := append([]byte{kindHeader}, text...)
	file := append(binary.AppendUvarint(append([]byte(magic), version), uint64(len(record))), record...)
	return bytes.NewReader(binary.BigEndian.AppendUint32(file, crc32.Checksum(record, castagnoli)))
}

func TestAGameIsNeverGivenAnIncompleteSetup(t *testing.T) {
	r, err := NewReader(withHeader(`{"rules":{"seats":2},"new":true}`))
	require.NoError(t, err)
	assert.Equal(t, lockstep.Setup{Rules: lockstep.Rules{Seats: 2}.WithDefaults(), Choices: make([][]byte, 2)}, r.Header().Setup)

	for _, text := range []string{
		`{`, `{"rules":{"seats":2},"seats":"4"}`, `{"rules":{"seats":1},"choices":["",""]}`,
		`{"rules":{"seats":1}}` + strings.Repeat(" ", maxDecoded),
	} {
		_, err := NewReader(withHeader(text))
		assert.ErrorIs(t, err, ErrCorrupt, "%.50s", text)
	}
}

func TestRulesOfALaterVersionAreNotCalledDamage(t *testing.T) {
	for rules, cause := range map[string]string{`{"seats":2,"teams":2}`: "teams", `{"seats":2,"late":"skip"}`: "skip", `{"seats":100}`: "Seats", `{}`: "Seats"} {
		_, err := NewReader(withHeader(`{"rules":` + rules + `}`))
		assert.ErrorIs(t, err, ErrVersion, rules)
		assert.ErrorContains(t, err, cause)
	}
}

func TestWhatAReaderWouldRefuseIsNotWritten(t *testing.T) {
	_, err := NewWriter(io.Discard, Header{Setup: lockstep.Setup{Rules: lockstep.Rules{Seats: 1}, Seats: 0b10}})
	assert.ErrorContains(t, err, "do not fit a room of 1")

	w, err := NewWriter(io.Discard, header)
	require.NoError(t, err)
	f := frameAt(0)
	for _, f.Tick = range []lockstep.Tick{-1, 1<<40 + 1} {
		assert.ErrorContains(t, w.WriteFrame(f, 0), "is not from 0")
		assert.ErrorContains(t, w.WriteState(lockstep.Restored{Tick: f.Tick}), "is not from 0")
	}
	f.Tick, f.Commands = 0, []lockstep.Command{{Data: make([]byte, maxDecoded)}}
	assert.ErrorContains(t, w.WriteFrame(f, 0), "over the limit")
}

func TestALargeStateComesBackWhole(t *testing.T) {
	var out bytes.Buffer
	w, err := NewWriter(&out, header)
	require.NoError(t, err)
	state := lockstep.Restored{Tick: 3, State: bytes.Repeat([]byte("abc"), maxDecoded)}
	require.NoError(t, w.WriteState(state))
	r, err := NewReader(&out)
	require.NoError(t, err)
	entry, err := r.Next()
	require.NoError(t, err)
	assert.True(t, bytes.Equal(state.State, entry.State.State))
}

func TestAGapWithoutAStateIsNotPlayed(t *testing.T) {
	err := open(t, handmade(t, []byte{kindFrame, flagTick, 9, 0}), new(tally)).Run()
	assert.ErrorIs(t, err, ErrNoState)
	assert.ErrorContains(t, err, "from tick 0 to 9")

	file, _, _ := record(t, 5)
	err = open(t, file, idle{}).Run()
	assert.ErrorIs(t, err, ErrNoState)
	assert.ErrorContains(t, err, "the game has no Load")
}

func TestAChangedGameIsCaughtAtItsFirstChecksum(t *testing.T) {
	file, _, _ := record(t, 0)
	err := open(t, file, &tally{sum: 1}).Run()
	var mismatch *MismatchError
	require.ErrorAs(t, err, &mismatch)
	assert.Equal(t, lockstep.Tick(1), mismatch.Tick)
	assert.ErrorIs(t, err, lockstep.ErrDesync)
	assert.ErrorContains(t, err, "after tick 1")
}

func TestACrashLosesAtMostASecond(t *testing.T) {
	var out bytes.Buffer
	w, err := NewWriter(&out, header)
	require.NoError(t, err)
	for tick := range lockstep.Tick(25) {
		require.NoError(t, w.WriteFrame(frameAt(tick), 0))
	}
	p := open(t, out.Bytes(), new(tally))
	assert.ErrorIs(t, p.Run(), ErrCut)
	assert.Greater(t, int(p.Tick()), 25-header.Setup.Rules.TickRate)
	assert.ErrorContains(t, w.WriteFrame(&lockstep.Frame{}, 0), "does not fit 3 seats")
}

// disk is a file with limited room.
type disk struct {
	data   []byte
	room   int
	closed bool
}

func (d *disk) Write(b []byte) (int, error) {
	if len(d.data)+len(b) > d.room {
		return 0, io.ErrShortWrite
	}
	d.data = append(d.data, b...)
	return len(b), nil
}

func (d *disk) Close() error {
	d.closed = true
	return nil
}

func TestEachMatchGetsAFileAndAFullDiskStopsNoMatch(t *testing.T) {
	disks, next, confirmed := []*disk{{room: 500}, {room: 1 << 20}}, 0, 0
	cfg := lockstep.Config{OnConfirmed: func(*lockstep.Frame, uint64) { confirmed++ }}
	recorder := Record(&cfg, header.Game, func(lockstep.Setup) (io.WriteCloser, error) {
		next++
		return disks[next-1], nil
	})
	for range disks {
		cfg.OnStart(header.Setup)
		cfg.OnNotice(lockstep.Restored{Tick: 3, State: make([]byte, 8)})
		for tick := lockstep.Tick(3); tick < ticks; tick++ {
			cfg.OnConfirmed(frameAt(tick), 0)
		}
	}
	assert.ErrorIs(t, recorder.Err(), io.ErrShortWrite)
	assert.ErrorIs(t, recorder.Close(), io.ErrShortWrite)
	cfg.OnStart(header.Setup)
	assert.Equal(t, len(disks), next, "a closed recorder opens no file")
	assert.Equal(t, 2*(ticks-3), confirmed)
	assert.True(t, disks[0].closed && disks[1].closed)
	assert.ErrorIs(t, open(t, disks[0].data, new(tally)).Run(), ErrCut)
	assert.NoError(t, open(t, disks[1].data, new(tally)).Run())
}
