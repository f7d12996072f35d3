package lockstep

import "slices"

// replayHistory fills the log up to turn end with the recovered records, and
// decides anew the turns between them that nobody holds.
func (q *Sequencer) replayHistory(records map[int64][]byte, end int64, reports []*report) {
	if q.log.start > 0 {
		// The turn before is gone, so nobody is taken to have joined in the first.
		q.last.present = q.charter.Seats
		if first := firstFrom(records, q.log.start, end); first != nil {
			q.last.unseal(first, q.rules)
			q.last.flags = 0
		}
	}
	for turn := q.log.start; turn < end; turn++ {
		if sealed := records[turn]; sealed != nil {
			q.next.unseal(sealed, q.rules)
			q.extendLog(sealed)
		} else {
			q.fillHole(turn, q.nextCommands(records, turn, end), reports)
			q.commit()
		}
		for _, c := range q.last.commands {
			for _, rep := range reports {
				rep.commands = slices.DeleteFunc(rep.commands, func(held command) bool {
					return held.seat == c.seat && held.number <= c.number
				})
			}
		}
	}
}

func firstFrom(records map[int64][]byte, turn, end int64) []byte {
	for turn < end && records[turn] == nil {
		turn++
	}
	return records[turn]
}

// nextCommands returns the number of each seat's first command in the records
// after turn, or 0 if it has none.
func (q *Sequencer) nextCommands(records map[int64][]byte, turn, end int64) []int64 {
	numbers, r := make([]int64, q.rules.Seats), newRecord(q.rules)
	for later := end - 1; later > turn; later-- {
		if sealed := records[later]; sealed != nil {
			r.unseal(sealed, q.rules)
			for _, c := range slices.Backward(r.commands) {
				numbers[c.seat] = c.number
			}
		}
	}
	return numbers
}

// fillHole makes q.next a lost turn again, from each seat's own word. A command
// goes in if a later one of its seat has survived, which must not overtake it.
func (q *Sequencer) fillHole(turn int64, nextCommand []int64, reports []*report) {
	r := &q.next
	r.repeat(&q.last)
	if turn == 0 {
		r.present = q.charter.Seats
		return
	}
	for i := range q.seats {
		if r.present.Has(i) {
			r.force(i, q.rules.Buttons)
		}
		budget := q.rules.CommandBytes
		for _, rep := range reports {
			if log := rep.inputs[i]; log != nil && r.present.Has(i) {
				if input, ok := log.Get(turn); ok {
					r.set(i, input)
				}
			}
			for _, c := range rep.commands {
				if c.seat != i {
					continue
				}
				if budget -= c.cost(); budget < 0 || c.number >= nextCommand[i] {
					break
				}
				r.commands = append(r.commands, c)
			}
		}
	}
}
