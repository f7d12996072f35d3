package history

import (
	"maps"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// maxHoleDepth is how far below the highest recovered turn a missing one is
	// taken to have been in flight. A gap further down is merely old: somebody ran
	// those turns and has since forgotten them, so they must not be decided anew.
	maxHoleDepth = wire.HistoryTurns / 2
	// maxClaim bounds the turns that a member may say it has run.
	maxClaim = 1 << 26
)

// A Plan is how a rebuilt match goes on: with a log of the turns from Start up to
// End, which Replay supplies in order.
type Plan struct {
	Charter    *wire.Charter // with an era for the new epoch
	Start, End wire.Turn
	Snapshot   link.Parcel // its Turn is NoSnapshot if none fits the log

	records map[wire.Turn]wire.Sealed
	reports []*Report
}

// Charter returns the latest genuine charter that anybody has shown, or nil.
func (r *Rebuild) Charter() *wire.Charter { return r.charter }

// Plan decides how the match in Charter goes on in a new epoch, given the reports
// of the members that are still there.
func (r *Rebuild) Plan(epoch wire.Epoch, reports []*Report) *Plan {
	reports = slices.DeleteFunc(slices.Clone(reports), func(report *Report) bool {
		return report.turnsRun > maxClaim || !r.continues(report.charter, report.turnsRun)
	})
	var snapshot link.Parcel
	if r.stored.charter != nil && r.continues(r.stored.charter, r.stored.snapshot.Turn) {
		snapshot = r.stored.snapshot
	}
	records := r.admitted()
	start, fork, end := extent(records, max(furthest(reports, len(records) > 0), snapshot.Turn))
	if snapshot.Turn < start || snapshot.Turn > fork {
		snapshot = link.Parcel{}
	}
	return &Plan{
		Charter: withEra(r.charter, wire.Era{Epoch: epoch, Fork: fork, End: end}), Start: start, End: end, Snapshot: snapshot,
		records: records, reports: slices.DeleteFunc(reports, func(report *Report) bool { return report.turnsRun < start }),
	}
}

// continues reports whether the latest charter's history includes that many turns
// of the history under c.
func (r *Rebuild) continues(c *wire.Charter, turns wire.Turn) bool {
	return c.SameMatch(r.charter) && turns <= Fork(c, r.charter)
}

// admitted returns the records that belong to the latest charter's history. Where
// two epochs decided one turn, the later stands.
func (r *Rebuild) admitted() map[wire.Turn]wire.Sealed {
	c := r.charter
	records, authors := make(map[wire.Turn]wire.Sealed), make(map[wire.Turn]wire.Epoch)
	for key, sealed := range r.records {
		belongs := key.match == c.Match && key.seed == c.Seed && admits(c, key.epoch, key.turn)
		if belongs && key.epoch.Compare(authors[key.turn]) > 0 {
			records[key.turn] = sealed
			authors[key.turn] = key.epoch
		}
	}
	return records
}

// furthest returns the most turns that anybody says it has run. With no records to
// bear the claims out, it accepts only what all of them claim.
func furthest(reports []*Report, borneOut bool) wire.Turn {
	if len(reports) == 0 {
		return 0
	}
	least, most := wire.NoTurn, wire.Turn(0)
	for _, report := range reports {
		least = min(least, report.turnsRun)
		most = max(most, report.turnsRun)
	}
	if borneOut {
		return most
	}
	return least
}

// extent returns the turns that the new log will cover, and the first of them
// that must be decided anew. run is the most turns that anybody has run.
func extent(records map[wire.Turn]wire.Sealed, run wire.Turn) (start, fork, end wire.Turn) {
	if len(records) == 0 {
		return run, run, run
	}
	turns := slices.Sorted(maps.Keys(records))
	end = turns[len(turns)-1] + 1
	start = end
	for _, turn := range slices.Backward(turns) {
		if turn+1 < start && turn+1 < end-maxHoleDepth {
			break
		}
		start = turn
	}
	if run < start && run >= end-wire.AheadTurns {
		start = run // nobody could run the records above without these
	}
	fork = start
	for records[fork] != nil {
		fork++
	}
	return start, fork, end
}

// EndsMatch reports whether the last recovered turn is the match's last.
func (p *Plan) EndsMatch() bool {
	sealed := p.records[p.End-1]
	if sealed == nil {
		return false
	}
	r := wire.NewRecord(&p.Charter.Rules)
	r.Load(sealed, &p.Charter.Rules)
	return r.Flags.Has(wire.FlagEnd)
}

// Before returns a stand-in for the turn before Start. If that turn is gone, it
// has the seats of the first record, so that nobody seems to join there.
func (p *Plan) Before() wire.Record {
	r := wire.NewRecord(&p.Charter.Rules)
	if p.Start == 0 {
		return r
	}
	r.Present = p.Charter.Seats
	for turn := p.Start; turn < p.End; turn++ {
		if sealed := p.records[turn]; sealed != nil {
			r.Load(sealed, &p.Charter.Rules)
			r.Flags = 0
			break
		}
	}
	return r
}

// Replay makes r the log's next turn, given the last, and appends it to the log.
// It is the recovered record, or else is decided anew.
func (p *Plan) Replay(log *Log, r, last *wire.Record) (decidedAnew bool) {
	sealed := p.records[log.Next()]
	if sealed != nil {
		r.Load(sealed, &p.Charter.Rules)
		log.Inherit(sealed)
	} else {
		p.fillHole(log.Next(), r, last)
		log.Seal(r)
	}
	for _, c := range r.Commands {
		for _, report := range p.reports {
			report.commands = slices.DeleteFunc(report.commands, func(held wire.Command) bool {
				return held.Seat == c.Seat && held.Number <= c.Number
			})
		}
	}
	return sealed == nil
}

// fillHole decides a turn that nobody holds, from what each seat has reported.
func (p *Plan) fillHole(turn wire.Turn, r, last *wire.Record) {
	rules := &p.Charter.Rules
	r.Repeat(last)
	if turn == 0 {
		r.Present = p.Charter.Seats
		return
	}
	survivors := p.firstCommandsAfter(turn)
	for seat := range rules.Seats {
		if r.Present.Has(seat) {
			p.fillInput(turn, seat, r)
		}
		r.Commands = p.appendLostCommands(r.Commands, seat, survivors[seat])
	}
}

func (p *Plan) fillInput(turn wire.Turn, seat int, r *wire.Record) {
	r.Force(seat, p.Charter.Rules.Buttons)
	for _, report := range p.reports {
		if log := report.inputs[seat]; log != nil {
			if input, ok := log.Get(turn); ok {
				r.Set(seat, input)
			}
		}
	}
}

// appendLostCommands appends a turn's worth of a seat's commands from before one
// that has survived, which must not overtake them. The seat sends the others again.
func (p *Plan) appendLostCommands(dst []wire.Command, seat int, survivor int64) []wire.Command {
	budget := p.Charter.Rules.CommandBytes
	for _, report := range p.reports {
		for _, c := range report.commands {
			if c.Seat != seat {
				continue
			}
			budget -= c.Cost()
			if budget < 0 || c.Number >= survivor {
				return dst
			}
			dst = append(dst, c)
		}
	}
	return dst
}

// firstCommandsAfter returns the number of each seat's first command in the
// records after turn, or 0 if it has none.
func (p *Plan) firstCommandsAfter(turn wire.Turn) []int64 {
	rules := &p.Charter.Rules
	numbers, r := make([]int64, rules.Seats), wire.NewRecord(rules)
	for later := p.End - 1; later > turn; later-- {
		if sealed := p.records[later]; sealed != nil {
			r.Load(sealed, rules)
			for _, c := range slices.Backward(r.Commands) {
				numbers[c.Seat] = c.Number
			}
		}
	}
	return numbers
}
