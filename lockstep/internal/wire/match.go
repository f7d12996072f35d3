package wire

import (
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A Follow says that a Session's game is built, and where it stands.
type Follow struct {
	Match        uint64
	From         Turn // the first turn that it needs
	Snapshot     Turn // it wants a snapshot from before this turn or a later one; or NoSnapshot
	Stateless    bool // frames are no use to it until the snapshot comes
	CanChecksum  bool
	CanSerialize bool
}

// Kind implements Message.
func (Follow) Kind() Kind { return KindFollow }

// Append implements Message.
func (m Follow) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, m.Match)
	dst = codec.AppendInt(dst, m.From)
	dst = codec.AppendInt(dst, m.Snapshot)
	dst = codec.AppendBool(dst, m.Stateless)
	dst = codec.AppendBool(dst, m.CanChecksum)
	return codec.AppendBool(dst, m.CanSerialize)
}

// ParseFollow reads the body of a Follow.
func ParseFollow(in *codec.Reader) Follow {
	return Follow{
		Match: in.Uvarint(), From: parseTurn(in), Snapshot: parseTurn(in),
		Stateless: in.Bool(), CanChecksum: in.Bool(), CanSerialize: in.Bool(),
	}
}

// A NewCommand hands the Sequencer a command for a coming turn.
type NewCommand struct {
	Match uint64
	Command
}

// Kind implements Message.
func (NewCommand) Kind() Kind { return KindCommand }

// Append implements Message.
func (m NewCommand) Append(dst []byte) []byte {
	return appendCommand(binary.AppendUvarint(dst, m.Match), m.Command)
}

// ParseNewCommand reads the body of a NewCommand.
func ParseNewCommand(in *codec.Reader, rules *Rules) NewCommand {
	return NewCommand{Match: in.Uvarint(), Command: parseCommand(in, rules)}
}

// A SumIndex numbers a match's checksums from 0.
type SumIndex int64

// SumsIn returns how many checksums that many ticks call for.
func (r *Rules) SumsIn(ticks Tick) SumIndex {
	if r.ChecksumInterval == 0 {
		return 0
	}
	return SumIndex(ticks) / SumIndex(r.ChecksumInterval)
}

// SumFollows reports whether a checksum is taken after tick. It is number SumsIn(tick).
func (r *Rules) SumFollows(tick Tick) bool {
	return r.ChecksumInterval > 0 && (tick+1)%Tick(r.ChecksumInterval) == 0
}

// TickOf returns the tick that a checksum is taken after.
func (r *Rules) TickOf(index SumIndex) Tick { return Tick(index+1)*Tick(r.ChecksumInterval) - 1 }

// Checksums is a batch of consecutive checksums, each folded to 32 bits.
type Checksums struct {
	Match uint64
	First SumIndex
	sums  []byte
}

// Len returns the number of checksums.
func (m Checksums) Len() int { return len(m.sums) / 4 }

// At returns the checksum that is number First+i.
func (m Checksums) At(i int) uint32 { return binary.BigEndian.Uint32(m.sums[4*i:]) }

// Add appends the next checksum.
func (m *Checksums) Add(sum uint64) {
	m.sums = binary.BigEndian.AppendUint32(m.sums, uint32(sum^sum>>32))
}

// Clear empties the batch, and keeps its memory.
func (m *Checksums) Clear() { m.sums = m.sums[:0] }

// Kind implements Message.
func (Checksums) Kind() Kind { return KindChecksums }

// Append implements Message.
func (m Checksums) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, m.Match)
	dst = codec.AppendInt(dst, m.First)
	return codec.AppendBytes(dst, m.sums)
}

// ParseChecksums reads the body of a Checksums.
func ParseChecksums(in *codec.Reader) Checksums {
	m := Checksums{Match: in.Uvarint(), First: SumIndex(in.Index()), sums: in.Bytes(4 * MaxChecksums)}
	if len(m.sums)%4 != 0 {
		in.Fail()
	}
	return m
}

// A Desync tells one member that checksums differ.
type Desync struct {
	Tick     Tick
	Culprits Seats
	Differs  bool // the reader is on the side that differs
	Halt     bool // the reader must stop
}

// Kind implements Message.
func (Desync) Kind() Kind { return KindDesync }

// Append implements Message.
func (m Desync) Append(dst []byte) []byte {
	dst = codec.AppendInt(dst, m.Tick)
	dst = appendSeats(dst, m.Culprits)
	dst = codec.AppendBool(dst, m.Differs)
	return codec.AppendBool(dst, m.Halt)
}

// ParseDesync reads the body of a Desync.
func ParseDesync(in *codec.Reader) Desync {
	return Desync{Tick: Tick(in.Index()), Culprits: Seats(in.Uvarint()), Differs: in.Bool(), Halt: in.Bool()}
}

// A Result is a Session's report on the end of a match.
type Result struct {
	Match    uint64
	Checksum uint64
	Data     []byte
}

// Kind implements Message.
func (Result) Kind() Kind { return KindResult }

// Append implements Message.
func (m Result) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, m.Match)
	dst = binary.BigEndian.AppendUint64(dst, m.Checksum)
	return codec.AppendBytes(dst, m.Data)
}

// ParseResult reads the body of a Result.
func ParseResult(in *codec.Reader) Result {
	return Result{Match: in.Uvarint(), Checksum: in.Uint64(), Data: in.Bytes(MaxResult)}
}
