package lockstep

import (
	"bytes"
	"slices"
)

const (
	// maxCommandBacklog is the most bytes of one seat's commands that may wait
	// for a frame, by their cost.
	maxCommandBacklog = 64 << 10
	// commandsPerUpdate keeps a burst of commands from filling the connection.
	commandsPerUpdate = 64

	unnumbered = -1
)

// orders tracks one seat's commands. A local seat keeps each until it has seen
// it confirmed, so it can send it again on a new connection.
type orders struct {
	count int64 // in the confirmed state

	queue []command
	cost  int
	sent  int   // from the front of queue, on this connection
	next  int64 // the number of the next to send
}

// settle takes in that the confirmed state holds the first count commands.
func (o *orders) settle(count int64) {
	o.count = count
	done := 0
	for done < len(o.queue) && o.queue[done].number != unnumbered && o.queue[done].number < count {
		o.cost -= o.queue[done].cost()
		done++
	}
	o.queue, o.sent = slices.Delete(o.queue, 0, done), max(o.sent-done, 0)
}

// Command gives a reliable order for a local seat. It appears in exactly one
// confirmed frame, after the seat's earlier commands. Commands over
// Rules.CommandBytes in one turn are spread over the next turns; Command returns
// ErrBacklog once 64 KiB are waiting.
func (s *Session) Command(seat int, data []byte) error {
	m := s.match
	if m == nil || s.room.phase == Ended {
		return ErrNotRunning
	}
	if err := s.owns(seat); err != nil {
		return err
	}
	if limit := m.rules.CommandBytes - commandOverhead; len(data) > limit {
		return tooLarge("a command", len(data), limit)
	}
	c, o := command{seat, unnumbered, bytes.Clone(data)}, &m.orders[seat]
	if o.cost+c.cost() > maxCommandBacklog {
		return ErrBacklog
	}
	o.queue, o.cost = append(o.queue, c), o.cost+c.cost()
	return nil
}

// sendCommands sends the queued commands. A Sequencer forgets a seat's waiting
// commands at each handshake, so once the turns up to the welcome have been run,
// those still queued are exactly the ones that it lacks.
func (s *Session) sendCommands(m *match) {
	if m.stateless || !m.ordering && m.known.used < m.settled {
		return
	}
	for seat := range s.local.All() {
		o := &m.orders[seat]
		if !m.ordering {
			o.sent, o.next = 0, o.count
			for i := range o.queue {
				o.queue[i].number = unnumbered
			}
		}
		for end := min(o.sent+commandsPerUpdate, len(o.queue)); o.sent < end && s.stream.drain(); o.sent++ {
			o.queue[o.sent].number = o.next
			o.next++
			s.stream.send(o.queue[o.sent].encode(s.about(kindCommand)))
		}
	}
	m.ordering = true
}
