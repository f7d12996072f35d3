package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Entry is one step of a replay: a frame or a state, never both. What it points
// to is valid until the next is read.
type Entry struct {
	Frame    *lockstep.Frame
	Checksum uint64 // of the state after Frame; zero if none was recorded

	State *lockstep.Restored // the recorder joined late, jumped or was repaired
}

// Reader reads a replay as a stream, without needing the game.
type Reader struct {
	in     *bufio.Reader
	seeker io.ReadSeeker // beneath in; nil if it cannot seek
	header Header
	err    error

	position
	inputs []lockstep.Input // of the last frame
	frame  lockstep.Frame
	record bytes.Buffer
}

// NewReader reads the start of a replay. It buffers, and never closes in. A
// [Playback] can go back only if in is an io.Seeker.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReader(in)}
	r.seeker, r.offset = seekerOf(in)
	start := make([]byte, len(magic)+1)
	n, err := io.ReadFull(r.in, start)
	r.offset += int64(n)
	switch {
	case !strings.HasPrefix(magic, string(start[:min(n, len(magic))])):
		return nil, ErrNotReplay
	case err != nil:
		return nil, r.located(cutIfEnded(err))
	case start[len(magic)] != version:
		return nil, fmt.Errorf("%w: its format is version %d, and this one reads %d", ErrVersion, start[len(magic)], version)
	}
	if err := r.readHeader(); err != nil {
		return nil, r.located(err)
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	kind, body, err := r.readRecord()
	if err != nil {
		return err
	}
	if kind != kindHeader {
		return ErrCorrupt
	}
	r.header, err = decodeHeader(body)
	switch {
	case errors.Is(err, lockstep.ErrInvalidRules):
		// The CRC was sound, so these are the rules of a later version.
		return fmt.Errorf("%w: %w", ErrVersion, err)
	case err != nil:
		return ErrCorrupt
	}
	r.inputs, r.frame.Inputs = absentInputs(r.header.Setup.Rules), absentInputs(r.header.Setup.Rules)
	return nil
}

func decodeHeader(body []byte) (Header, error) {
	var h headerJSON
	if err := json.Unmarshal(body, &h); err != nil {
		return Header{}, err
	}
	setup, err := completed(lockstep.Setup{
		Match: h.Match, Rules: h.Rules, Seed: h.Seed, Seats: lockstep.SeatSet(h.Seats), Choices: h.Choices,
	})
	return Header{h.Game, setup}, err
}

// Header returns the replay's header, whose Setup is complete, as a session's is.
// The caller may keep it; every call returns the same slices.
func (r *Reader) Header() Header { return r.header }

// Next returns the next entry, or io.EOF at the end of a whole replay. Every
// entry before an [ErrCut] or an [ErrCorrupt] was sound. An error is final.
func (r *Reader) Next() (Entry, error) {
	for r.err == nil {
		entry, err := r.readEntry()
		r.err = r.located(err)
		if err == nil && entry != (Entry{}) {
			return entry, nil
		}
	}
	return Entry{}, r.err
}

// readEntry returns the zero Entry for a record that is to be skipped.
func (r *Reader) readEntry() (Entry, error) {
	kind, body, err := r.readRecord()
	if err != nil {
		return Entry{}, err
	}
	var entry Entry
	next := r.next
	fields := codec.NewReader(body)
	switch kind {
	case kindFrame:
		if len(body) > 0 && body[0]&^knownFlags != 0 {
			return Entry{}, fmt.Errorf("%w: it has a frame with flags %#x", ErrVersion, body[0])
		}
		entry.Frame, entry.Checksum = &r.frame, r.decodeFrame(&fields)
		next = r.frame.Tick + 1
	case kindState:
		next = lockstep.Tick(fields.Index())
		entry.State = &lockstep.Restored{Tick: next, State: fields.Rest()}
	case kindEnd:
		return Entry{}, io.EOF
	case kindCrash:
		r.crash = parseCrash(&fields)
	default:
		if kind >= kindOptional {
			return Entry{}, nil
		}
		return Entry{}, fmt.Errorf("%w: it has a record of kind %d", ErrVersion, kind)
	}
	if !fields.Done() {
		return Entry{}, ErrCorrupt
	}
	r.next = next
	return entry, nil
}

func (r *Reader) decodeFrame(fields *codec.Reader) (checksum uint64) {
	flags, f := fields.Byte(), &r.frame
	*f = lockstep.Frame{
		Tick: r.next, Seed: r.header.Setup.Seed, Paused: flags&flagPaused != 0, Last: flags&flagLast != 0,
		Inputs: f.Inputs, Commands: f.Commands[:0], Events: f.Events[:0],
	}
	if flags&flagTick != 0 {
		f.Tick = lockstep.Tick(fields.Index())
	} else if f.Tick > codec.MaxIndex {
		fields.Fail()
	}
	if r.crash != nil && r.crash.tick == f.Tick {
		f.Timing = r.crash.timing
	}
	r.decodeChanges(fields)
	// The frame gets copies, so that a game which writes to it spoils nothing.
	for seat, in := range r.inputs {
		copyInput(&f.Inputs[seat], in)
	}
	if flags&flagCommands != 0 {
		for n := fields.Int(fields.Len()); n > 0 && fields.Err() == nil; n-- {
			f.Commands = append(f.Commands, lockstep.Command{Seat: fields.Int(len(r.inputs) - 1), Data: fields.Bytes(maxDecoded)})
		}
	}
	if flags&flagChecksum != 0 {
		checksum = fields.Uint64()
	}
	return checksum
}

func (r *Reader) decodeChanges(fields *codec.Reader) {
	for seat := range lockstep.SeatSet(fields.Uvarint()).All() {
		p := fields.Byte()
		status := lockstep.InputStatus(p &^ (presenceJoined | presenceLeft))
		if seat >= len(r.inputs) || status > lockstep.Forced {
			fields.Fail()
			return
		}
		in := &r.inputs[seat]
		in.Status = status
		in.Joined = p&presenceJoined != 0
		in.Left = p&presenceLeft != 0
		copy(in.Data, fields.Take(len(in.Data)))
	}
}

func (r *Reader) readRecord() (kind byte, body []byte, err error) {
	size, err := r.readSize()
	if err != nil {
		return 0, nil, cutIfEnded(err)
	}
	r.record.Reset()
	for r.record.Len() < size+crc32.Size {
		piece, err := r.in.Peek(min(size+crc32.Size-r.record.Len(), r.in.Size()))
		if err != nil {
			return 0, nil, cutIfEnded(err)
		}
		r.record.Write(piece)
		_, _ = r.in.Discard(len(piece)) // it is in the buffer
	}
	r.offset += int64(size + crc32.Size)
	record := r.record.Next(size)
	r.crc = crc32.Update(r.crc, castagnoli, record)
	if r.crc != binary.BigEndian.Uint32(r.record.Bytes()) {
		return 0, nil, ErrCorrupt
	}
	return record[0], record[1:], nil
}

// readSize relies on every record, with its CRC, being longer than any size
// and a kind.
func (r *Reader) readSize() (int, error) {
	head, err := r.in.Peek(binary.MaxVarintLen32 + 1)
	if err != nil {
		return 0, err
	}
	size, n := binary.Uvarint(head[:binary.MaxVarintLen32])
	if size == 0 || size > uint64(recordLimit(head[n])) {
		return 0, ErrCorrupt
	}
	r.offset += int64(n)
	_, err = r.in.Discard(n)
	return int(size), err
}

func cutIfEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return err
}

// located says how far the sound part of the file reaches.
func (r *Reader) located(err error) error {
	switch {
	case !errors.Is(err, ErrCut) && !errors.Is(err, ErrCorrupt):
		return err
	case r.inputs == nil:
		return fmt.Errorf("%w in its header", err)
	case r.crash != nil && errors.Is(err, ErrCut):
		return fmt.Errorf("%w: %w in tick %d", err, ErrCrashed, r.crash.tick)
	}
	return fmt.Errorf("%w at tick %d", err, r.next)
}
