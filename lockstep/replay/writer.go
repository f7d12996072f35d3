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

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

var errClosed = errors.New("replay: the writer is closed")

// Writer writes one match. It buffers up to a second of play, so a crash loses
// no more than that. Once a write has failed, every call returns that error.
type Writer struct {
	out   *bufio.Writer
	rules lockstep.Rules
	crc   uint32
	err   error

	next      lockstep.Tick
	inputs    []lockstep.Input // of the last frame
	unflushed int              // frames
	record    []byte
}

// NewWriter starts a replay on w.
func NewWriter(w io.Writer, h Header) (*Writer, error) {
	s, err := completed(h.Setup)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	header, err := json.Marshal(headerJSON{h.Game, s.Match, s.Rules, s.Seed, uint64(s.Seats), s.Choices})
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	r := &Writer{out: bufio.NewWriter(w), rules: s.Rules, inputs: absentInputs(s.Rules)}
	r.write(append([]byte(magic), version))
	r.writeRecord(append([]byte{kindHeader}, header...))
	if err := r.Flush(); err != nil {
		return nil, err
	}
	return r, nil
}

// WriteFrame adds a confirmed frame, with the checksum of the state after it,
// or zero if none was taken. It keeps no part of f.
func (w *Writer) WriteFrame(f *lockstep.Frame, checksum uint64) error {
	if err := w.fits(f); err != nil {
		return err
	}
	flags := bit(f.Paused, flagPaused) | bit(f.Last, flagLast) | bit(f.Tick != w.next, flagTick) |
		bit(len(f.Commands) > 0, flagCommands) | bit(checksum != 0, flagChecksum)
	b := w.record[:0]
	b = append(b, kindFrame, flags)
	if flags&flagTick != 0 {
		b = codec.AppendInt(b, f.Tick)
	}
	b = w.appendChanges(b, f.Inputs)
	if flags&flagCommands != 0 {
		b = codec.AppendInt(b, len(f.Commands))
		for _, c := range f.Commands {
			b = codec.AppendBytes(codec.AppendInt(b, c.Seat), c.Data)
		}
	}
	if flags&flagChecksum != 0 {
		b = binary.BigEndian.AppendUint64(b, checksum)
	}
	w.record, w.next = b, f.Tick+1
	w.writeRecord(b)
	w.unflushed++
	if w.unflushed >= w.rules.TickRate || f.Paused || f.Last {
		return w.Flush()
	}
	return w.err
}

// fits refuses a frame that a reader would take for damage.
func (w *Writer) fits(f *lockstep.Frame) error {
	if err := checkTick(f.Tick); err != nil {
		return err
	}
	ok := len(f.Inputs) == w.rules.Seats
	for _, in := range f.Inputs {
		ok = ok && len(in.Data) == w.rules.InputSize && in.Status <= lockstep.Forced
	}
	for _, c := range f.Commands {
		ok = ok && c.Seat >= 0 && c.Seat < w.rules.Seats
	}
	if !ok {
		return fmt.Errorf("replay: the frame of tick %d does not fit %d seats with inputs of %d bytes", f.Tick, w.rules.Seats, w.rules.InputSize)
	}
	return nil
}

func checkTick(tick lockstep.Tick) error {
	if tick < 0 || tick > codec.MaxIndex {
		return fmt.Errorf("replay: tick %d is not from 0 to %d", tick, int64(codec.MaxIndex))
	}
	return nil
}

// appendChanges appends the set of seats that differ from the last frame, and
// then their inputs.
func (w *Writer) appendChanges(b []byte, inputs []lockstep.Input) []byte {
	var changed lockstep.SeatSet
	for seat, in := range inputs {
		if last := w.inputs[seat]; presence(in) != presence(last) || !bytes.Equal(in.Data, last.Data) {
			changed |= 1 << seat
		}
	}
	b = binary.AppendUvarint(b, uint64(changed))
	for seat := range changed.All() {
		in := inputs[seat]
		b = append(append(b, presence(in)), in.Data...)
		copyInput(&w.inputs[seat], in)
	}
	return b
}

// WriteState adds the game's state as it is before a tick, from which frames
// then go on. A recording that starts after tick 0 needs one to be played. It
// keeps no part of s.
func (w *Writer) WriteState(s lockstep.Restored) error {
	if err := checkTick(s.Tick); err != nil {
		return err
	}
	w.writeRecord(append(codec.AppendInt([]byte{kindState}, s.Tick), s.State...))
	w.next = s.Tick
	return w.Flush()
}

// Flush passes on what is buffered.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.out.Flush()
	}
	w.unflushed = 0
	return w.err
}

// Close marks the replay as whole, and flushes. It does not close the
// underlying writer.
func (w *Writer) Close() error {
	w.writeRecord([]byte{kindEnd})
	if err := w.Flush(); err != nil {
		return err
	}
	w.err = errClosed
	return nil
}

func (w *Writer) writeRecord(record []byte) {
	if limit := recordLimit(record[0]); len(record) > limit && w.err == nil {
		w.err = fmt.Errorf("replay: a record of %d bytes is over the limit of %d", len(record), limit)
	}
	w.write(binary.AppendUvarint(w.out.AvailableBuffer(), uint64(len(record))))
	w.write(record)
	// Running on from record to record, the CRC also finds one that is missing.
	w.crc = crc32.Update(w.crc, castagnoli, record)
	w.write(binary.BigEndian.AppendUint32(w.out.AvailableBuffer(), w.crc))
}

func (w *Writer) write(b []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(b)
	}
}
