// Package rollback runs a game ahead of its confirmed turns. Knowledge is what a
// Session knows of each turn, and guesses the rest. A Simulation steps on that,
// and steps again when a guess proves wrong, by means of a Timeline and the game's
// saved States.
//
// Nothing is safe for concurrent use.
package rollback

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// distrustTime is how long a seat's direct inputs are ignored after one was
// contradicted, or the seat was forced.
const distrustTime = 2 * time.Second

const heldTurns = wire.AheadTurns + wire.HistoryTurns

// Knowledge is what a Session knows of a match's turns: the confirmed records,
// and above them single inputs, its own among them.
type Knowledge struct {
	rules *wire.Rules

	records  [heldTurns]heldRecord // a ring
	turnsRun wire.Turn             // the simulation is done with the turns below
	complete wire.Turn             // every turn from turnsRun up to here is confirmed
	highest  wire.Turn             // one more than the highest confirmed turn
	end      wire.Turn             // the number of turns in the match, or NoTurn
	touched  wire.Turn             // the lowest with news since the simulation last looked

	inputs []*wire.InputLog // by seat: local, or forwarded by the Sequencer
	direct []directInputs   // by seat

	// Predict, if not nil, may change input, which is a seat's for the turn before,
	// into a better guess.
	Predict func(turn wire.Turn, seat int, input []byte)
}

type heldRecord struct {
	turn   wire.Turn
	sealed wire.Sealed // empty if none is held
}

type directInputs struct {
	log        *wire.InputLog // nil until one comes
	distrusted wire.Turn      // until this turn is confirmed
}

// NewKnowledge knows nothing of a match yet.
func NewKnowledge(rules *wire.Rules) *Knowledge {
	k := &Knowledge{rules: rules, end: wire.NoTurn, touched: wire.NoTurn, direct: make([]directInputs, rules.Seats)}
	for range rules.Seats {
		k.inputs = append(k.inputs, rules.NewInputLog())
	}
	// Room for a record without commands, so that steady play never allocates.
	size := 16 + wire.ShortSeal + rules.Seats*(rules.InputSize+(rules.InputSize+7)/8)
	slab := make([]byte, size*heldTurns)
	for i := range k.records {
		k.records[i].sealed = slab[i*size : i*size : (i+1)*size]
	}
	return k
}

// TurnsRun returns the number of turns that the simulation is done with.
func (k *Knowledge) TurnsRun() wire.Turn { return k.turnsRun }

// Complete returns the first turn from TurnsRun on whose record has not arrived.
func (k *Knowledge) Complete() wire.Turn { return k.complete }

// Highest returns one more than the highest turn whose record has arrived.
func (k *Knowledge) Highest() wire.Turn { return k.highest }

// Oldest returns the lowest turn whose record may still be held.
func (k *Knowledge) Oldest() wire.Turn { return max(k.highest-heldTurns, 0) }

// RanToEnd reports whether the match has ended, and all its turns have been run.
func (k *Knowledge) RanToEnd() bool { return k.turnsRun >= k.end }

// Inputs returns a seat's unconfirmed inputs, for reading.
func (k *Knowledge) Inputs(seat int) *wire.InputLog { return k.inputs[seat] }

// Sealed returns the confirmed record of turn, or nil.
func (k *Knowledge) Sealed(turn wire.Turn) wire.Sealed {
	if held := &k.records[turn%heldTurns]; held.turn == turn && len(held.sealed) > 0 {
		return held.sealed
	}
	return nil
}

// Wants reports whether the record of turn is new, and there is room for it.
func (k *Knowledge) Wants(turn wire.Turn) bool {
	return turn >= k.complete && turn < k.turnsRun+wire.AheadTurns && k.Sealed(turn) == nil
}

// Confirm takes in a copy of a wanted record, given both sealed and parsed.
func (k *Knowledge) Confirm(turn wire.Turn, sealed wire.Sealed, r *wire.Record) {
	held := &k.records[turn%heldTurns]
	held.turn = turn
	held.sealed = append(held.sealed[:0], sealed...)
	k.highest = max(k.highest, turn+1)
	k.touch(turn)
	if r.Flags.Has(wire.FlagEnd) {
		k.end = turn + 1
	}
	for seat := range k.direct {
		if k.direct[seat].log != nil {
			k.checkDirect(seat, turn, r)
		}
	}
	k.extend()
}

func (k *Knowledge) touch(turn wire.Turn) { k.touched = min(k.touched, turn) }

func (k *Knowledge) checkDirect(seat int, turn wire.Turn, r *wire.Record) {
	d := &k.direct[seat]
	claimed, ok := d.log.Get(turn)
	contradicted := ok && r.Present.Has(seat) && !bytes.Equal(claimed, r.Input(seat))
	if contradicted || r.Forced.Has(seat) {
		d.distrusted = max(d.distrusted, turn+k.rules.Timebase().Turns(distrustTime))
		d.log.Reset(k.complete)
		k.touch(k.complete)
	}
}

func (k *Knowledge) extend() {
	for k.Sealed(k.complete) != nil {
		k.complete++
	}
	k.highest = max(k.highest, k.complete)
	for seat, log := range k.inputs {
		log.Trim(k.complete)
		if direct := k.direct[seat].log; direct != nil {
			direct.Trim(k.complete)
		}
	}
}

// Learn takes in an input that the Sequencer has, or is being sent.
func (k *Knowledge) Learn(seat int, turn wire.Turn, input []byte) {
	if k.inputs[seat].Put(turn, input) {
		k.touch(turn)
	}
}

// LearnDirect takes in an input from a direct path, and reports whether it is news.
func (k *Knowledge) LearnDirect(seat int, turn wire.Turn, input []byte) bool {
	d := &k.direct[seat]
	if d.log == nil {
		d.log = k.rules.NewInputLog()
		d.log.Reset(k.complete)
	}
	if k.complete < d.distrusted || !d.log.Put(turn, input) {
		return false
	}
	k.touch(turn)
	_, known := k.inputs[seat].Get(turn)
	return !known
}

// guess makes r the best version of turn, given the one before, and reports
// whether it is confirmed. A seat with no news is taken to do as it did.
func (k *Knowledge) guess(r, before *wire.Record, turn wire.Turn) bool {
	if sealed := k.Sealed(turn); sealed != nil {
		r.Load(sealed, k.rules)
		return true
	}
	r.Repeat(before)
	for seat := range r.Present.All() {
		if input, ok := k.unconfirmed(seat, turn); ok {
			r.Set(seat, input)
		} else if k.Predict != nil && !r.Forced.Has(seat) {
			k.Predict(turn, seat, r.Input(seat))
		}
	}
	return false
}

// unconfirmed returns a seat's input for turn, if it has come ahead of the record.
func (k *Knowledge) unconfirmed(seat int, turn wire.Turn) ([]byte, bool) {
	input, ok := k.inputs[seat].Get(turn)
	if direct := k.direct[seat].log; !ok && direct != nil {
		return direct.Get(turn)
	}
	return input, ok
}

// restart moves to the turn that a snapshot comes before.
func (k *Knowledge) restart(turn wire.Turn) {
	k.turnsRun = turn
	k.complete = turn
	k.extend()
}

// Forget drops what an earlier Sequencer said about the turns from fork on. It
// keeps the inputs of the local seats, unless records had already replaced them.
func (k *Knowledge) Forget(fork wire.Turn, local wire.Seats) {
	k.complete = min(k.complete, fork)
	k.highest = k.complete
	k.touch(k.complete)
	for i := range k.records {
		if held := &k.records[i]; held.turn >= fork {
			held.sealed = held.sealed[:0]
		} else if len(held.sealed) > 0 {
			k.highest = max(k.highest, held.turn+1)
		}
	}
	if k.end > fork {
		k.end = wire.NoTurn
	}
	for seat, log := range k.inputs {
		if !local.Has(seat) || log.Floor() > k.complete {
			log.Reset(k.complete)
		}
	}
	clear(k.direct)
}
