package lockstep

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// commandsPerUpdate keeps a seat's burst of commands from filling the connection.
const commandsPerUpdate = 64

// Command gives a reliable order for a local seat. It appears in exactly one
// confirmed frame, after the seat's earlier commands. Commands over
// Rules.CommandBytes in one turn are spread over the next turns; Command returns
// ErrBacklog once 64 KiB are waiting.
func (s *Session) Command(seat int, data []byte) error {
	if s.err != nil {
		return fmt.Errorf("%w: %w", ErrNotRunning, s.err)
	}
	m := s.match
	if m == nil || s.room.phase == Ended {
		return ErrNotRunning
	}
	if err := s.owns(seat); err != nil {
		return err
	}
	if limit := m.rules.CommandBytes - wire.CommandOverhead; len(data) > limit {
		return tooLarge("a command", len(data), limit)
	}
	if !m.outboxes[seat].Add(seat, data) {
		return ErrBacklog
	}
	return nil
}

// UnsentCommands returns how many commands have not yet been sent on the present connection.
// While the session is rejoining, every command that is not confirmed counts as unsent.
func (s *Session) UnsentCommands() (n int) {
	m := s.match
	if m == nil {
		return 0
	}
	for seat := range s.local.All() {
		n += m.outboxes[seat].Unsent()
		if !m.sync.MaySendCommands() {
			n += len(m.outboxes[seat].InFlight())
		}
	}
	return n
}

// sendCommands sends up to limit commands for each local seat, for as long as the
// connection takes them.
func (s *Session) sendCommands(m *match, limit int) {
	m.endReplay()
	if !m.sync.MaySendCommands() {
		return
	}
	for seat := range s.local.All() {
		m.outboxes[seat].Send(limit, func(c wire.Command) bool {
			return s.join.TrySend(wire.NewCommand{Match: m.charter.Match, Command: c})
		})
	}
}

// endReplay lets commands flow, once the turns from before the welcome have been run.
func (m *match) endReplay() {
	if m.sync.Play(m.known.TurnsRun()) {
		for seat := range m.outboxes {
			m.outboxes[seat].Resend()
		}
	}
}

// confirmCommands counts the commands of a confirmed turn.
func (m *match) confirmCommands(step *rollback.Step) {
	// Each seat numbers its own commands, so a number may be false. One beyond what
	// the turns so far could hold would be too large for a snapshot, or leave none
	// for the seat's next holder.
	most := int64(step.Tick+1) * int64(m.rules.CommandBytes/wire.CommandOverhead)
	for _, c := range step.Record.Commands {
		m.outboxes[c.Seat].Confirm(min(c.Number+1, most))
	}
}
