package lockstep_test

import (
	"bytes"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A store keeps a room's checkpoint.
type store struct {
	data   []byte
	behind bool // somebody else has taken a checkpoint since
}

func (s *store) write(q *lockstep.Sequencer) {
	data, replace := q.Checkpoint(s.behind)
	if replace {
		s.data = nil
	}
	s.data = append(s.data, data...)
	s.behind = false
}

// roomHoldings is what a Sequencer holds of its match.
type roomHoldings struct {
	charter  *wire.Charter
	snapshot wire.Snapshot
	first    wire.Turn
	records  []wire.Sealed
}

// holdings reads what the room holds from a checkpoint.
func (w *world) holdings() (h roomHoldings) {
	data, _ := w.q.Checkpoint(true)
	w.store.behind = true
	for in := codec.NewReader(data[1:]); in.Len() > 0; {
		entry := wire.ParseEntry(&in)
		require.NoError(w.t, in.Err())
		switch body := codec.NewReader(entry.Body); entry.Kind {
		case wire.EntryCharter:
			h.charter, _ = wire.ParseCharter(entry.Body)
		case wire.EntrySnapshot, wire.EntryDeflated:
			var err error
			h.snapshot, err = link.ParseParcel(&body, entry.Kind).Open()
			require.NoError(w.t, err)
		case wire.EntryRun:
			run := wire.ParseRun(&body)
			h.first, h.records = run.First, w.records(run)
		}
	}
	return h
}

// requireKept checks that the room's log has these very records.
func (w *world) requireKept(held map[wire.Turn]wire.Sealed) {
	w.t.Helper()
	room := w.holdings()
	end := room.first + wire.Turn(len(room.records))
	for turn, sealed := range held {
		if turn >= end || turn >= room.first && !bytes.Equal(sealed, room.records[turn-room.first]) {
			w.t.Fatalf("turn %d has changed; the log has %d to %d", turn, room.first, end)
		}
	}
}

// holdings returns the records that p has been given, and should still hold.
func (p *player) holdings() map[wire.Turn]wire.Sealed {
	held := maps.Clone(p.held)
	if len(held) > 0 {
		oldest := slices.Max(slices.Collect(maps.Keys(held))) - wire.HistoryTurns
		maps.DeleteFunc(held, func(turn wire.Turn, _ wire.Sealed) bool { return turn <= oldest })
	}
	return held
}

// noteHoldings follows a message that p's Session is about to read.
func (p *player) noteHoldings(channel uint8, msg []byte) {
	if frames, ok := wire.ParseFrames(msg); ok && channel == wire.ChannelFrames {
		for i, sealed := range p.w.records(frames.Run) {
			p.held[frames.Run.First+wire.Turn(i)] = sealed
		}
	}
	e, ok := ordered(channel, msg)
	if !ok || e.Type != wire.KindRoom {
		return
	}
	body := codec.NewReader(e.Body)
	charter, ok := wire.ParseCharter(wire.ParseRoom(&body).Charter)
	require.True(p.w.t, ok)
	for _, era := range charter.Eras {
		if era.Epoch.Compare(p.welcomedIn) > 0 {
			maps.DeleteFunc(p.held, func(turn wire.Turn, _ wire.Sealed) bool { return turn >= era.Fork })
		}
	}
	p.welcomedIn = charter.Epoch()
}
