package lockstep

import (
	"bytes"
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	noTurn = math.MaxInt64
	// distrustTime is how long a seat's direct inputs are ignored after one was
	// contradicted, or the seat was forced.
	distrustTime = 2 * time.Second
)

// knowledge is what a Session knows of a match's turns: the confirmed records,
// and above them single inputs, its own among them. From these it guesses.
type knowledge struct {
	rules *Rules

	records [aheadTurns + historyTurns]heldRecord
	used    int64 // the simulation is done with the turns below
	have    int64 // every turn from used to here is confirmed
	highest int64 // one more than the highest confirmed turn
	end     int64 // the number of turns in the match, or noTurn
	touched int64 // the lowest turn with news since the simulation last looked

	inputs []*codec.InputLog[int64] // by seat: local, or forwarded by the Sequencer
	direct []directInputs           // by seat
}

type heldRecord struct {
	turn   int64
	sealed []byte // empty if none is held
}

type directInputs struct {
	log        *codec.InputLog[int64] // nil until one comes
	distrusted int64                  // until this turn is confirmed
}

func newKnowledge(rules *Rules) *knowledge {
	k := &knowledge{rules: rules, end: noTurn, touched: noTurn, direct: make([]directInputs, rules.Seats)}
	for range rules.Seats {
		k.inputs = append(k.inputs, codec.NewInputLog[int64](rules.InputSize, inputTurns))
	}
	// Room for a record without commands, so that steady play never allocates.
	size := 16 + shortSeal + rules.Seats*(rules.InputSize+(rules.InputSize+7)/8)
	slab := make([]byte, size*len(k.records))
	for i := range k.records {
		k.records[i].sealed = slab[i*size : i*size : (i+1)*size]
	}
	return k
}

func (k *knowledge) slot(turn int64) *heldRecord { return &k.records[turn%int64(len(k.records))] }

// sealed returns the confirmed record of turn, or nil.
func (k *knowledge) sealed(turn int64) []byte {
	if held := k.slot(turn); held.turn == turn && len(held.sealed) > 0 {
		return held.sealed
	}
	return nil
}

func (k *knowledge) wants(turn int64) bool {
	return turn >= k.have && turn < k.used+aheadTurns && k.sealed(turn) == nil
}

// confirm takes in a wanted record, both sealed and decoded.
func (k *knowledge) confirm(turn int64, sealed []byte, r *record) {
	held := k.slot(turn)
	held.turn, held.sealed = turn, append(held.sealed[:0], sealed...)
	k.highest, k.touched = max(k.highest, turn+1), min(k.touched, turn)
	if r.flags&flagEnd != 0 {
		k.end = turn + 1
	}
	for seat := range k.direct {
		if k.direct[seat].log != nil {
			k.checkDirect(seat, turn, r)
		}
	}
	k.extend()
}

func (k *knowledge) checkDirect(seat int, turn int64, r *record) {
	d := &k.direct[seat]
	claimed, ok := d.log.Get(turn)
	if r.forced.Has(seat) || ok && r.present.Has(seat) && !bytes.Equal(claimed, r.input(seat)) {
		d.distrusted = max(d.distrusted, turn+k.rules.timebase().turns(distrustTime))
		d.log.Reset(k.have)
		k.touched = min(k.touched, k.have)
	}
}

func (k *knowledge) extend() {
	for k.sealed(k.have) != nil {
		k.have++
	}
	k.highest = max(k.highest, k.have)
	for seat, log := range k.inputs {
		log.Trim(k.have)
		if direct := k.direct[seat].log; direct != nil {
			direct.Trim(k.have)
		}
	}
}

// learn takes in an input that the Sequencer has, or is being sent.
func (k *knowledge) learn(seat int, turn int64, input []byte) {
	if k.inputs[seat].Put(turn, input) {
		k.touched = min(k.touched, turn)
	}
}

// overhear takes in an input from a direct path, and reports whether it is news.
func (k *knowledge) overhear(seat int, turn int64, input []byte) bool {
	d := &k.direct[seat]
	if d.log == nil {
		d.log = codec.NewInputLog[int64](k.rules.InputSize, inputTurns)
		d.log.Reset(k.have)
	}
	if k.have < d.distrusted || !d.log.Put(turn, input) {
		return false
	}
	k.touched = min(k.touched, turn)
	_, known := k.inputs[seat].Get(turn)
	return !known
}

// guess makes r the best version of turn, given the one before, and reports
// whether it is confirmed. A seat with no news is taken to do as it did.
func (k *knowledge) guess(r, before *record, turn int64) bool {
	if sealed := k.sealed(turn); sealed != nil {
		r.unseal(sealed, k.rules)
		return true
	}
	r.repeat(before)
	for seat := range r.present.All() {
		input, ok := k.inputs[seat].Get(turn)
		if direct := k.direct[seat].log; !ok && direct != nil {
			input, ok = direct.Get(turn)
		}
		if ok {
			r.set(seat, input)
		}
	}
	return false
}

// restart moves to the turn that a snapshot comes before.
func (k *knowledge) restart(turn int64) {
	k.used, k.have = turn, turn
	k.extend()
}

// forget drops what an earlier Sequencer said about the turns from fork on. It
// keeps the inputs of the local seats, unless frames had already replaced them.
func (k *knowledge) forget(fork int64, local SeatSet) {
	k.have, k.touched = min(k.have, fork), min(k.touched, k.have, fork)
	k.highest = k.have
	for i := range k.records {
		if held := &k.records[i]; held.turn >= fork {
			held.sealed = held.sealed[:0]
		} else if len(held.sealed) > 0 {
			k.highest = max(k.highest, held.turn+1)
		}
	}
	if k.end > fork {
		k.end = noTurn
	}
	for seat, log := range k.inputs {
		if !local.Has(seat) || log.Floor() > k.have {
			log.Reset(k.have)
		}
	}
	clear(k.direct)
}
