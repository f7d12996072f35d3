package history

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/command"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Rebuild gathers what the returning members and the store hold. Reports come
// from clients, so it checks them. It accepts charters and records only under a
// valid seal, so all that a liar can do is withhold them. It accepts inputs and
// commands only from their own seat.
type Rebuild struct {
	Window Window

	sealer      *Sealer
	rules       *wire.Rules
	charter     *wire.Charter // the latest, or nil
	records     map[recordKey]wire.Sealed
	recordBytes int
	bundles     wire.BundleReader

	stored struct { // from the checkpoint
		charter  *wire.Charter
		snapshot link.Parcel
	}
}

type recordKey struct {
	match, seed uint64
	epoch       wire.Epoch
	turn        wire.Turn
}

// A Report is what one member holds, apart from its records.
type Report struct {
	seats       wire.Seats
	charter     *wire.Charter
	turnsRun    wire.Turn              // it says that it has run the turns below
	inputs      map[int]*wire.InputLog // by seat
	commands    []wire.Command
	commandCost int
}

// NewRebuild starts to rebuild a room that has those rules.
func NewRebuild(sealer *Sealer, rules *wire.Rules) *Rebuild {
	return &Rebuild{sealer: sealer, rules: rules, records: make(map[recordKey]wire.Sealed)}
}

// recordOverhead is about what it takes to hold a record in a Rebuild, beside its bytes.
const recordOverhead = 128

// Memory returns about how many bytes the rebuild holds, beside its reports.
func (r *Rebuild) Memory() int {
	return r.recordBytes + len(r.records)*recordOverhead + r.stored.snapshot.Memory()
}

// Memory returns about how many bytes a report holds. It may be nil.
func (r *Report) Memory() int {
	if r == nil {
		return 0
	}
	return len(r.inputs)*wire.InputTurns*r.charter.Rules.InputSize + r.commandCost + cap(r.commands)*command.Overhead
}

// BeginReport opens the report of the member in seats. It returns nil unless the
// hello has a genuine charter of this room.
func (r *Rebuild) BeginReport(seats wire.Seats, hello wire.Hello) *Report {
	c, ok := r.sealer.openCharter(hello.Charter)
	if !ok || !c.Rules.Equal(r.rules) {
		return nil
	}
	r.offer(c)
	return &Report{seats: seats, charter: c, turnsRun: hello.TurnsRun, inputs: make(map[int]*wire.InputLog)}
}

func (r *Rebuild) offer(c *wire.Charter) {
	if r.charter == nil || supersedes(c, r.charter) {
		r.charter = c
	}
}

// AddFrames keeps a member's records, and reports whether all were genuine. If
// not, take no more from it, so that seals cannot be guessed at.
func (r *Rebuild) AddFrames(from *Report, run wire.Run) bool { return r.keepRun(from.charter, run) }

func (r *Rebuild) keepRun(c *wire.Charter, run wire.Run) bool {
	scratch := wire.NewRecord(&c.Rules)
	return run.Each(&scratch, &c.Rules, func(turn wire.Turn, sealed wire.Sealed) bool {
		epoch, genuine := r.sealer.author(c, turn, sealed)
		if key := (recordKey{c.Match, c.Seed, epoch, turn}); genuine && r.records[key] == nil {
			r.records[key] = bytes.Clone(sealed)
			r.recordBytes += len(sealed)
		}
		// A record from before the charter's oldest era cannot be checked, and is no forgery.
		return genuine || sealed.Epoch() < c.Eras[0].Epoch.Number
	})
}

// AddInputs reads a field of a member's own inputs. It fails in if that is bad.
func (r *Rebuild) AddInputs(from *Report, in *codec.Reader) {
	seat := wire.ParseTag(in)
	if !from.seats.Has(seat) {
		in.Fail()
		return
	}
	r.bundles.Read(in, r.rules.InputSize, func(turn wire.Turn, input []byte) {
		if from.inputs[seat] == nil {
			from.inputs[seat] = r.rules.NewInputLog()
			from.inputs[seat].Reset(turn)
		}
		from.inputs[seat].Put(turn, input)
	})
}

// AddCommand keeps a copy of one of the member's own commands. It reports false
// for another seat's, or for more than a Session can have had waiting.
func (r *Report) AddCommand(c wire.Command) bool {
	r.commandCost += c.Cost()
	if !r.seats.Has(c.Seat) || r.commandCost > command.MaxBacklog*r.seats.Len() {
		return false
	}
	c.Data = bytes.Clone(c.Data)
	r.commands = append(r.commands, c)
	return true
}
